import { createHash } from "node:crypto";
import { HibanaError, hasCode } from "../core/errors.ts";
import type { KnownCommits } from "../formats/read/databricks-commits.ts";
import { type InputFile, listArrivals } from "../formats/read/list-inputs.ts";
import { inParallel } from "../storage/in-parallel.ts";
import type { ObjectStore } from "../storage/object-store.ts";
import { byUrl, isInside, isS3Url } from "../storage/urls.ts";
import { storedVersion } from "../storage/versions.ts";
import type { FileChanges, FileVersion, ProcessedFile } from "./processed-files.ts";
import type { StreamSettings } from "./stream-options.ts";

/** What one listing of a stream's input means for it. */
export interface NewFiles {
  /** Oldest first, then by path. */
  readonly files: readonly InputFile[];
  /** The paths that have left the listing, and the files that have a new version but the same bytes. */
  readonly changes: FileChanges;
  /** The folders that a save is still writing. Their files are neither new nor forgotten. */
  readonly pendingFolders: readonly string[];
  /** Files such as `a.csv.tmp`, which wait until they are renamed. */
  readonly halfCopied: readonly string[];
}

/** Lists the input, and compares it with the processed files. Times only order the files, and never pick them. */
export async function findNewFiles(
  store: ObjectStore,
  { dir, input, onChangedFile }: StreamSettings,
  processed: ReadonlyMap<string, ProcessedFile>,
  knownCommits: KnownCommits,
): Promise<NewFiles> {
  const { files: arrivals, pendingFolders, halfCopied } = await listArrivals(store, input, knownCommits);
  const isLeftOut = (path: string): boolean => [dir, ...pendingFolders].some((folder) => isInside(folder, path));
  const listed = new Map(arrivals.filter(({ path }) => !isLeftOut(path)).map((file) => [file.path, file]));

  const changes: FileChanges = new Map();
  for (const path of processed.keys()) {
    if (!listed.has(path) && !isLeftOut(path)) changes.set(path, null);
  }

  const files: InputFile[] = [];
  const replaced: [InputFile, ProcessedFile][] = [];
  for (const file of listed.values()) {
    const earlier = processed.get(file.path);
    if (earlier === undefined) files.push(file);
    else if (!isSameVersion(file, earlier) && onChangedFile !== "ignore") replaced.push([file, earlier]);
  }
  await inParallel(replaced, async ([file, earlier]) => {
    const mayBeSame = file.bytes === earlier.bytes && earlier.sha256 !== undefined;
    const now = mayBeSame ? await processedFileOf(store, file) : undefined;
    if (now && now.sha256 === earlier.sha256) changes.set(file.path, now);
    else if (onChangedFile === "reread") files.push(file);
    else throw replacedFile(file.path);
  });
  return {
    files: files.sort((a, b) => a.modifiedMs - b.modifiedMs || byUrl(a, b)),
    changes,
    pendingFolders,
    halfCopied,
  };
}

export function versionOf({ path, bytes, version }: FileVersion): FileVersion {
  return { path, bytes, version: storedVersion(version) };
}

export function isSameVersion(a: FileVersion, b: FileVersion): boolean {
  return a.bytes === b.bytes && storedVersion(a.version) === storedVersion(b.version);
}

/** A local file is read through for its hash. On S3 the ETag already follows from the bytes. */
export async function processedFileOf(
  store: ObjectStore,
  file: FileVersion,
  signal?: AbortSignal,
): Promise<ProcessedFile> {
  if (isS3Url(file.path)) return versionOf(file);
  const hash = createHash("sha256");
  try {
    for await (const chunk of store.stream(file.path, { version: file.version, signal })) hash.update(chunk);
  } catch (error) {
    // The stream's function may pass over a file, or move it away. Without a hash, any other version is a change.
    if (hasCode(error, "NOT_FOUND", "INPUT_CHANGED", "ACCESS_DENIED")) return versionOf(file);
    throw error;
  }
  return { ...versionOf(file), sha256: hash.digest("base64url") };
}

function replacedFile(path: string): HibanaError {
  return new HibanaError(
    "INPUT_CHANGED",
    `${path} was changed after the stream had processed it. Put new records in new files. To go on, set ` +
      'onChangedFile to "ignore", which leaves the change out, or to "reread", which processes the whole file again.',
  );
}
