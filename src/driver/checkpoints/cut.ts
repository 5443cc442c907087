import type { StoredCopy } from "../../plan/persistence.ts";
import { type PlanNode, partitionCount } from "../../plan/plan-node.ts";
import type { OutputTable } from "../../scheduler/output-table.ts";

/** The parts that tasks have written for a prepared node, once there is one for every partition. */
export function writtenParts(node: PlanNode, table: OutputTable): StoredCopy[] | undefined {
  const { outputs } = table.blocksOf(node);
  if (!node.partsFolder || outputs.size < partitionCount(node)) return undefined;
  const blocks = Array.from({ length: partitionCount(node) }, (_, partition) => outputs.get(partition));
  const parts = blocks.flatMap((block) => (block?.copy && block.folder === node.partsFolder ? [block.copy] : []));
  return parts.length === blocks.length ? parts : undefined;
}

/** Makes the node a source of these parts. Afterwards nothing of it leads to the nodes that were behind it. */
export function cutLineage(node: PlanNode, parts: readonly StoredCopy[], table: OutputTable): void {
  const { operation, partitioning, size } = node;
  if (operation.kind !== "source" || operation.type !== "checkpoint") {
    node.operation = { kind: "source", type: "checkpoint" };
  }
  // A broadcast join never measured its shuffles, so its partitioning still names them, and they the whole lineage.
  if (size && partitioning?.kind === "provisional" && partitioning.state === "withdrawn") {
    partitioning.partitioning.basis = undefined;
  }
  node.data = parts.map((copy) => ({ kind: "part", copy }));
  node.size = { partitions: parts.length, estimatedBytes: parts.reduce((sum, { bytes }) => sum + bytes, 0) };
  Object.assign(node, { inputs: [], dependencies: [], hasEffects: false, partsFolder: undefined });
  table.forgetLineage(node);
}
