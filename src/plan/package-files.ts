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
  /** Workers that can read the driver's disk need no tree. */
  readonly tree?: PackageTree;
}

/** One package's files, packed. */
export interface ArchiveInfo {
  /** The SHA-256 of the content before compression. It is also the archive's name. */
  readonly hash: string;
  /** The room that the files take on a disk. */
  readonly bytes: number;
}

/** `path` is a symbolic link to the folder `target`. */
export interface PackageLink {
  readonly path: string;
  readonly target: string;
}

/** A copy of how some packages lie on the driver's disk, so that each finds the same dependencies. Paths are relative. */
export interface PackageTree {
  readonly archiveFolder: string;
  readonly packages: readonly (ArchiveInfo & { readonly path: string })[];
  readonly links: readonly PackageLink[];
}

/** What decides whether a process can load a native addon. The names are npm's. */
export interface NodeRuntime {
  readonly os: string;
  readonly cpu: string;
  /** Only Linux has one. */
  readonly libc?: string;
  readonly glibcVersion?: string;
  readonly nodeVersion: string;
  readonly nodeAbi: string;
}

/** Packages may take this much of a function's /tmp. They take it from spills, which then go to S3 sooner. */
export const PACKAGE_DISK_SHARE = 0.5;
