import { decodeValue, encodeValue } from "../../codec/value.ts";
import type { ClassRegistry } from "../../core/class-registry.ts";
import { type Partitioning, relyOnPartitioning, samePartitioning } from "../../plan/partitioning.ts";
import type { PlanNode } from "../../plan/plan-node.ts";
import type { Manifest, ManifestPartitioning } from "./manifest.ts";

// How a checkpoint keeps its RDD's partitioner.

export function describePartitioning(node: PlanNode, classes: ClassRegistry): ManifestPartitioning | undefined {
  const partitioning = relyOnPartitioning(node);
  if (partitioning?.kind !== "range") return partitioning && { kind: partitioning.kind };
  const bounds = encodeValue(partitioning.bounds, classes).toString("base64");
  return { kind: "range", ascending: partitioning.ascending, bounds };
}

/** What must not be measured while `adoptPartitioning` runs. */
export function measuredPartOf(node: PlanNode): object {
  const { partitioning } = node;
  return (partitioning?.kind === "provisional" ? partitioning.partitioning : partitioning) ?? {};
}

/** Nothing for a custom partitioner, whose code is not stored. */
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
export function adoptPartitioning(node: PlanNode, manifest: Manifest, classes: ClassRegistry): boolean {
  const { partitioning, size } = node;
  if (size && size.partitions !== manifest.parts.length) return false;
  const wasBroadcast = partitioning?.kind === "provisional" && !manifest.partitioning;
  if (wasBroadcast && partitioning.state === "open") partitioning.state = "withdrawn";
  const own = relyOnPartitioning(node);
  if (!own) return true;
  if (own.kind !== manifest.partitioning?.kind) return false;
  const stored = partitioningIn(manifest, classes);
  if (!stored) return true;
  if (!own.basis) return samePartitioning(own, stored);
  own.numPartitions = stored.numPartitions;
  if (own.kind === "range" && stored.kind === "range") own.bounds = stored.bounds;
  own.basis = undefined;
  return true;
}
