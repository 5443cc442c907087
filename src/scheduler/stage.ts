import { effectsOf, isSafeToCopy } from "../plan/effects.ts";
import { narrowLineageOf } from "../plan/lineage.ts";
import { limitsOf, type Operation } from "../plan/operation.ts";
import type { PlanNode } from "../plan/plan-node.ts";
import type { Sink } from "../plan/sink.ts";

/** A node and a sink: all the narrow steps behind the node run in one task for each of its partitions. */
export interface Stage {
  readonly id: number;
  readonly node: PlanNode;
  readonly sink: Sink;
  /** For a map stage, the shuffle that it fills. */
  readonly shuffle?: PlanNode;
  readonly maxTasks: number;
  /** False when a second copy of a task might repeat effects that the user has not agreed to repeat. */
  readonly speculable: boolean;
  /** The user agreed to that, so calls that show only at run time change nothing. */
  readonly speculationAsked: boolean;
}

let nextStageId = 0;

export function stageOf(node: PlanNode, sink: Sink, shuffle?: PlanNode): Stage {
  const operations = narrowLineageOf(node).map(({ operation }) => operation);
  const limits = operations.flatMap((operation) => limitsOf(operation) ?? []);
  const unasked = operations.filter((operation) => !asksForCopies(operation));
  return {
    id: nextStageId++,
    node,
    sink,
    shuffle,
    maxTasks: limits.reduce((most, { maxTasks = most }) => Math.min(most, maxTasks), Number.POSITIVE_INFINITY),
    speculable: [...unasked, sink].map(effectsOf).every(isSafeToCopy),
    speculationAsked: unasked.length < operations.length,
  };
}

function asksForCopies(operation: Operation): boolean {
  return ("speculate" in operation ? operation.speculate : limitsOf(operation)?.speculate) === true;
}
