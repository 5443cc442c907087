import type { Batches } from "../core/batches.ts";
import { hashKey } from "../core/key-hash.ts";
import type { PairColumns } from "../core/pair-columns.ts";
import { BucketWriter } from "./bucket-writer.ts";
import type { KernelContext } from "./kernel-context.ts";

const PARTS = 32;

export const ALL_BITS = -1;

/** One part of a `HashSpill`: the same keys from every side. */
export interface SpilledPart {
  /** These are the encoded sizes of the sides. */
  readonly bytes: readonly number[];
  /** The bits in which its keys' hashes differ. With none, it cannot be split again. */
  readonly varyingBits: number;
  read(side: number): Batches;
}

/**
 * The pairs of one or more inputs (its sides), split on disk by their keys' hashes, in order within each side.
 * It goes by five bits from the lowest that varies, so a part that has been split seven times has a single hash.
 */
export class HashSpill {
  readonly #sides: number;
  readonly #shift: number;
  readonly #writer: BucketWriter;
  readonly #bitsInAll = new Int32Array(PARTS).fill(ALL_BITS);
  readonly #bitsInAny = new Int32Array(PARTS);

  constructor(sides: number, varyingBits: number, context: KernelContext) {
    this.#sides = sides;
    this.#shift = 31 - Math.clz32(varyingBits & -varyingBits);
    this.#writer = new BucketWriter({ buckets: sides * PARTS, isByKey: true, isSpill: true }, context);
  }

  async write(side: number, pairs: PairColumns, start: number = 0): Promise<void> {
    await this.#writer.write(pairs, (key) => side * PARTS + this.#partOf(key), start);
  }

  /** Ends the writing. Empty parts are left out. */
  async parts(): Promise<SpilledPart[]> {
    await this.#writer.moveToDisk();
    const { blocks } = this.#writer;
    const parts = Array.from({ length: PARTS }, (_, part) => ({
      bytes: Array.from({ length: this.#sides }, (_, side) => blocks.bytesByBucket[side * PARTS + part]),
      varyingBits: this.#bitsInAll[part] ^ this.#bitsInAny[part],
      read: (side: number) => blocks.records(side * PARTS + part),
    }));
    return parts.filter((part) => part.bytes.some((bytes) => bytes > 0));
  }

  dispose(): Promise<void> {
    return this.#writer.dispose();
  }

  #partOf(key: unknown): number {
    const hash = hashKey(key);
    const part = (hash >>> this.#shift) & (PARTS - 1);
    this.#bitsInAll[part] &= hash;
    this.#bitsInAny[part] |= hash;
    return part;
  }
}
