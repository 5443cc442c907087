import type { LogicalNode } from "../plan/logical-node.ts";
import type { Kernel, Rereading, Step } from "../plan/operation.ts";
import { type DeclaredPartitioning, samePartitioning } from "../plan/partitioning.ts";
import type { PlanBuilder } from "./plan-builder.ts";

type WithoutKind<T> = T extends unknown ? Omit<T, "kind"> : never;

const KEY_KEEPING_STEPS: ReadonlySet<Step["type"]> = new Set(["filter", "mapValues", "flatMapValues"]);

export function step(builder: PlanBuilder, input: LogicalNode, description: WithoutKind<Step>): LogicalNode {
  const keepsKeys = KEY_KEEPING_STEPS.has(description.type);
  const partitioning = keepsKeys ? builder.decisions.declaredPartitioning(input) : undefined;
  return builder.node({ operation: { kind: "step", ...description }, inputs: [input], partitioning });
}

export function kernel(
  builder: PlanBuilder,
  inputs: readonly LogicalNode[],
  description: WithoutKind<Kernel>,
  partitioning?: DeclaredPartitioning,
): LogicalNode {
  return builder.node({ operation: { kind: "kernel", ...description }, inputs, partitioning });
}

/** A kernel that leaves each key in its partition, and so keeps its input's partitioner. */
export function keyKeepingKernel(
  builder: PlanBuilder,
  input: LogicalNode,
  description: WithoutKind<Kernel>,
): LogicalNode {
  return kernel(builder, [input], description, builder.decisions.declaredPartitioning(input));
}

/** Inputs that are all partitioned alike are merged partition by partition, and keep their partitioner. */
export function union(builder: PlanBuilder, inputs: readonly LogicalNode[]): LogicalNode {
  const { decisions } = builder;
  const partitionings = inputs.map((input) => decisions.partitioningOf(input));
  const aligned = inputs.length > 0 && partitionings.every((each) => samePartitioning(each, partitionings[0]));
  if (!aligned) return builder.node({ operation: { kind: "concat", type: "union" }, inputs });
  for (const input of inputs) decisions.keepPartitioning(input);
  return builder.node({ operation: { kind: "concat", type: "aligned" }, inputs, partitioning: partitionings[0] });
}

export function coalesce(builder: PlanBuilder, input: LogicalNode, atMost: number): LogicalNode {
  return builder.node({ operation: { kind: "concat", type: "coalesce", atMost }, inputs: [input] });
}

export function zipWithIndex(builder: PlanBuilder, input: LogicalNode): LogicalNode {
  return kernel(builder, [readableTwice(builder, input, "sameCount")], { type: "zipWithIndex" });
}

/** Marks an input that an operator reads more than once. The planner decides whether the first reading is stored. */
export function readableTwice(builder: PlanBuilder, input: LogicalNode, rereading: Rereading): LogicalNode {
  return builder.inner.node({ operation: { kind: "concat", type: "aligned", rereading }, inputs: [input] });
}
