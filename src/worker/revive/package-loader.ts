import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { types } from "node:util";
import type { PackageEntry, PackageFiles } from "../../plan/package-files.ts";
import { importModule } from "../import-module.ts";
import { asNamespace, type FileModules } from "./modules.ts";

/** Has Node load, for one realm, the packages that run from their own files. */
export class PackageLoader implements FileModules {
  readonly #loaders = new Map<string, () => unknown>();
  #opening?: Promise<void>;
  #forget?: () => void;

  /** Every stage of a realm gives the same files. */
  open(files: PackageFiles): Promise<void> {
    this.#opening ??= this.#open(files);
    return this.#opening;
  }

  load(entry: string): unknown {
    return (this.#loaders.get(entry) as () => unknown)();
  }

  /** The next realm repeats the packages' set-up, so it needs them as new. */
  close(): void {
    this.#forget?.();
  }

  async #open({ entries }: PackageFiles): Promise<void> {
    const { cache } = createRequire(process.execPath);
    const loadedBefore = new Set(Object.keys(cache));
    this.#forget = () => {
      // A process cannot unload an addon, and some cannot be loaded twice.
      for (const file of Object.keys(cache)) if (!loadedBefore.has(file) && !file.endsWith(".node")) delete cache[file];
    };
    for (const [name, entry] of Object.entries(entries)) this.#loaders.set(name, await loaderOf(entry));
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
