import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { link, open, rename, rm, unlink, writeFile } from "node:fs/promises";
import path from "node:path";
import { HibanaError } from "../core/errors.ts";
import type { StagedObject } from "../core/staged-object.ts";
import { MB } from "../core/units.ts";
import { briefly, diskError, hasErrno, onDisk, unlessMissing } from "./disk-errors.ts";
import { identityOf, infoOf, readLevel, readTree, statIfPresent } from "./disk-listing.ts";
import { SYNCS_IN_FLIGHT, syncPath } from "./disk-sync.ts";
import { DiskWriter, destinationOf } from "./disk-writer.ts";
import { inParallel } from "./in-parallel.ts";
import type {
  DeleteOptions,
  FolderListing,
  ObjectInfo,
  ObjectStore,
  ObjectWriter,
  ReadOptions,
  WriteOptions,
} from "./object-store.ts";
import { inputChanged, stagedObjectLost } from "./store-errors.ts";
import { byUrl } from "./urls.ts";
import { isSameVersion, versionOf } from "./versions.ts";
import { writeObject } from "./write-object.ts";

const BRIEF_READ_BYTES = 64 * 1024;
const CHUNK_BYTES = MB;
/** One system call reads less than 2 GiB. */
const LARGEST_READ_BYTES = 1024 * MB;

/** Local files. Writes are atomic for other processes, and survive a power cut only once they are synced. */
export class DiskStore implements ObjectStore {
  async stat(url: string): Promise<ObjectInfo | undefined> {
    const stats = await briefly("read", url, () => statIfPresent(url));
    return stats?.isFile() ? infoOf(url, stats) : undefined;
  }

  async list(folder: string): Promise<ObjectInfo[]> {
    return finished(await onDisk("list", folder, () => readTree(folder)));
  }

  async listLevel(folder: string, namePrefix: string = ""): Promise<FolderListing> {
    const { objects, folders } = await onDisk("list", folder, () => readLevel(folder, namePrefix));
    return { objects: finished(objects), folders: folders.sort() };
  }

  async read(url: string, options: ReadOptions = {}): Promise<Buffer> {
    const { start = 0, end = Number.POSITIVE_INFINITY, version, signal } = options;
    if (start < end && end - start <= BRIEF_READ_BYTES) {
      signal?.throwIfAborted();
      return briefly("read", url, () => readRange(url, start, end, version));
    }
    const chunks: Buffer[] = [];
    for await (const chunk of readChunks(url, options, LARGEST_READ_BYTES)) chunks.push(chunk);
    return chunks.length === 1 ? chunks[0] : Buffer.concat(chunks);
  }

  stream(url: string, options: ReadOptions = {}): AsyncIterable<Buffer> {
    return readChunks(url, options, CHUNK_BYTES);
  }

  async write(url: string, bytes: Uint8Array, { sync }: WriteOptions = {}): Promise<void> {
    if (!sync) return writeObject(this, url, [bytes]);
    const staged = await this.#stage(url, bytes);
    try {
      await this.sync([staged]);
      await this.publish(staged);
    } catch (error) {
      await this.discard(staged).catch(() => {});
      throw error;
    }
    await this.sync([path.dirname(url)]);
  }

  writePieces(url: string, pieces: readonly Uint8Array[], signal?: AbortSignal): Promise<void> {
    return writeObject(this, url, pieces, signal);
  }

  async writeIfAbsent(url: string, bytes: Uint8Array, { sync }: WriteOptions = {}): Promise<boolean> {
    const staged = await this.#stage(url, bytes);
    try {
      if (sync) await this.sync([staged]);
      // Unlike a rename, a link never replaces a file.
      await link(staged.token, url).catch(async (error: unknown) => {
        // FAT and some network disks have no links.
        if (!hasErrno(error, "EPERM", "ENOTSUP", "ENOSYS")) throw error;
        await writeFile(url, bytes, { flag: "wx" });
        if (sync) await this.sync([url]);
      });
      if (sync) await this.sync([path.dirname(url)]);
      return true;
    } catch (error) {
      if (hasErrno(error, "EEXIST")) return false;
      // Another process swept the temporary file away as a leftover.
      if (hasErrno(error, "ENOENT")) return await this.writeIfAbsent(url, bytes, { sync });
      throw diskError("write", url, error);
    } finally {
      await this.discard(staged);
    }
  }

  openWriter(url: string): ObjectWriter {
    return new DiskWriter(url);
  }

  async publish(staged: StagedObject): Promise<void> {
    try {
      await rename(staged.token, staged.url);
    } catch (error) {
      if (!hasErrno(error, "ENOENT")) throw diskError("write", staged.url, error);
      const published = await briefly("read", staged.url, () => statIfPresent(staged.url));
      if (published === undefined || identityOf(published) !== staged.parts[0]) throw stagedObjectLost(staged.url);
    }
  }

  discard(staged: StagedObject): Promise<void> {
    return this.delete([staged.token]);
  }

  async listStaged(folder: string, namePrefix?: string): Promise<StagedObject[]> {
    const files = await onDisk("list", folder, async () =>
      namePrefix === undefined ? readTree(folder) : (await readLevel(folder, `.${namePrefix}`)).objects,
    );
    return files.flatMap((file) => {
      const url = destinationOf(file.url);
      return url === undefined ? [] : [{ url, bytes: file.bytes, token: file.url, parts: [] }];
    });
  }

  async delete(urls: readonly string[], { through }: DeleteOptions = {}): Promise<void> {
    const remove = async (url: string): Promise<void> => {
      if (through === undefined) return unlink(url);
      const moved = path.join(through, "deleted");
      await rename(url, moved);
      await unlink(moved);
    };
    for (const url of urls) await onDisk("delete", url, () => remove(url).catch(unlessMissing));
  }

  deleteFolder(folder: string): Promise<void> {
    // The retries outlast a late writer that adds a file meanwhile.
    return onDisk("delete", folder, () => rm(folder, { recursive: true, force: true, maxRetries: 5, retryDelay: 20 }));
  }

  sync(targets: readonly (string | StagedObject)[]): Promise<void> {
    const paths = targets.map((target) => (typeof target === "string" ? target : target.token));
    return inParallel(new Set(paths), syncPath, SYNCS_IN_FLIGHT);
  }

  async #stage(url: string, bytes: Uint8Array): Promise<StagedObject> {
    const writer = this.openWriter(url);
    await writer.write(bytes);
    return writer.stage();
  }
}

function finished(files: ObjectInfo[]): ObjectInfo[] {
  return files.filter((file) => destinationOf(file.url) === undefined).sort(byUrl);
}

function readRange(url: string, start: number, end: number, version: string | undefined): Buffer {
  const descriptor = openSync(url, "r");
  try {
    const bytes = Buffer.allocUnsafe(end - start);
    const bytesRead = readSync(descriptor, bytes, 0, bytes.length, start);
    if (bytesRead < Math.min(end, checkedSize(descriptor, url, version)) - start) throw inputChanged(url);
    return bytes.subarray(0, bytesRead);
  } finally {
    closeSync(descriptor);
  }
}

async function* readChunks(url: string, options: ReadOptions, chunkBytes: number): AsyncGenerator<Buffer> {
  const { start = 0, end = Number.POSITIVE_INFINITY, version, signal } = options;
  if (end <= start) return;
  signal?.throwIfAborted();
  const file = await onDisk("read", url, () => open(url, "r"));
  try {
    const stop = Math.min(end, await onDisk("read", url, async () => checkedSize(file.fd, url, version)));
    for (let position = start; position < stop; ) {
      signal?.throwIfAborted();
      const chunk = Buffer.allocUnsafe(Math.min(chunkBytes, stop - position));
      const { bytesRead } = await onDisk("read", url, () => file.read(chunk, 0, chunk.length, position));
      // A file can be rewritten in place, under an open handle.
      if (version !== undefined) await onDisk("read", url, async () => checkedSize(file.fd, url, version));
      if (bytesRead === 0) throw inputChanged(url);
      position += bytesRead;
      yield chunk.subarray(0, bytesRead);
    }
  } finally {
    await file.close();
  }
}

function checkedSize(descriptor: number, url: string, version: string | undefined): number {
  const stats = fstatSync(descriptor, { bigint: true });
  if (stats.isDirectory()) throw new HibanaError("NOT_FOUND", `Cannot read ${url}: it is a folder, not a file.`);
  if (version !== undefined && !isSameVersion(versionOf(stats), version)) throw inputChanged(url);
  return Number(stats.size);
}
