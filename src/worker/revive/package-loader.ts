import { createRequire, register } from "node:module";
import { sep } from "node:path";
import { pathToFileURL } from "node:url";
import { types } from "node:util";
import type { Mount, PackageDisk } from "../../packages/package-disk.ts";
import type { PackageEntry, PackageFiles } from "../../plan/package-files.ts";
import { importModule } from "../import-module.ts";
import { InputMissing } from "../outcome-of-error.ts";
import { asNamespace, type FileModules } from "./modules.ts";

/** A resolve hook that passes a module's `?realm=` on to the files that it imports. */
const INHERIT_REALM = `export async function resolve(specifier, context, next) {
  const found = await next(specifier, context);
  const [realm] = /\\?realm=\\d+$/.exec(context.parentURL) ?? [];
  return realm && /^file:[^?#]*$/.test(found.url) ? { ...found, url: found.url + realm } : found;
}`;

let realmsInPlace = 0;

/**
 * Node keeps an ES module for good, by its URL. Where no mount gives each realm other paths, a query must. The hook
 * costs a thread, so it waits until a second realm needs it.
 */
function nextRealmQuery(): string {
  const realm = realmsInPlace++;
  if (realm === 1) register(`data:text/javascript,${encodeURIComponent(INHERIT_REALM)}`);
  return realm === 0 ? "" : `?realm=${realm}`;
}

/** Has Node load, for one realm, the packages that run from their own files. */
export class PackageLoader implements FileModules {
  readonly #disk: PackageDisk | undefined;
  readonly #loaders = new Map<string, () => unknown>();
  #opening?: Promise<void>;
  #mount?: Mount;
  #forget?: () => void;

  constructor(disk?: PackageDisk) {
    this.#disk = disk;
  }

  get hasLostFiles(): boolean {
    return this.#mount?.isRemoved === true;
  }

  /** Every stage of a realm gives the same files. */
  open(files: PackageFiles): Promise<void> {
    this.#opening ??= this.#open(files).catch((error) => {
      this.#opening = undefined;
      throw error;
    });
    return this.#opening;
  }

  load(entry: string): unknown {
    return (this.#loaders.get(entry) as () => unknown)();
  }

  /** The next realm repeats the packages' set-up, so it needs them as new. */
  close(): void {
    this.#forget?.();
    this.#mount?.remove();
  }

  async #open({ entries, tree }: PackageFiles): Promise<void> {
    const lost = (urls: string[]): Error => new InputMissing(urls.map((url) => ({ kind: "attachment", url })));
    this.#mount = tree && (await this.#disk?.mount(tree, lost));
    const folder = this.#mount ? this.#mount.folder + sep : "";
    const { cache } = createRequire(process.execPath);
    const loadedBefore = new Set(Object.keys(cache));
    // A process cannot unload an addon, and some cannot be loaded twice.
    const isOwn = (file: string): boolean =>
      file.startsWith(folder) && !loadedBefore.has(file) && !file.endsWith(".node");
    this.#forget = () => {
      for (const file of Object.keys(cache).filter(isOwn)) delete cache[file];
    };
    const query = !tree && Object.values(entries).some(({ isAwaited }) => isAwaited) ? nextRealmQuery() : "";
    for (const [name, entry] of Object.entries(entries)) {
      this.#loaders.set(name, await loaderOf({ ...entry, file: folder + entry.file }, query));
    }
  }
}

async function loaderOf({ file, style, isAwaited }: PackageEntry, query: string): Promise<() => unknown> {
  if (isAwaited) {
    try {
      const namespace = await importModule(pathToFileURL(file).href + query);
      return () => namespace;
    } catch (error) {
      // Only the code that needs the module fails, and it may have a way to do without.
      return () => {
        throw error;
      };
    }
  }
  // Node never frees what `import()` has loaded, so CommonJS goes through `require`.
  return () => {
    const exports = createRequire(file)(file);
    return style === "require" || types.isModuleNamespaceObject(exports) ? exports : asNamespace(exports);
  };
}
