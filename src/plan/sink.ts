import { HibanaError } from "../core/errors.ts";
import type { Ranked } from "../core/ranking.ts";
import { MB } from "../core/units.ts";
import type { FieldNeeds } from "./field-needs.ts";
import type { MergeLayout, Routing } from "./operation.ts";
import type { SaveSpec, SaveTarget } from "./save.ts";
import type { ShippedValue } from "./shipped-value.ts";

/** What a stage's tasks do with their records. */
export type Sink = ShuffleSink | CopySink | ResultSink;

export interface ShuffleSink {
  readonly type: "shuffle";
  readonly shuffleId: number;
  readonly routing: Routing;
  readonly merge?: MergeLayout;
  readonly maps: number;
  readonly fields?: FieldNeeds;
}

/** Sees that each partition has a copy in the object store, and returns nothing. */
export interface CopySink {
  readonly type: "copy";
}

/** Returns a list to the driver: records, or a summary of them. */
export type ResultSink =
  | { readonly type: "collect"; readonly maxBytes: number; readonly limit?: number }
  | { readonly type: "lookup"; readonly maxBytes: number; readonly key: Uint8Array }
  /** Writes the records to an object, for the driver to stream. */
  | { readonly type: "spool" }
  | { readonly type: "count" }
  | { readonly type: "sum" | "stats" | "quantiles" }
  | { readonly type: "fold"; readonly merge: ShippedValue; readonly zero?: ShippedValue }
  | { readonly type: "histogram"; readonly edges: readonly number[] }
  | { readonly type: "countDistinct"; readonly precision: number }
  | { readonly type: "smallest"; readonly count: number; readonly keyFn?: ShippedValue; readonly reversed: boolean }
  | {
      readonly type: "drawSample";
      readonly count: number;
      readonly seed: number;
      readonly keysOnly: boolean;
      readonly fields?: FieldNeeds;
    }
  /** This sink's records describe files that join the small outputs of a save's tasks. */
  | { readonly type: "gatherParts"; readonly spec: SaveSpec }
  /** This sink's records describe the drafts of a save that need other columns. */
  | { readonly type: "rewriteDrafts"; readonly spec: SaveSpec }
  /** Its records are `[name, bytes]` pairs. */
  | { readonly type: "saveNamedFiles"; readonly target: SaveTarget }
  | { readonly type: "save"; readonly spec: SaveSpec };

/** What a `drawSample` task returns. */
export interface DrawnSample {
  /** Each record drew a random number, and these drew the lowest: `[draw, record]`. */
  readonly drawn: readonly Ranked[];
  readonly records: number;
  /** A guess at the size of all the records. */
  readonly bytes: number;
}

export function resultTooLarge(maxBytes: number): HibanaError {
  return new HibanaError(
    "TOO_LARGE",
    `The result would take more than ${Math.round(maxBytes / MB)} MB of the driver's memory. ` +
      "Stream it with toLocalIterator(), save it with saveAsJsonFile() or the like, or raise maxResultMb.",
  );
}
