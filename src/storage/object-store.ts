import type { StagedObject } from "../core/staged-object.ts";

/** An object's address is an absolute local path or `s3://bucket/key`. Keys are never percent-encoded. */
export interface ObjectInfo {
  readonly url: string;
  readonly bytes: number;
  /** Changes when the object is replaced: the ETag, or a local file's size and times. `versions.ts` compares and stores it. */
  readonly version: string;
  readonly modifiedMs: number;
}

export interface FolderListing {
  readonly objects: ObjectInfo[];
  /** Without a trailing slash. */
  readonly folders: string[];
}

export interface ReadOptions {
  /** Bytes `start` up to, but not including, `end`; fewer if the object ends first. An empty range makes no request. */
  readonly start?: number;
  readonly end?: number;
  /** Fail with `INPUT_CHANGED` if the object is no longer this version. */
  readonly version?: string;
  readonly signal?: AbortSignal;
}

export interface WriteOptions {
  /** Syncs the bytes before the object appears, and its folder afterwards. */
  readonly sync?: boolean;
}

/** Each store has one way to make a delete that arrives late do nothing. */
export interface DeleteOptions {
  /** On disk, each file is first moved into this folder, so nothing is deleted once the folder has gone. */
  readonly through?: string;
  /** On S3, an object is deleted only if it still has this ETag. */
  readonly etag?: string;
}

/** One object being written in bounded memory. End it with exactly one of `finish`, `stage` and `abort`. */
export interface ObjectWriter {
  /** The caller must not change `chunk` afterwards. */
  write(chunk: Uint8Array): Promise<void>;
  /** Makes the object visible, whole. A small one costs a single PUT. */
  finish(): Promise<void>;
  stage(): Promise<StagedObject>;
  abort(): Promise<void>;
}

/** Billed requests, retries included. Counters only grow: take differences. */
export interface RequestCounts {
  s3Gets: number;
  /** PUT, POST and LIST, which cost the same. */
  s3Puts: number;
  s3BytesRead: number;
  s3BytesWritten: number;
  /** The part of the bytes read and written that left or entered `S3Terms.homeRegion`. */
  crossRegionBytes: number;
}

export function noRequests(): RequestCounts {
  return { s3Gets: 0, s3Puts: 0, s3BytesRead: 0, s3BytesWritten: 0, crossRegionBytes: 0 };
}

/** Who pays for a store's requests, and for which of their bytes. */
export interface S3Terms {
  /** The Region in which this process runs, if it runs on Lambda. */
  homeRegion?: string;
  /** Whether requests agree to be billed by a requester-pays bucket. */
  requesterPays?: boolean;
}

/**
 * Disk or S3. Writes are atomic per object, and folders need no creating.
 * Passing faults are retried inside; what is thrown is a `HibanaError` that names the object:
 * `NOT_FOUND`, `ACCESS_DENIED`, `INPUT_CHANGED` or `STORAGE`.
 */
export interface ObjectStore {
  /** Nothing for a folder or a missing object. */
  stat(url: string): Promise<ObjectInfo | undefined>;
  /** Every object at any depth, sorted by URL. Empty for a missing folder. */
  list(folder: string): Promise<ObjectInfo[]>;
  /** One level, sorted by URL: only the entries whose names start with `namePrefix`. */
  listLevel(folder: string, namePrefix?: string): Promise<FolderListing>;
  read(url: string, options?: ReadOptions): Promise<Buffer>;
  /** Leaving the loop early releases the file or socket. */
  stream(url: string, options?: ReadOptions): AsyncIterable<Buffer>;
  write(url: string, bytes: Uint8Array, options?: WriteOptions): Promise<void>;
  /** For content that is all in memory already: on S3 it costs a single PUT, up to 1 GiB. */
  writePieces(url: string, pieces: readonly Uint8Array[], signal?: AbortSignal): Promise<void>;
  /** False, and nothing changed, if someone else's object is there. */
  writeIfAbsent(url: string, bytes: Uint8Array, options?: WriteOptions): Promise<boolean>;
  openWriter(url: string): ObjectWriter;
  /** Safe to repeat. */
  publish(staged: StagedObject): Promise<void>;
  /** Safe to repeat. */
  discard(staged: StagedObject): Promise<void>;
  /** Unfinished writes under the folder, whoever began them, for `discard`. A prefix keeps to one level's names. */
  listStaged(folder: string, namePrefix?: string): Promise<StagedObject[]>;
  /** A missing object is no error. */
  delete(urls: readonly string[], options?: DeleteOptions): Promise<void>;
  /** With its unfinished writes. */
  deleteFolder(folder: string): Promise<void>;
  /**
   * Makes these survive a power cut: an object's bytes, or the names that a folder has gained and lost. Until then a
   * disk may keep any of the changes, in any order. What is missing is no error. S3 has nothing to do.
   */
  sync(targets: readonly (string | StagedObject)[]): Promise<void>;
}
