/** What one map task wrote: its buckets laid end to end, in one object or in the reply itself. */
export interface MapOutput {
  /** A URL, or the bytes themselves when they are few. */
  readonly data: string | Uint8Array;
  /** Bucket `b` spans `offsets[b]` to `offsets[b + 1]`. */
  readonly offsets: Float64Array;
  readonly records: number;
  /** The size before compression, from which partition counts are chosen. */
  readonly rawBytes: number;
  /** The checksum is equal when two attempts wrote the same records in the same order. */
  readonly checksum: number;
}

/** A range of one map output that a reduce task must read. Never empty. */
export interface ShuffleBlock {
  /** The map task that wrote the block, which runs again if the block is missing. */
  readonly map: number;
  /** A URL, or exactly the block's bytes. */
  readonly data: string | Uint8Array;
  readonly start: number;
  readonly end: number;
  /** The map task's buckets were coarser than the partitions: keep only this partition's keys. */
  readonly needsFilter: boolean;
}
