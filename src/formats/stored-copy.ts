import { crc32 } from "node:zlib";
import { compressBlock, decodeBlock } from "../codec/block.ts";
import { readBlocks } from "../codec/block-stream.ts";
import type { Batch } from "../core/batches.ts";
import type { ClassRegistry } from "../core/class-registry.ts";
import { HibanaError } from "../core/errors.ts";
import type { StoredCopy } from "../plan/persistence.ts";
import type { ObjectStore, ObjectWriter } from "../storage/object-store.ts";
import { isS3Url } from "../storage/urls.ts";

/** Writes a partition to the object store, as a replica or as a part of a checkpoint. */
export class CopyWriter {
  readonly #url: string;
  readonly #writer: ObjectWriter;
  #bytes = 0;
  #checksum = 0;
  #ended = false;

  constructor(store: ObjectStore, url: string) {
    this.#url = url;
    this.#writer = store.openWriter(url);
  }

  async add(block: Buffer): Promise<void> {
    const stored = isS3Url(this.#url) ? compressBlock(block) : block;
    this.#bytes += stored.length;
    this.#checksum = crc32(stored, this.#checksum);
    await this.#writer.write(stored);
  }

  async finish(): Promise<StoredCopy> {
    await this.#writer.finish();
    this.#ended = true;
    return { url: this.#url, bytes: this.#bytes, checksum: this.#checksum };
  }

  async abandon(): Promise<void> {
    if (!this.#ended) await this.#writer.abort();
  }
}

/** Each block is checked as it is read, and the whole at the end: a copy cut between two blocks is `CORRUPT` too. */
export async function* readCopy(
  copy: StoredCopy,
  context: { readonly store: ObjectStore; readonly classes: ClassRegistry; readonly signal: AbortSignal },
): AsyncGenerator<Batch> {
  let [bytes, checksum] = [0, 0];
  async function* storedBlocks(): AsyncGenerator<Uint8Array> {
    if (copy.bytes > 0) yield* readBlocks(context.store.stream(copy.url, { signal: context.signal }));
  }
  const blocks = storedBlocks();
  // A program may drop an iterator half way, and then nothing else would close the file.
  const close = (): unknown => blocks.return(undefined).catch(() => {});
  context.signal.addEventListener("abort", close);
  try {
    for await (const block of blocks) {
      bytes += block.length;
      checksum = crc32(block, checksum);
      yield decodeBlock(block, context.classes);
    }
  } finally {
    context.signal.removeEventListener("abort", close);
  }
  context.signal.throwIfAborted();
  if (bytes !== copy.bytes || checksum !== copy.checksum) {
    throw new HibanaError("CORRUPT", `It holds other bytes than were written: ${bytes} in place of ${copy.bytes}.`);
  }
}
