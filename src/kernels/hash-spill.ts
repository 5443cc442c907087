import type { Batch, Batches } from "../core/batches.ts";
import { hashKey } from "../core/key-hash.ts";
import { BucketWriter } from "./bucket-writer.ts";
import type { KernelContext } from "./kernel-context.ts";
import { asPair } from "./pair-check.ts";

const BITS_PER_LEVEL = 5;
const PARTS = 1 << BITS_PER_LEVEL;

/** One part of a `HashSpill`: the same keys from every side. */
export interface SpilledPart {
  /** Encoded, for each side. */
  readonly bytes: readonly number[];
  /** False when no deeper level can part its keys. */
  readonly hasSeveralHashes: boolean;
  read(side: number): Batches;
}

/**
 * The pairs of one or more inputs (its sides), split on disk by their keys' hashes, in order within each side.
 * Each level goes by the next five bits, from the lowest up, so after seven levels a part has a single hash.
 */
export class HashSpill {
  readonly #sides: number;
  readonly #shift: number;
  readonly #writer: BucketWriter;
  readonly #bitsInAll = new Int32Array(PARTS).fill(-1);
  readonly #bitsInAny = new Int32Array(PARTS);

  constructor(sides: number, level: number, context: KernelContext) {
    this.#sides = sides;
    this.#shift = level * BITS_PER_LEVEL;
    this.#writer = new BucketWriter({ buckets: sides * PARTS }, context);
  }

  async write(side: number, batch: Batch, start: number = 0): Promise<void> {
    await this.#writer.write(batch, (record) => side * PARTS + this.#partOf(record), start);
  }

  /** Ends the writing. Empty parts are left out. */
  async parts(): Promise<SpilledPart[]> {
    await this.#writer.moveToDisk();
    const { blocks } = this.#writer;
    const parts = Array.from({ length: PARTS }, (_, part) => ({
      bytes: Array.from({ length: this.#sides }, (_, side) => blocks.bytesByBucket[side * PARTS + part]),
      hasSeveralHashes: this.#bitsInAll[part] !== this.#bitsInAny[part],
      read: (side: number) => blocks.records(side * PARTS + part),
    }));
    return parts.filter((part) => part.bytes.some((bytes) => bytes > 0));
  }

  dispose(): Promise<void> {
    return this.#writer.dispose();
  }

  #partOf(record: unknown): number {
    const hash = hashKey(asPair(record)[0]);
    const part = (hash >>> this.#shift) & (PARTS - 1);
    this.#bitsInAll[part] &= hash;
    this.#bitsInAny[part] |= hash;
    return part;
  }
}
