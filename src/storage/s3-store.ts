import { HibanaError, hasCode, messageOf } from "../core/errors.ts";
import type { StagedObject } from "../core/staged-object.ts";
import { MB } from "../core/units.ts";
import { HedgedReads } from "./hedged-reads.ts";
import { inParallel } from "./in-parallel.ts";
import type {
  DeleteOptions,
  FolderListing,
  ObjectInfo,
  ObjectStore,
  ObjectWriter,
  ReadOptions,
  RequestCounts,
  S3Terms,
} from "./object-store.ts";
import { deleteObjects } from "./s3-delete.ts";
import { download } from "./s3-download.ts";
import { listPages, listUploads } from "./s3-listing.ts";
import { DEFAULT_PATIENCE, type S3Patience, S3Requester } from "./s3-requester.ts";
import {
  abortUpload,
  beginUpload,
  completeUpload,
  headObject,
  lengthOf,
  putObject,
  putObjectIfAbsent,
} from "./s3-uploads.ts";
import { deleteOldVersions } from "./s3-versions.ts";
import { S3Writer } from "./s3-writer.ts";
import { isPassingFault } from "./store-errors.ts";
import { byUrl, splitS3Url } from "./urls.ts";
import { writeObject } from "./write-object.ts";

/** Above this, a second copy would only halve the bandwidth, so it races for the first bytes alone. */
const HEDGED_READ_BYTES = 4 * MB;
/** S3 takes 5 GiB, but a failed PUT starts over. */
const LARGEST_PUT_BYTES = 1024 * MB;

/** S3, or anything that speaks its protocol. Region, credentials and endpoint come from the SDK's usual chain. */
export class S3Store implements ObjectStore {
  readonly #s3: S3Requester;
  readonly #hedgedReads = new HedgedReads(() => !this.#s3.isSlowed);
  readonly #hedgedStarts = new HedgedReads(() => !this.#s3.isSlowed);
  #hasWarnedOfVersions = false;

  constructor(counts: RequestCounts, terms: S3Terms = {}, patience: S3Patience = DEFAULT_PATIENCE) {
    this.#s3 = new S3Requester(counts, terms, patience);
  }

  async stat(url: string): Promise<ObjectInfo | undefined> {
    const head = namesFolder(url) ? undefined : await headObject(this.#s3, url);
    if (head === undefined) return undefined;
    const modifiedMs = head.LastModified?.getTime() ?? 0;
    return { url, bytes: head.ContentLength ?? 0, version: head.ETag ?? "", modifiedMs };
  }

  async list(folder: string): Promise<ObjectInfo[]> {
    return (await mergePages(listPages(this.#s3, folder))).objects;
  }

  listLevel(folder: string, namePrefix: string = ""): Promise<FolderListing> {
    return mergePages(listPages(this.#s3, folder, { namePrefix }));
  }

  async read(url: string, options: ReadOptions = {}): Promise<Buffer> {
    if (!isSmall(options)) return gathered(this.stream(url, options));
    return this.#hedgedReads.run((signal) => gathered(this.#download(url, { ...options, signal })), options.signal);
  }

  async *stream(url: string, options: ReadOptions = {}): AsyncGenerator<Buffer> {
    if (!isSmall(options)) return yield* this.#streamLarge(url, options);
    const bytes = await this.read(url, options);
    if (bytes.length > 0) yield bytes;
  }

  write(url: string, bytes: Uint8Array): Promise<void> {
    return writeObject(this, url, [bytes]);
  }

  async writePieces(url: string, pieces: readonly Uint8Array[], signal?: AbortSignal): Promise<void> {
    if (lengthOf(pieces) > LARGEST_PUT_BYTES) return writeObject(this, url, pieces, signal);
    try {
      await putObject(this.#s3, writable(url), pieces, signal);
    } catch (error) {
      if (isPassingFault(error)) await this.#throwIfDenied(url);
      throw error;
    }
  }

  async writeIfAbsent(url: string, bytes: Uint8Array): Promise<boolean> {
    return putObjectIfAbsent(this.#s3, writable(url), bytes);
  }

  openWriter(url: string, leastPartBytes = 0): ObjectWriter {
    return new S3Writer(this.#s3, writable(url), leastPartBytes);
  }

  publish(staged: StagedObject): Promise<void> {
    return completeUpload(this.#s3, staged);
  }

  discard(staged: StagedObject): Promise<void> {
    return abortUpload(this.#s3, staged.url, staged.token);
  }

  listStaged(folder: string, namePrefix?: string): Promise<StagedObject[]> {
    return listUploads(this.#s3, folder, namePrefix);
  }

  delete(urls: readonly string[], { etag }: DeleteOptions = {}): Promise<void> {
    return deleteObjects(this.#s3, urls, etag);
  }

  async deleteFolder(folder: string): Promise<void> {
    for await (const { objects } of listPages(this.#s3, folder)) await this.delete(objects.map(({ url }) => url));
    await inParallel(await this.listStaged(folder), (staged) => this.discard(staged));
  }

  /** S3 answers a request only once its change is durable. */
  async sync(): Promise<void> {}

  /**
   * Does nothing unless an earlier reply has shown that the bucket keeps versions. A failure is only a warning, since
   * no result depends on this.
   */
  async deleteOldVersions(folders: readonly string[]): Promise<void> {
    const versioned = folders.filter((folder) => this.#s3.keepsVersions(splitS3Url(folder).bucket));
    try {
      await inParallel(versioned, (folder) => deleteOldVersions(this.#s3, folder));
    } catch (error) {
      if (this.#hasWarnedOfVersions) return;
      this.#hasWarnedOfVersions = true;
      process.stderr.write(
        `[hibana] s3://${splitS3Url(versioned[0]).bucket} keeps versions, and those of deleted scratch data could ` +
          `not be removed (${messageOf((error as Error).cause ?? error)}). They cost about $23 a month for each TB. ` +
          "Give the driver s3:ListBucketVersions and s3:DeleteObjectVersion on the work folder, " +
          "or give that folder a lifecycle rule that expires noncurrent versions.\n",
      );
    }
  }

  close(): void {
    this.#s3.close();
  }

  /** S3 may hang up on a long PUT that it refuses before its answer can be read. A request with no body gets one. */
  async #throwIfDenied(url: string): Promise<void> {
    try {
      await abortUpload(this.#s3, url, await beginUpload(this.#s3, url));
    } catch (error) {
      if (hasCode(error, "ACCESS_DENIED")) throw error;
    }
  }

  async *#streamLarge(url: string, options: ReadOptions): AsyncGenerator<Buffer> {
    const { first, rest } = await this.#hedgedStarts.run(async (signal) => {
      const chunks = this.#download(url, { ...options, signal });
      return { first: await chunks.next(), rest: chunks };
    }, options.signal);
    try {
      if (!first.done) yield first.value;
      yield* rest;
    } finally {
      await rest.return(undefined);
    }
  }

  #download(url: string, options: ReadOptions): AsyncGenerator<Buffer> {
    if (namesFolder(url)) throw new HibanaError("NOT_FOUND", `Cannot read ${url}: it is a folder, not an object.`);
    return download(this.#s3, url, options);
  }
}

async function gathered(chunks: AsyncIterable<Buffer>): Promise<Buffer> {
  const pieces: Buffer[] = [];
  for await (const chunk of chunks) pieces.push(chunk);
  return Buffer.concat(pieces);
}

/** A bucket, or the marker object that stands for an empty folder. */
function namesFolder(url: string): boolean {
  return url.endsWith("/") || splitS3Url(url).key === "";
}

function writable(url: string): string {
  if (namesFolder(url)) throw new HibanaError("BAD_ARGUMENT", `Cannot write ${url}: it is a folder, not an object.`);
  return url;
}

function isSmall({ start = 0, end = Number.POSITIVE_INFINITY }: ReadOptions): boolean {
  return start < end && end - start <= HEDGED_READ_BYTES;
}

/** S3 sorts by UTF-8 bytes, which is not the order of `byUrl`. */
async function mergePages(pages: AsyncIterable<FolderListing>): Promise<FolderListing> {
  const objects: ObjectInfo[] = [];
  const folders: string[] = [];
  for await (const page of pages) {
    objects.push(...page.objects.filter(({ url }) => !namesFolder(url)));
    folders.push(...page.folders);
  }
  return { objects: objects.sort(byUrl), folders: folders.sort() };
}
