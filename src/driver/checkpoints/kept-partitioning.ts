import { decodeValue, encodeValue } from "../../codec/value.ts";
import type { ClassRegistry } from "../../core/class-registry.ts";
import type { Decisions } from "../../plan/decisions.ts";
import type { LogicalNode } from "../../plan/logical-node.ts";
import {
  isOpen,
  type Partitioning,
  type RangePartitioning,
  samePartitioning,
  withBounds,
  withCount,
} from "../../plan/partitioning.ts";
import type { Manifest, ManifestPartitioning } from "./manifest.ts";

// A checkpoint keeps its RDD's partitioner, so that a join with it needs no new shuffle.

export function describePartitioning(
  partitioning: Partitioning | undefined,
  classes: ClassRegistry,
): ManifestPartitioning | undefined {
  if (partitioning?.kind !== "range") return partitioning && { kind: partitioning.kind };
  const bounds = encodeValue(partitioning.bounds, classes).toString("base64");
  return { kind: "range", ascending: partitioning.ascending, bounds };
}

/** This gives nothing for a custom partitioner, whose code is not stored. */
export function partitioningIn({ partitioning, parts }: Manifest, classes: ClassRegistry): Partitioning | undefined {
  const numPartitions = parts.length;
  if (partitioning?.kind === "hash") return { kind: "hash", numPartitions, automatic: false };
  if (partitioning?.kind !== "range") return undefined;
  const bounds = decodeValue(Buffer.from(partitioning.bounds, "base64"), classes) as unknown[];
  return { kind: "range", numPartitions, ascending: partitioning.ascending, bounds, asked: partitioning.bounds };
}

/**
 * Whether an earlier run's checkpoint can stand for the node. Other RDDs may count on being partitioned like it,
 * so what this run has left open is fixed as the earlier run had it, and what it has fixed must agree.
 */
export function adoptPartitioning(
  node: LogicalNode,
  manifest: Manifest,
  decisions: Decisions,
  classes: ClassRegistry,
): boolean {
  const count = manifest.parts.length;
  if ((decisions.partitionCounts.get(node) ?? count) !== count) return false;
  if (manifest.partitioning) decisions.keepPartitioning(node);
  else decisions.dropPartitioning(node);
  const own = decisions.partitioningOf(node);
  if (!own) return true;
  if (own.kind !== manifest.partitioning?.kind) return false;
  const stored = partitioningIn(manifest, classes);
  if (!stored || own.kind === "custom") return true;
  if (!isOpen(own)) return samePartitioning(own, stored);
  const { bounds = [] } = stored as RangePartitioning;
  decisions.partitionings.set(own, own.kind === "hash" ? withCount(own, count) : withBounds(own, bounds));
  return true;
}
