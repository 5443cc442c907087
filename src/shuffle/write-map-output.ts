import { crc32 } from "node:zlib";
import { type Batch, type LazyBatches, recordsOf } from "../core/batches.ts";
import { PairColumns } from "../core/pair-columns.ts";
import { BucketWriter, type BucketWriterOptions } from "../kernels/bucket-writer.ts";
import type { KernelContext } from "../kernels/kernel-context.ts";
import type { MapOutput } from "../plan/shuffle-output.ts";
import type { ObjectStore } from "../storage/object-store.ts";
import { writeObject } from "../storage/write-object.ts";
import { type Bucketing, type BucketLayout, layoutOf } from "./bucketing.ts";

export type { Bucketing };

export interface MapOutputOptions {
  readonly bucketing: Bucketing;
  readonly url: string;
  /** An output of at most this size is returned, not stored. */
  readonly inlineBytes: number;
  readonly compress: boolean;
}

type Encoding = Pick<BucketWriterOptions, "compress" | "isByKey">;

/** Writes one object: the buckets end to end, each with its records in input order. */
export async function writeMapOutput(
  input: LazyBatches,
  options: MapOutputOptions,
  context: KernelContext & { readonly store: ObjectStore },
): Promise<MapOutput> {
  const encoding = { compress: options.compress, isByKey: options.bucketing.kind !== "roundRobin" };
  const buckets = new MapBuckets(layoutOf(options.bucketing), encoding, context);
  try {
    for await (const batch of input) await buckets.write(batch instanceof PairColumns ? batch : recordsOf(batch));
    const { blocks, records, rawBytes } = await buckets.finish();

    const offsets = new Float64Array(blocks.bytesByBucket.length + 1);
    for (const [bucket, bytes] of blocks.bytesByBucket.entries()) offsets[bucket + 1] = offsets[bucket] + bytes;
    const totalBytes = offsets[offsets.length - 1];
    const isInlined = totalBytes === 0 || totalBytes <= options.inlineBytes;
    const pieces = blocks.allInMemory();
    let checksum = crc32(offsets);
    async function* chunks(): AsyncGenerator<Uint8Array> {
      for await (const chunk of blocks.allBytes(context.memory.limitBytes / 8)) {
        checksum = crc32(chunk, checksum);
        yield chunk;
      }
    }

    let data: string | Uint8Array = options.url;
    if (isInlined) {
      data = await joinChunks(chunks(), totalBytes);
    } else if (pieces) {
      for (const piece of pieces) checksum = crc32(piece, checksum);
      await context.store.writePieces(options.url, pieces, context.signal);
    } else {
      await writeObject(context.store, options.url, chunks(), context.signal);
    }
    return { data, offsets, records, rawBytes, checksum };
  } finally {
    await buckets.dispose();
  }
}

async function joinChunks(chunks: AsyncIterable<Uint8Array>, totalBytes: number): Promise<Uint8Array> {
  const bytes = Buffer.alloc(totalBytes);
  let position = 0;
  for await (const chunk of chunks) {
    bytes.set(chunk, position);
    position += chunk.length;
  }
  return bytes;
}

/** A `BucketWriter` that deals its records again, into more buckets, when its layout says so. */
class MapBuckets {
  readonly #encoding: Encoding;
  readonly #context: KernelContext;
  #layout: BucketLayout;
  #writer: BucketWriter;

  constructor(layout: BucketLayout, encoding: Encoding, context: KernelContext) {
    this.#encoding = encoding;
    this.#context = context;
    this.#layout = layout;
    this.#writer = this.#newWriter();
  }

  async write(batch: Batch | PairColumns): Promise<void> {
    for (let next = 0; next < batch.length; ) {
      next = await this.#writer.write(batch, this.#layout.bucketOf, next);
      await this.#growIfDue();
    }
  }

  async finish(): Promise<BucketWriter> {
    do await this.#writer.flush();
    while (await this.#growIfDue());
    return this.#writer;
  }

  dispose(): Promise<void> {
    return this.#writer.dispose();
  }

  async #growIfDue(): Promise<boolean> {
    const old = this.#writer;
    if (!old.isPaused) return false;
    await old.flush();
    // The size is known, so layouts that it has already outgrown are passed over.
    while (this.#layout.growth !== undefined && old.rawBytes > this.#layout.growth.atRawBytes) {
      this.#layout = this.#layout.growth.layout;
    }
    this.#writer = this.#newWriter();
    try {
      for (let bucket = 0; bucket < old.buckets; bucket++) {
        for await (const batch of old.blocks.records(bucket)) await this.write(batch);
      }
    } finally {
      await old.dispose();
    }
    return true;
  }

  #newWriter(): BucketWriter {
    const { buckets, growth } = this.#layout;
    return new BucketWriter({ ...this.#encoding, buckets, pauseAtRawBytes: growth?.atRawBytes }, this.#context);
  }
}
