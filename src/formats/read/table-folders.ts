// A table format keeps deleted, replaced and uncommitted rows in its data files, and only its log says which files
// count. Hibana reads no such log, so it finds these tables in order to refuse them.

import { HibanaError } from "../../core/errors.ts";
import type { FolderListing } from "../../storage/object-store.ts";
import { baseName, joinUrl, namesBelow, parentUrl } from "../../storage/urls.ts";
import { type GlobMatches, isHiddenFolder } from "./globs.ts";
import type { MarkerLister } from "./marker-lister.ts";

export interface TableFolder {
  /** As a message names it, such as "a Delta Lake table". */
  readonly kind: string;
  readonly root: string;
}

/** Each kind of table, by the entry that marks its root. Hudi marks its partitions too. */
const MARKERS = new Map([
  ["_delta_log", "a Delta Lake table"],
  ["_spark_metadata", "the output of a Spark streaming sink"],
  [".hoodie", "a Hudi table"],
  [".hoodie_partition_metadata", "a Hudi table"],
  [".hoodie_partition_metadata.parquet", "a Hudi table"],
]);
const MARKER_PREFIXES = ["_", ".hoodie"];

/** Any folder may be named `metadata`, so Iceberg's is known by the files in it. */
const ICEBERG_FOLDER = "metadata";
const ICEBERG = "an Iceberg table";
const ICEBERG_FILE = /^((v\d+|\d+-.*)(\.gz)?\.metadata\.json(\.gz)?|snap-\d+-.*\.avro|version-hint\.text)$/;
const ICEBERG_FILE_PREFIXES = ["00", "v", "snap-"];

/** Finds the table that a file belongs to. It asks the store only about folders that the walk did not list in full. */
export class TableFinder {
  readonly #listMarkers: MarkerLister;
  /** The kind of table that each folder is the root of, if any. */
  readonly #kinds = new Map<string, Promise<string | undefined>>();
  readonly #levels = new Map<string, FolderListing>();
  readonly #tables = new Map<string, Promise<TableFolder | undefined>>();

  constructor(listMarkers: MarkerLister) {
    this.#listMarkers = listMarkers;
  }

  /** Takes what a walk has seen, which costs no request. */
  learn({ trees, levels }: GlobMatches): void {
    for (const { folder, listing } of levels) this.#levels.set(folder, listing);
    for (const { folder, objects } of trees) {
      const kinds = new Map<string, string | undefined>();
      for (const { url } of objects) {
        for (let entry = url; entry.length > folder.length; entry = parentUrl(entry)) {
          const parent = parentUrl(entry);
          const isIceberg = entry === parentUrl(url) && baseName(entry) === ICEBERG_FOLDER && isIcebergFile(url);
          kinds.set(parent, kinds.get(parent) ?? (isIceberg ? ICEBERG : MARKERS.get(baseName(entry))));
        }
      }
      for (const [inner, kind] of kinds) this.#kinds.set(inner, Promise.resolve(kind));
    }
  }

  /** The outermost table whose data this folder holds. A table's own log and metadata are not its data. */
  tableOf(folder: string): Promise<TableFolder | undefined> {
    const table = this.#tables.get(folder) ?? this.#findTable(folder);
    this.#tables.set(folder, table);
    return table;
  }

  async #findTable(folder: string): Promise<TableFolder | undefined> {
    const roots = [folder];
    while (parentUrl(roots[0]) !== roots[0]) roots.unshift(parentUrl(roots[0]));
    const kinds = await Promise.all(roots.map((root) => this.#kindOf(root)));
    for (const [index, kind] of kinds.entries()) {
      if (kind === undefined) continue;
      const [top] = namesBelow(roots[index], folder);
      const isLog = isHiddenFolder(top) || (kind === ICEBERG && top === ICEBERG_FOLDER);
      if (!isLog) return { kind, root: roots[index] };
    }
    return undefined;
  }

  #kindOf(folder: string): Promise<string | undefined> {
    const kind = this.#kinds.get(folder) ?? this.#findKind(folder);
    this.#kinds.set(folder, kind);
    return kind;
  }

  async #findKind(folder: string): Promise<string | undefined> {
    const level = this.#levels.get(folder);
    const listings = level ? [level] : await this.#list(folder, [...MARKER_PREFIXES, ICEBERG_FOLDER]);
    const folders = listings.flatMap((listing) => listing.folders);
    const marker = [...folders, ...fileUrls(listings)].map(baseName).find((name) => MARKERS.has(name));
    if (marker) return MARKERS.get(marker);
    const metadata = joinUrl(folder, ICEBERG_FOLDER);
    if (!folders.includes(metadata)) return undefined;
    return fileUrls(await this.#list(metadata, ICEBERG_FILE_PREFIXES)).some(isIcebergFile) ? ICEBERG : undefined;
  }

  #list(folder: string, prefixes: readonly string[]): Promise<FolderListing[]> {
    return Promise.all(prefixes.map((prefix) => this.#listMarkers(folder, prefix)));
  }
}

function fileUrls(listings: readonly FolderListing[]): string[] {
  return listings.flatMap(({ objects }) => objects.map(({ url }) => url));
}

function isIcebergFile(url: string): boolean {
  return ICEBERG_FILE.test(baseName(url));
}

export function tableRefusal({ kind, root }: TableFolder): HibanaError {
  return new HibanaError(
    "BAD_INPUT",
    `${root} is ${kind}. Its files also hold rows that were deleted, replaced or never committed, and Hibana does ` +
      "not read the log that tells them apart. Export the table to plain files with the engine that wrote it, " +
      "or set rawFiles: true to read every file as it is.",
  );
}
