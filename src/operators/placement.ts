import {
  expectedPartitioning,
  type HashPartitioning,
  isAutomaticHash,
  type Partitioning,
  relyOnPartitioning,
  samePartitioning,
} from "../plan/partitioning.ts";
import { type PlanNode, planNode } from "../plan/plan-node.ts";
import { inside, type Placing } from "./narrow.ts";

/** Inputs whose equal keys are in the same partition. One that was there already is the same node as before. */
export interface Placement {
  readonly partitioning: Partitioning;
  readonly placed: readonly PlanNode[];
}

type BeforeMoving = (input: PlanNode) => PlanNode;

export function exchange(placing: Placing, input: PlanNode, partitioning: Partitioning): PlanNode {
  return planNode({ ...placing, operation: { kind: "exchange" }, inputs: [input], partitioning });
}

/** Whether the node asks for its input to be moved, or may yet. */
export function isMove({ operation }: PlanNode): boolean {
  return operation.kind === "exchange" || (operation.kind === "concat" && operation.mayMove === true);
}

/** If so, the node is held to it from now on. */
export function isPartitionedBy(node: PlanNode, partitioning: Partitioning): boolean {
  return samePartitioning(expectedPartitioning(node), partitioning) && relyOnPartitioning(node) !== undefined;
}

/**
 * Brings equal keys of all the inputs to the same partition, moving only the inputs that are not there already.
 * With no partitioning asked for, it is that of the input with the most partitions, or else sized from the data.
 */
export function placeTogether(
  placing: Placing,
  inputs: readonly PlanNode[],
  asked: Partitioning | undefined,
  beforeMoving: BeforeMoving = (input) => input,
): Placement {
  const partitioning = asked ?? inheritedBy(inputs);
  if (!partitioning) return placeBySize(placing, inputs, beforeMoving);
  const placed = inputs.map((input) =>
    isPartitionedBy(input, partitioning) ? input : exchange(inside(placing), beforeMoving(input), partitioning),
  );
  return { partitioning, placed };
}

/** A hash count that the engine chose fits its own RDD's data, so it is taken over only if no other data joins it. */
function inheritedBy(inputs: readonly PlanNode[]): Partitioning | undefined {
  const expected = inputs.map(expectedPartitioning);
  const isSettled = ({ partitioning }: PlanNode): boolean =>
    partitioning?.kind !== "provisional" || partitioning.state !== "open";
  if (inputs.every(isSettled) && expected.every((each) => samePartitioning(each, expected[0]))) return expected[0];
  // A sort's count may not be known yet, and the choice must not depend on whether it is.
  const width = (each: Partitioning): number =>
    (each.kind !== "custom" && each.automatic ? 0 : each.numPartitions) ?? 0;
  const candidates = expected.flatMap((each) => (each && !isAutomaticHash(each) ? [each] : []));
  return candidates.sort((a, b) => width(b) - width(a))[0];
}

/** Leaves the count open. An input that the engine placed earlier stays where it is, if its count proves enough. */
function placeBySize(placing: Placing, inputs: readonly PlanNode[], beforeMoving: BeforeMoving): Placement {
  const origins = inputs.map((input) => {
    const own = expectedPartitioning(input);
    return isAutomaticHash(own) ? (own.follows ?? own) : undefined;
  });
  const follows = origins.find((origin) => origin !== undefined);
  const partitioning: HashPartitioning = { kind: "hash", automatic: true, follows };
  partitioning.basis = inputs.map((input, index) => {
    if (!follows || origins[index] !== follows) return exchange(inside(placing), beforeMoving(input), partitioning);
    const operation = { kind: "concat", type: "aligned", mayMove: true } as const;
    return planNode({ ...inside(placing), operation, inputs: [beforeMoving(input)], partitioning });
  });
  return { partitioning, placed: partitioning.basis };
}
