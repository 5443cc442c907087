import { keysEqual } from "../core/key-equality.ts";
import type { PlanNode } from "./plan-node.ts";
import type { ShippedValue } from "./shipped-value.ts";

/** Where keys live. One that depends on data starts open, and is fixed once, by measuring its `basis`. */
export type Partitioning = HashPartitioning | RangePartitioning | CustomPartitioning;

export interface HashPartitioning {
  readonly kind: "hash";
  numPartitions?: number;
  /** The engine chose the count, not the user. */
  readonly automatic: boolean;
  /** An earlier choice of the engine's, whose count this one takes unless its own data needs more. */
  readonly follows?: HashPartitioning;
  /** While open, the moves whose size decides the count. */
  basis?: PlanNode[];
}

export interface RangePartitioning {
  readonly kind: "range";
  numPartitions?: number;
  readonly ascending: boolean;
  /** The engine chose the count, not the user. */
  readonly automatic?: boolean;
  /** The user's arguments, as part of the RDD's identity. */
  readonly asked: unknown;
  /** A sort's ranges, whose bounds this one takes unless other data would crowd them. */
  readonly follows?: RangePartitioning;
  bounds?: readonly unknown[];
  /** While open, the moves that it is for. The keys of those that are exchanges are sampled. */
  basis?: PlanNode[];
}

export interface CustomPartitioning {
  readonly kind: "custom";
  readonly numPartitions: number;
  readonly partitioner: object;
  readonly shipped: ShippedValue;
  basis?: undefined;
}

/** A join's partitioning, which holds only if the join shuffles. Once someone relies on it, the join must. */
export interface ProvisionalPartitioning {
  readonly kind: "provisional";
  readonly partitioning: Partitioning;
  state: "open" | "promised" | "withdrawn";
}

/** The node's partitioning, which from now on is sure to hold. */
export function relyOnPartitioning(node: PlanNode): Partitioning | undefined {
  const { partitioning } = node;
  if (partitioning?.kind !== "provisional") return partitioning;
  if (partitioning.state === "withdrawn") return undefined;
  partitioning.state = "promised";
  return partitioning.partitioning;
}

/** The node's partitioning as things stand, with no promise that it will hold. */
export function expectedPartitioning({ partitioning }: PlanNode): Partitioning | undefined {
  if (partitioning?.kind !== "provisional") return partitioning;
  return partitioning.state === "withdrawn" ? undefined : partitioning.partitioning;
}

export function isAutomaticHash(partitioning: Partitioning | undefined): partitioning is HashPartitioning {
  return partitioning?.kind === "hash" && partitioning.automatic;
}

export function isAutomatic(partitioning: Partitioning | undefined): boolean {
  return partitioning?.kind !== "custom" && partitioning?.automatic === true;
}

export function samePartitioning(a: Partitioning | undefined, b: Partitioning | undefined): boolean {
  if (!a || !b) return false;
  if (a === b) return true;
  if (a.basis || b.basis || a.numPartitions !== b.numPartitions) return false;
  if (a.kind === "range" && b.kind === "range") return a.ascending === b.ascending && keysEqual(a.bounds, b.bounds);
  if (a.kind === "custom" && b.kind === "custom") return a.shipped.hash === b.shipped.hash;
  return a.kind === "hash" && b.kind === "hash";
}
