import type { Engine } from "../../driver/engine.ts";
import { forecastSizes, mayBroadcast, mayStayInPlace, type SizeOf } from "../../driver/forecast.ts";
import { broadcast, isWorthBroadcasting, positionOf, sideToBroadcast, unmoved } from "../../operators/join-strategy.ts";
import { repartition } from "../../operators/keyed.ts";
import { inside } from "../../operators/narrow.ts";
import { isMove } from "../../operators/placement.ts";
import { lineageOf } from "../../plan/lineage.ts";
import type { PlanNode } from "../../plan/plan-node.ts";

type NodePartitioning = NonNullable<PlanNode["partitioning"]>;

/** A copy of the plan in which the joins whose sizes are known beforehand have chosen as preparation will. */
export async function expectedPlan(engine: Engine, original: PlanNode): Promise<{ root: PlanNode; sizeOf: SizeOf }> {
  const root = copyOfUnprepared(original);
  const sizeOf = await forecastSizes(engine, root, settle);
  // Sizing is what settles the nodes.
  sizeOf(root);
  return { root, sizeOf };
}

function settle(node: PlanNode, sizeOf: SizeOf): void {
  if (isMove(node) && node.operation.kind === "concat" && !mayStayInPlace(node)) node.operation = { kind: "exchange" };
  const side = mayBroadcast(node) ? sideToBroadcast(node, sizeOf) : undefined;
  if (!side) return;
  const [small, large] = [positionOf(side), 1 - positionOf(side)].map((position) => unmoved(node.inputs[position]));
  const { estimatedBytes, mayBeLarger, partitions } = sizeOf(small);
  if (mayBeLarger || !isWorthBroadcasting(estimatedBytes, sizeOf(large))) return;
  broadcast(node, side, repartition(inside(node), small, 1), partitions);
}

/** Prepared nodes and shuffles stay themselves, since their blocks and map outputs are found by identity. */
function copyOfUnprepared(root: PlanNode): PlanNode {
  const isFixed = ({ size, operation }: PlanNode): boolean => size !== undefined || operation.kind === "shuffle";
  const unprepared = lineageOf(root, (node) => (isFixed(node) ? [] : node.inputs)).filter((node) => !isFixed(node));
  const nodes = new Map(unprepared.map((node) => [node, { ...node }]));
  const copyOf = (node: PlanNode): PlanNode => nodes.get(node) ?? node;
  const partitionings = new Map<NodePartitioning, NodePartitioning>();
  for (const copy of nodes.values()) {
    const { inputs, partitioning } = copy;
    copy.inputs = inputs.map(copyOf);
    if (!partitioning) continue;
    copy.partitioning = partitionings.get(partitioning) ?? copyOfPartitioning(partitioning, copyOf);
    partitionings.set(partitioning, copy.partitioning);
  }
  return copyOf(root);
}

function copyOfPartitioning(partitioning: NodePartitioning, copyOf: (node: PlanNode) => PlanNode): NodePartitioning {
  if (partitioning.kind === "provisional") return { ...partitioning };
  return partitioning.basis ? { ...partitioning, basis: partitioning.basis.map(copyOf) } : partitioning;
}
