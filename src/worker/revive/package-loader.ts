import { createRequire } from "node:module";
import { join, sep } from "node:path";
import { pathToFileURL } from "node:url";
import { types } from "node:util";
import type { Mount, PackageDisk } from "../../packages/package-disk.ts";
import type { PackageEntry, PackageFiles } from "../../plan/package-files.ts";
import { importModule } from "../import-module.ts";
import { InputMissing } from "../outcome-of-error.ts";
import { asNamespace, type FileModules } from "./modules.ts";

/** Has Node load, for one realm, the packages that run from their own files. */
export class PackageLoader implements FileModules {
  readonly #disk: PackageDisk | undefined;
  readonly #loaders = new Map<string, () => unknown>();
  #opening?: Promise<void>;
  #mount?: Mount;

  constructor(disk?: PackageDisk) {
    this.#disk = disk;
  }

  get hasLostFiles(): boolean {
    return this.#mount?.isRemoved === true;
  }

  /** Node keeps one instance for each path, so without a mount the next realm gets the packages as this one left them. */
  get outlastsRealm(): boolean {
    return this.#loaders.size > 0 && !this.#mount;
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

  /** Frees what Node lets go of. A process cannot unload an addon, so that stays for later mounts. */
  close(): void {
    if (!this.#mount) return;
    const { cache } = createRequire(process.execPath);
    const folder = this.#mount.folder + sep;
    for (const file of Object.keys(cache)) if (file.startsWith(folder) && !file.endsWith(".node")) delete cache[file];
    this.#mount.remove();
  }

  async #open({ entries, tree }: PackageFiles): Promise<void> {
    const lost = (urls: string[]): Error => new InputMissing(urls.map((url) => ({ kind: "attachment", url })));
    this.#mount = tree && (await this.#disk?.mount(tree, lost));
    for (const [name, entry] of Object.entries(entries)) {
      this.#loaders.set(name, await loaderOf({ ...entry, file: join(this.#mount?.folder ?? "", entry.file) }));
    }
  }
}

async function loaderOf({ file, style, isAwaited }: PackageEntry): Promise<() => unknown> {
  if (isAwaited) {
    try {
      const namespace = await importModule(pathToFileURL(file).href);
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
