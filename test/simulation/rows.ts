import { avalanche, bucketOfHash } from "../../src/core/key-hash.ts";
import type { ShuffleSink } from "../../src/plan/sink.ts";

/** Says which version of a map output, or of a persisted block, a row passed through. */
export interface Seal {
  readonly node: number;
  readonly kind: "shuffle" | "block";
  readonly place: number;
  readonly version: number;
}

export interface Row {
  readonly id: number;
  /** A 32-bit hash. */
  readonly key: number;
  readonly seals: readonly Seal[];
}

export const ROW_BYTES = 4;

/** Rows travel as their positions in one list, so that byte ranges of an object mean what they do in the engine. */
export class RowCodec {
  readonly #rows: Row[] = [];

  encode(rows: readonly Row[]) {
    return new Uint8Array(Uint32Array.from(rows, (row) => this.#rows.push(row) - 1).buffer);
  }

  decode(bytes: Uint8Array) {
    const positions = new Uint32Array(bytes.buffer, bytes.byteOffset, bytes.length / ROW_BYTES);
    return Array.from(positions, (position) => this.#rows[position]);
  }
}

export function sealed(rows: readonly Row[], seal: Seal): Row[] {
  return rows.map(({ id, key, seals }) => ({ id, key, seals: [...seals, seal] }));
}

export function checksumOf(buckets: readonly (readonly Row[])[]) {
  let sum = 0;
  for (const rows of buckets) {
    sum = avalanche(sum + 1);
    for (const { id, key, seals } of rows) {
      sum = avalanche(avalanche(sum + id) ^ key);
      for (const { version } of seals) sum = avalanche(sum ^ version);
    }
  }
  return sum;
}

/** Deals one map task's rows as a worker does. */
export function bucketsOf(rows: readonly Row[], sink: ShuffleSink, map: number): Row[][] {
  const { count, bucketOf } = bucketingOf(sink, map, rows.length);
  const buckets = Array.from({ length: count }, (): Row[] => []);
  for (const [index, row] of rows.entries()) buckets[bucketOf(row.key, index)].push(row);
  return buckets;
}

function bucketingOf({ routing, merge }: ShuffleSink, map: number, rows: number) {
  if (routing.by === "growingHash") {
    let count = routing.minBuckets;
    while (count < routing.maxBuckets && rows > count * routing.bucketBytes) count *= 2;
    return { count, bucketOf: (key: number) => bucketOfHash(key, count) };
  }
  const { partitions } = routing;
  const { level, ranges, width } = merge ?? { level: "second", ranges: 1, width: partitions };
  if (routing.by === "turns") {
    const count = level === "first" ? ranges : Math.min(width, partitions - (map % ranges) * width);
    return { count, bucketOf: (_: number, index: number) => (map + index) % count };
  }
  return level === "first"
    ? { count: ranges, bucketOf: (key: number) => Math.floor(bucketOfHash(key, partitions) / width) }
    : { count: width, bucketOf: (key: number) => bucketOfHash(key, partitions) % width };
}
