import type { MergeLayout, Routing } from "./operation.ts";
import type { SaveSpec } from "./save.ts";
import type { ShippedValue } from "./shipped-value.ts";

/** What a stage's tasks do with their records. */
export type Sink = ShuffleSink | CopySink | ResultSink;

export interface ShuffleSink {
  readonly type: "shuffle";
  readonly shuffleId: number;
  readonly routing: Routing;
  readonly merge?: MergeLayout;
  readonly maps: number;
}

/** Sees that each partition has a copy in the object store, and returns nothing. */
export interface CopySink {
  readonly type: "copy";
}

/** Returns a list to the driver: records, or a summary of them. */
export type ResultSink =
  | { readonly type: "collect"; readonly maxBytes: number; readonly limit?: number }
  | { readonly type: "lookup"; readonly maxBytes: number; readonly key: Uint8Array }
  | { readonly type: "count" | "sum" | "stats" | "sketchSchema" }
  | { readonly type: "fold"; readonly merge: ShippedValue; readonly zero?: ShippedValue }
  | { readonly type: "histogram"; readonly edges: readonly number[] }
  | { readonly type: "countDistinct"; readonly precision: number }
  | { readonly type: "smallest"; readonly count: number; readonly keyFn?: ShippedValue; readonly reversed: boolean }
  | { readonly type: "drawSample"; readonly count: number; readonly seed: number; readonly keysOnly: boolean }
  | { readonly type: "save"; readonly spec: SaveSpec };
