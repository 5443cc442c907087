import { randomUUID } from "node:crypto";
import { type FileHandle, mkdir, open, rename, unlink } from "node:fs/promises";
import path from "node:path";
import { hasErrno, onDisk, unlessMissing } from "./disk-errors.ts";
import { identityOf } from "./disk-listing.ts";
import type { ObjectWriter, StagedObject } from "./object-store.ts";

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

/** Writes a hidden file beside its destination, so that a rename makes it visible at once. */
export class DiskWriter implements ObjectWriter {
  readonly #url: string;
  readonly #temporary: string;
  #file: FileHandle | undefined;
  #pending: Uint8Array[] = [];
  #pendingBytes = 0;

  constructor(url: string) {
    this.#url = url;
    const name = path.basename(url).slice(0, NAME_CHARS);
    this.#temporary = path.join(path.dirname(url), `.${name}.${randomUUID()}.hibana-tmp`);
  }

  async write(chunk: Uint8Array): Promise<void> {
    this.#pending.push(chunk);
    this.#pendingBytes += chunk.length;
    if (this.#pendingBytes >= FLUSH_BYTES) await this.#orAbort(() => this.#flush());
  }

  finish(): Promise<void> {
    return this.#orAbort(async () => {
      await (await this.#flush()).close();
      await rename(this.#temporary, this.#url);
    });
  }

  /** The identity in `parts` tells later whether this very file was published. */
  stage(): Promise<StagedObject> {
    return this.#orAbort(async () => {
      const file = await this.#flush();
      const stats = await file.stat({ bigint: true });
      await file.close();
      return { url: this.#url, bytes: Number(stats.size), token: this.#temporary, parts: [identityOf(stats)] };
    });
  }

  abort(): Promise<void> {
    this.#pending = [];
    return onDisk("delete", this.#temporary, async () => {
      await this.#file?.close();
      await unlink(this.#temporary).catch(unlessMissing);
    });
  }

  #orAbort<T>(work: () => Promise<T>): Promise<T> {
    return onDisk("write", this.#url, work).catch(async (error: unknown) => {
      await this.abort().catch(() => {});
      throw error;
    });
  }

  async #flush(): Promise<FileHandle> {
    const [chunks, bytes] = [this.#pending, this.#pendingBytes];
    this.#pending = [];
    this.#pendingBytes = 0;
    this.#file ??= await this.#open();
    const written = bytes === 0 ? 0 : (await this.#file.writev(chunks)).bytesWritten;
    // A disk that fills up gives a short write first, and its error only at the next.
    if (written < bytes) await this.#file.appendFile(Buffer.concat(chunks).subarray(written));
    return this.#file;
  }

  /** The folder is made on demand, and again if a clean-up removes it in between. */
  async #open(): Promise<FileHandle> {
    for (let attempt = 1; ; attempt++) {
      try {
        if (attempt > 1) await mkdir(path.dirname(this.#url), { recursive: true });
        return await open(this.#temporary, "wx");
      } catch (error) {
        if (!hasErrno(error, "ENOENT") || attempt === OPEN_ATTEMPTS) throw error;
      }
    }
  }
}
