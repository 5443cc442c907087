import type { Kernel, Rereading, Step } from "../plan/operation.ts";
import { relyOnPartitioning, samePartitioning } from "../plan/partitioning.ts";
import { type Origin, type PlanNode, planNode } from "../plan/plan-node.ts";

type WithoutKind<T> = T extends unknown ? Omit<T, "kind"> : never;

/** Where a node stands in its operator. */
export interface Placing {
  readonly origin: Origin;
  readonly internal?: boolean;
}

export const inside = ({ origin }: Placing): Placing => ({ origin, internal: true });

const KEY_KEEPING_STEPS: ReadonlySet<Step["type"]> = new Set(["filter", "mapValues", "flatMapValues"]);

export function step(placing: Placing, input: PlanNode, description: WithoutKind<Step>): PlanNode {
  const partitioning = KEY_KEEPING_STEPS.has(description.type) ? input.partitioning : undefined;
  return planNode({ ...placing, operation: { kind: "step", ...description }, inputs: [input], partitioning });
}

export function kernel(
  placing: Placing,
  inputs: readonly PlanNode[],
  description: WithoutKind<Kernel>,
  partitioning?: PlanNode["partitioning"],
): PlanNode {
  return planNode({ ...placing, operation: { kind: "kernel", ...description }, inputs, partitioning });
}

/** Inputs that are all partitioned alike are merged partition by partition, and keep their partitioner. */
export function union(placing: Placing, inputs: readonly PlanNode[]): PlanNode {
  const partitionings = inputs.every((input) => input.partitioning) ? inputs.map(relyOnPartitioning) : [];
  const aligned = partitionings.length > 0 && partitionings.every((each) => samePartitioning(each, partitionings[0]));
  const operation = { kind: "concat", type: aligned ? "aligned" : "union" } as const;
  return planNode({ ...placing, operation, inputs, partitioning: aligned ? partitionings[0] : undefined });
}

export function coalesce(placing: Placing, input: PlanNode, atMost: number): PlanNode {
  return planNode({ ...placing, operation: { kind: "concat", type: "coalesce", atMost }, inputs: [input] });
}

export function zipWithIndex(placing: Placing, input: PlanNode): PlanNode {
  return kernel(placing, [readableTwice(placing, input, "sameRecords")], { type: "zipWithIndex" });
}

/** For an operator that reads its input more than once. Preparation decides whether the first reading is stored. */
export function readableTwice(placing: Placing, input: PlanNode, rereading: Rereading): PlanNode {
  return planNode({ ...inside(placing), operation: { kind: "concat", type: "aligned", rereading }, inputs: [input] });
}
