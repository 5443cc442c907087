// An archive is gzip over one line of JSON that lists the files, and then their bytes. It can hold only plain files.
import { createHash } from "node:crypto";
import { closeSync, createReadStream, mkdirSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pipeline as pipe, Readable } from "node:stream";
import { createGunzip, createGzip } from "node:zlib";
import { HibanaError } from "../core/errors.ts";
import { MB } from "../core/units.ts";
import type { ArchiveInfo } from "../plan/package-files.ts";
import type { PackageFile } from "./list-files.ts";

type Listing = [path: string, bytes: number, isExecutable: boolean][];

const DISK_BLOCK_BYTES = 4096;
const MAX_LISTING_BYTES = 64 * MB;
const NEWLINE = 10;

export interface Archive extends ArchiveInfo {
  /** Reads the files again, and fails if they have changed. */
  chunks(): AsyncIterable<Buffer>;
}

export function diskBytesOf(files: readonly { readonly bytes: number }[]): number {
  return files.reduce((sum, { bytes }) => sum + Math.ceil(bytes / DISK_BLOCK_BYTES) * DISK_BLOCK_BYTES, 0);
}

export async function archiveOf(files: readonly PackageFile[]): Promise<Archive> {
  const digest = createHash("sha256");
  for await (const chunk of contentOf(files)) digest.update(chunk);
  const hash = digest.digest("hex");
  const chunks = (): AsyncIterable<Buffer> => {
    const content = Readable.from(checked(contentOf(files), hash, packagesChanged), { objectMode: false });
    // A failure reaches the reader through the last stream.
    return pipe(content, createGzip({ level: 1, chunkSize: MB }), () => {});
  };
  return { hash, bytes: diskBytesOf(files), chunks };
}

export function packagesChanged(): HibanaError {
  return new HibanaError("INPUT_CHANGED", "A package's files changed while the program ran. Run the program again.");
}

/** Fills a new folder with read-only files, and gives their paths. It leaves nothing if the archive is not the one asked for. */
export async function unpack(chunks: AsyncIterable<Uint8Array>, info: ArchiveInfo, folder: string): Promise<string[]> {
  const content = pipe(Readable.from(chunks, { objectMode: false }), createGunzip({ chunkSize: MB }), () => {});
  const reader = new ChunkReader(checked(content, info.hash, damaged));
  try {
    const listing = parseListing(await reader.line(), info);
    mkdirSync(folder, { recursive: true });
    for (const [path, bytes, isExecutable] of listing) {
      const file = pathInside(folder, path);
      mkdirSync(dirname(file), { recursive: true });
      const descriptor = openSync(file, "wx", isExecutable ? 0o555 : 0o444);
      try {
        for await (const chunk of reader.take(bytes)) writeFileSync(descriptor, chunk);
      } finally {
        closeSync(descriptor);
      }
    }
    await reader.expectEnd();
    return listing.map(([path]) => path);
  } catch (error) {
    content.destroy();
    rmSync(folder, { recursive: true, force: true });
    const isMalformed =
      error instanceof SyntaxError || /^(Z_|EEXIST|ENOTDIR)/.test(String((error as NodeJS.ErrnoException).code));
    throw isMalformed ? damaged() : error;
  }
}

export function pathInside(folder: string, path: string): string {
  const names = path.split("/");
  if (names.some((name) => /^\.{0,2}$|\0/.test(name))) throw damaged();
  return join(folder, ...names);
}

function damaged(): HibanaError {
  return new HibanaError("CORRUPT", "A stored archive of packages is not the one that was packed.");
}

function parseListing(line: string, { bytes }: ArchiveInfo): Listing {
  const listing: unknown = JSON.parse(line);
  const isFile = (file: unknown): boolean =>
    Array.isArray(file) && typeof file[0] === "string" && Number.isInteger(file[1]) && file[1] >= 0;
  if (!Array.isArray(listing) || !listing.every(isFile)) throw damaged();
  if (diskBytesOf(listing.map((file) => ({ bytes: file[1] }))) !== bytes) throw damaged();
  return listing;
}

async function* contentOf(files: readonly PackageFile[]): AsyncGenerator<Buffer> {
  const listing: Listing = files.map(({ path, bytes, isExecutable }) => [path, bytes, isExecutable]);
  yield Buffer.from(`${JSON.stringify(listing)}\n`);
  for (const { source, bytes } of files) {
    // Most files are small, and a stream costs many times as much as reading one.
    const chunks = bytes < MB ? [readFileSync(source)] : createReadStream(source, { highWaterMark: MB });
    let bytesRead = 0;
    for await (const chunk of chunks) {
      bytesRead += chunk.length;
      yield chunk;
    }
    if (bytesRead !== bytes) throw packagesChanged();
  }
}

async function* checked(chunks: AsyncIterable<Buffer>, hash: string, failure: () => Error): AsyncGenerator<Buffer> {
  const digest = createHash("sha256");
  for await (const chunk of chunks) {
    digest.update(chunk);
    yield chunk;
  }
  if (digest.digest("hex") !== hash) throw failure();
}

class ChunkReader {
  readonly #chunks: AsyncIterator<Buffer>;
  #unread: Buffer = Buffer.alloc(0);

  constructor(chunks: AsyncIterator<Buffer>) {
    this.#chunks = chunks;
  }

  async line(): Promise<string> {
    const parts: Buffer[] = [];
    for (let length = 0; length < MAX_LISTING_BYTES; length += parts[parts.length - 1].length) {
      await this.#fill();
      parts.push(this.#cut(this.#unread.indexOf(NEWLINE) + 1 || this.#unread.length));
      if (parts[parts.length - 1].at(-1) === NEWLINE) return Buffer.concat(parts).toString();
    }
    throw damaged();
  }

  async *take(bytes: number): AsyncGenerator<Buffer> {
    for (let left = bytes; left > 0; ) {
      await this.#fill();
      const chunk = this.#cut(left);
      left -= chunk.length;
      yield chunk;
    }
  }

  async expectEnd(): Promise<void> {
    if (this.#unread.length > 0 || !(await this.#chunks.next()).done) throw damaged();
  }

  async #fill(): Promise<void> {
    if (this.#unread.length > 0) return;
    const { value, done } = await this.#chunks.next();
    if (done) throw damaged();
    this.#unread = value;
  }

  #cut(mostBytes: number): Buffer {
    const chunk = this.#unread.subarray(0, mostBytes);
    this.#unread = this.#unread.subarray(chunk.length);
    return chunk;
  }
}
