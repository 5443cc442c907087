// How workers find the packages that run from their own files, because they cannot be bundled.

/** Under this name, the bundle lists the keys of the packages whose objects may hold connections or files. */
export const RESOURCE_HOLDERS = "resourceHolders";

/** A file of such a package that the bundle imports. */
export interface PackageEntry {
  /** An absolute path. With a tree, it is relative to the tree. */
  readonly file: string;
  readonly style: "import" | "require";
  /** It is an ES module, which may await as it loads, so it is imported before any function is revived. */
  readonly isAwaited: boolean;
}

export interface PackageFiles {
  /** The bundle asks for each entry by its name here. */
  readonly entries: Readonly<Record<string, PackageEntry>>;
}
