import { randomUUID } from "node:crypto";
import {
  type BigIntStats,
  closeSync,
  existsSync,
  fstatSync,
  mkdirSync,
  openSync,
  writeFileSync,
  writev,
} from "node:fs";
import { rename, unlink } from "node:fs/promises";
import path from "node:path";
import { promisify } from "node:util";
import type { StagedObject } from "../core/staged-object.ts";
import { briefly, hasErrno, onDisk, unlessMissing } from "./disk-errors.ts";
import { identityOf } from "./disk-listing.ts";
import type { ObjectWriter } from "./object-store.ts";

const writeChunks = promisify(writev);

const FLUSH_BYTES = 256 * 1024;
const OPEN_ATTEMPTS = 5;
/** Even in three-byte characters, this leaves room for the suffix in a 255-byte file name. */
const NAME_CHARS = 64;
const TEMPORARY_NAME = /^\.(.*)\.[0-9a-f-]{36}\.hibana-tmp$/s;

/** Where a temporary file is bound for. Nothing for any other file. */
export function destinationOf(file: string): string | undefined {
  const name = TEMPORARY_NAME.exec(path.basename(file))?.[1];
  return name === undefined ? undefined : path.join(path.dirname(file), name);
}

/** Whether a temporary file is one for this destination. It holds only the start of a long name. */
export function isBoundFor(file: string, url: string): boolean {
  return destinationOf(file) === path.join(path.dirname(url), path.basename(url).slice(0, NAME_CHARS));
}

/** Makes a folder and its parents. Node's own `recursive` option reports a full or read-only disk as ENOENT. */
export function makeFolder(folder: string): void {
  if (existsSync(folder)) return;
  if (path.dirname(folder) !== folder) makeFolder(path.dirname(folder));
  try {
    mkdirSync(folder);
  } catch (error) {
    if (!hasErrno(error, "EEXIST")) throw error;
  }
}

/** Writes a hidden file beside its destination, so that a rename makes it visible at once. */
export class DiskWriter implements ObjectWriter {
  readonly #url: string;
  readonly #temporary: string;
  #descriptor: number | undefined;
  #pending: Uint8Array[] = [];
  #pendingBytes = 0;
  #flushing: Promise<void> | undefined;
  #isAborted = false;

  constructor(url: string) {
    this.#url = url;
    const name = path.basename(url).slice(0, NAME_CHARS);
    this.#temporary = path.join(path.dirname(url), `.${name}.${randomUUID()}.hibana-tmp`);
  }

  async write(chunk: Uint8Array): Promise<void> {
    this.#pending.push(chunk);
    this.#pendingBytes += chunk.length;
    if (this.#pendingBytes < FLUSH_BYTES) return;
    this.#flushing = this.#flush();
    await this.#orAbort(async () => this.#flushing);
  }

  finish(): Promise<void> {
    return this.#orAbort(async () => {
      await this.#end();
      await rename(this.#temporary, this.#url);
    });
  }

  /** The identity in `parts` tells later whether this very file was published. */
  stage(): Promise<StagedObject> {
    return this.#orAbort(async () => {
      const stats = await this.#end();
      return { url: this.#url, bytes: Number(stats.size), token: this.#temporary, parts: [identityOf(stats)] };
    });
  }

  abort(): Promise<void> {
    this.#pending = [];
    this.#isAborted = true;
    return onDisk("delete", this.#temporary, async () => {
      await this.#flushing?.catch(() => {});
      this.#close();
      await unlink(this.#temporary).catch(unlessMissing);
    });
  }

  #orAbort<T>(work: () => Promise<T>): Promise<T> {
    return onDisk("write", this.#url, work).catch(async (error: unknown) => {
      await this.abort().catch(() => {});
      throw error;
    });
  }

  async #flush(): Promise<void> {
    const [chunks, bytes] = [this.#pending, this.#pendingBytes];
    this.#pending = [];
    this.#pendingBytes = 0;
    const descriptor = this.#opened();
    const { bytesWritten } = await writeChunks(descriptor, chunks);
    // A disk that fills up gives a short write first, and its error only at the next.
    if (bytesWritten < bytes) writeFileSync(descriptor, Buffer.concat(chunks).subarray(bytesWritten));
  }

  #end(): Promise<BigIntStats> {
    return briefly("write", this.#url, () => {
      const descriptor = this.#opened();
      writeFileSync(descriptor, Buffer.concat(this.#pending.splice(0)));
      const stats = fstatSync(descriptor, { bigint: true });
      this.#close();
      return stats;
    });
  }

  /** The folder is made on demand, and again if a clean-up removes it in between. */
  #opened(): number {
    if (this.#isAborted) throw new Error("the write was cancelled");
    for (let attempt = 1; this.#descriptor === undefined; attempt++) {
      try {
        makeFolder(path.dirname(this.#url));
        this.#descriptor = openSync(this.#temporary, "wx");
      } catch (error) {
        if (!hasErrno(error, "ENOENT") || attempt === OPEN_ATTEMPTS) throw error;
      }
    }
    return this.#descriptor;
  }

  /** Only once: the number may soon be another file's. */
  #close(): void {
    const descriptor = this.#descriptor;
    this.#descriptor = undefined;
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
