import { keysEqual } from "../core/key-equality.ts";
import type { ShippedValue } from "./shipped-value.ts";

/** Says which partition holds each key. A partitioning that depends on the data is open until the planner fixes it. */
export type Partitioning = HashPartitioning | RangePartitioning | CustomPartitioning;

export interface HashPartitioning {
  readonly kind: "hash";
  readonly numPartitions?: number;
  /** The engine chooses the count, not the user. */
  readonly automatic: boolean;
  /** An earlier partitioning that the engine chose. This one takes its count, unless its own data needs more. */
  readonly follows?: Partitioning;
  /** The operator chooses the count, once the shuffle has been measured. */
  readonly chooser?: CountChooser;
}

/** Lets an operator choose a shuffle's partition count. Its counts are powers of two. */
export interface CountChooser {
  /** Map tasks write at least this many buckets, so that each partition is likely to read only its own records. */
  readonly likelyCount: number;
  countFor(records: number, rawBytes: number): number;
}

export interface RangePartitioning {
  readonly kind: "range";
  readonly numPartitions?: number;
  readonly ascending: boolean;
  /** The engine chooses the count, not the user. */
  readonly automatic?: boolean;
  /** The user's arguments, which are a part of the RDD's identity. */
  readonly asked: unknown;
  /** A sort's partitioning. This one takes its bounds, unless other data would make those ranges too large. */
  readonly follows?: Partitioning;
  readonly bounds?: readonly unknown[];
}

export interface CustomPartitioning {
  readonly kind: "custom";
  readonly numPartitions: number;
  readonly partitioner: object;
  readonly shipped: ShippedValue;
}

/** A join's partitioning, which holds only if the join shuffles and does not broadcast. */
export interface TentativePartitioning {
  readonly kind: "tentative";
  readonly partitioning: Partitioning;
}

export type DeclaredPartitioning = Partitioning | TentativePartitioning;

export function isOpen(partitioning: Partitioning): boolean {
  return (partitioning.kind === "range" ? partitioning.bounds : partitioning.numPartitions) === undefined;
}

export function isAutomatic(partitioning: Partitioning | undefined): boolean {
  return partitioning?.kind !== "custom" && partitioning?.automatic === true;
}

export function isAutomaticHash(partitioning: Partitioning | undefined): partitioning is HashPartitioning {
  return partitioning?.kind === "hash" && partitioning.automatic;
}

/** The engine's first choice among the partitionings that follow one another. */
export function firstChoiceOf(partitioning: HashPartitioning | RangePartitioning): Partitioning {
  return partitioning.follows ?? partitioning;
}

export function withCount(open: HashPartitioning, numPartitions: number): HashPartitioning {
  return { ...open, numPartitions, follows: firstChoiceOf(open) };
}

export function withBounds(open: RangePartitioning, bounds: readonly unknown[]): RangePartitioning {
  return { ...open, bounds, numPartitions: bounds.length + 1, follows: firstChoiceOf(open) };
}

export function samePartitioning(a: Partitioning | undefined, b: Partitioning | undefined): boolean {
  if (!a || !b) return false;
  if (a === b) return true;
  if (isOpen(a) || isOpen(b) || a.numPartitions !== b.numPartitions) return false;
  if (a.kind === "range" && b.kind === "range") return a.ascending === b.ascending && keysEqual(a.bounds, b.bounds);
  if (a.kind === "custom" && b.kind === "custom") return a.shipped.hash === b.shipped.hash;
  return a.kind === "hash" && b.kind === "hash";
}
