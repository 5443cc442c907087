import pLimit, { type LimitFunction } from "p-limit";
import { HibanaError } from "../../core/errors.ts";
import type { FileOrigin, FileSplit, PartitionColumns } from "../../plan/file-scan.ts";
import { REQUESTS_IN_FLIGHT } from "../../storage/in-parallel.ts";
import type { ObjectInfo } from "../../storage/object-store.ts";
import { baseName, byUrl, namesBelow, parentUrl } from "../../storage/urls.ts";
import { MAYBE_HALF_COPIED, PENDING, SUCCESS } from "../folder-names.ts";
import type { KnownCommits, Uncommitted } from "./databricks-commits.ts";
import type { Lister } from "./folder-cache.ts";
import type { FolderTest } from "./folder-values.ts";
import { expandBraces, globBase, isGlob, walk } from "./globs.ts";
import { partitionColumnsOf, tableRoot } from "./hive-columns.ts";
import { markerLister } from "./marker-lister.ts";
import { SaveMarkers } from "./save-markers.ts";
import { TableFinder, type TableFolder } from "./table-folders.ts";

export interface InputFile extends ObjectInfo {
  /** As the user knows the file. It stays when `url` becomes an uploaded copy's. */
  readonly path: string;
  readonly partitionColumns: PartitionColumns;
  /** The table that a folder or a glob found this file in. A file that is named by itself has none. */
  readonly table?: TableFolder;
  readonly origin?: FileOrigin;
  /** A folder or a glob found it under a name such as `a.csv.tmp`, which the path did not ask for and no save listed. */
  readonly mayBeHalfCopied?: boolean;
  /** A folder or a glob found it, and the markers that Databricks left beside it rule it out. */
  readonly uncommitted?: Uncommitted;
}

export function wholeSplit({ path, url, version, bytes, partitionColumns, origin }: InputFile): FileSplit {
  const split = { path, url, version, fileBytes: bytes, start: 0, end: bytes, ...(origin && { origin }) };
  return partitionColumns.length > 0 ? { ...split, partitionColumns } : split;
}

export interface ListOptions {
  /** Whether `name=value` folders give the files their `partitionColumns`. By default they do. */
  readonly folderColumns?: boolean;
  /** Folders that this rules out may be left unlisted. */
  readonly isRuledOut?: FolderTest;
  /** A path that is among these keys is not listed, and gives that file. */
  readonly known?: ReadonlyMap<string, InputFile>;
  /** By default, a path that matches nothing is refused. */
  readonly mayBeEmpty?: boolean;
  /** Takes each folder that a save is writing. By default, such a folder is refused. */
  readonly onPending?: (folder: string) => void;
  readonly knownCommits?: KnownCommits;
}

export interface ListedInputs {
  /** In the order of the paths, and then of their names. */
  readonly files: readonly InputFile[];
  /** Some files or folders were left out. */
  readonly hasRuledOut: boolean;
}

/** What the paths of one listing share. */
interface ListContext extends ListOptions {
  readonly store: Lister;
  readonly limit: LimitFunction;
  readonly saves: SaveMarkers;
  readonly tables: TableFinder;
}

export async function listInputs(
  store: Lister,
  paths: readonly string[],
  options: ListOptions = {},
): Promise<ListedInputs> {
  const limit = pLimit(REQUESTS_IN_FLIGHT);
  const listMarkers = markerLister(store, limit);
  const context = {
    ...options,
    store,
    limit,
    saves: new SaveMarkers(store, listMarkers, limit),
    tables: new TableFinder(listMarkers),
  };
  const listed = await Promise.all(paths.map((path) => listPath(path, context))).finally(() => limit.clearQueue());
  return { files: listed.flatMap(({ files }) => files), hasRuledOut: listed.some(({ hasRuledOut }) => hasRuledOut) };
}

/**
 * Lists paths where files are still arriving, so none need match yet. Folders that a save is writing are named, and
 * so are the files that are left out until they are renamed.
 */
export async function listArrivals(
  store: Lister,
  paths: readonly string[],
  knownCommits?: KnownCommits,
): Promise<{ files: InputFile[]; pendingFolders: string[]; halfCopied: string[] }> {
  const pending = new Set<string>();
  const { files } = await listInputs(store, paths, {
    mayBeEmpty: true,
    knownCommits,
    onPending: (folder) => pending.add(folder),
  });
  return {
    files: files.filter((file) => !file.mayBeHalfCopied && !file.uncommitted),
    pendingFolders: [...pending].sort(),
    halfCopied: files.filter((file) => file.mayBeHalfCopied).map(({ path }) => path),
  };
}

async function listPath(path: string, context: ListContext): Promise<ListedInputs> {
  const { store, limit, saves, tables, folderColumns = true, isRuledOut, onPending = refuseUnfinishedSave } = context;
  const known = context.known?.get(path);
  if (known) return { files: [folderColumns ? known : { ...known, partitionColumns: [] }], hasRuledOut: false };
  const files = new Map<string, InputFile>();
  let isEmptyOutput = false;
  let hasRuledOut = false;
  const add = async (pattern: string, base: string, test?: FolderTest): Promise<void> => {
    const skips = test && ((folder: string) => test(partitionColumnsOf(tableRoot(base), folder)));
    const found = await walk(store, base, base === pattern ? [] : namesBelow(base, pattern), limit, skips);
    hasRuledOut ||= found.hasRuledOut;
    const isFile = found.files[0]?.url === base;
    const isNamed = found.files[0]?.url === path;
    tables.learn(found);
    saves.learn(found);
    const [inTables, areSaved, uncommitted, pendingFolders] = await Promise.all([
      Promise.all(found.files.map(({ url }) => (isNamed ? undefined : tables.tableOf(parentUrl(url))))),
      Promise.all(found.files.map(({ url }) => saves.isSavedPart(url))),
      Promise.all(found.files.map(({ url }) => (isNamed ? undefined : saves.uncommitted(url, context.knownCommits)))),
      isNamed ? [] : saves.pendingFolders(isFile ? parentUrl(base) : base, found),
    ]);
    for (const folder of pendingFolders) onPending(folder);
    isEmptyOutput ||= found.trees.some(
      (tree) => tree.isMatch && tree.objects.some(({ url }) => baseName(url) === SUCCESS),
    );
    const root = tableRoot(isFile ? parentUrl(base) : base);
    for (const [index, file] of found.files.entries()) {
      const partitionColumns = folderColumns ? partitionColumnsOf(root, parentUrl(file.url)) : [];
      const name = baseName(file.url);
      const origin = areSaved[index] ? "saved" : baseName(pattern) === name ? "named" : undefined;
      const isDoubted = MAYBE_HALF_COPIED.test(name) && !pattern.endsWith(name.slice(name.lastIndexOf(".")));
      const mayBeHalfCopied = isDoubted && !(await saves.isListed(file.url));
      files.set(file.url, {
        ...file,
        path: file.url,
        partitionColumns,
        table: inTables[index],
        origin,
        mayBeHalfCopied,
        uncommitted: uncommitted[index],
      });
    }
  };

  // A name such as "report [final].csv" is first taken as it stands. A star is nearly always a wildcard, so there
  // the glob goes first, and matches its own spelling too.
  if (!path.includes("*")) await add(path, path, isGlob(path) ? undefined : isRuledOut);
  if (files.size === 0 && isGlob(path)) {
    await Promise.all(expandBraces(path).map((pattern) => add(pattern, globBase(pattern), isRuledOut)));
    if (files.size === 0 && expandBraces(path)[0] !== path) {
      await add(path, globBase(path));
      // Braces are part of a name only if their alternatives match nothing, not even in a folder that was skipped.
      if (files.size > 0 && hasRuledOut) return listPath(path, { ...context, isRuledOut: undefined });
    }
  }
  if (files.size === 0 && !isEmptyOutput && !hasRuledOut && !context.mayBeEmpty) {
    throw new HibanaError(
      "NOT_FOUND",
      `No file matches ${path}. Check the path. Names that start with _ or . and half-copied files, such as ` +
        "a.csv.crdownload, are passed over unless the path spells them out.",
    );
  }
  return { files: inPartOrder([...files.values()]), hasRuledOut };
}

/** By name, but with part-100000 after part-99999. */
function inPartOrder(files: InputFile[]): InputFile[] {
  return files
    .map((file) => ({ file, url: file.url.replace(/(?<=part-)\d+/g, (digits) => digits.padStart(20, "0")) }))
    .sort((a, b) => byUrl(a, b) || byUrl(a.file, b.file))
    .map(({ file }) => file);
}

function refuseUnfinishedSave(folder: string): never {
  throw new HibanaError(
    "BAD_INPUT",
    `${folder} holds ${PENDING}: a save to it was interrupted or is in progress, so its files may be incomplete. ` +
      "Wait for that save, or run it again, which repairs the folder.",
  );
}
