import {
  expectedPartitioning,
  type HashPartitioning,
  isAutomatic,
  isAutomaticHash,
  type Partitioning,
  type RangePartitioning,
  relyOnPartitioning,
  samePartitioning,
} from "../plan/partitioning.ts";
import { type PlanNode, planNode } from "../plan/plan-node.ts";
import { inside, type Placing, readableTwice } from "./narrow.ts";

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
  if (!asked && partitioning.kind === "range" && partitioning.automatic) {
    const isJoinedByOthers = inputs.some((input) => !samePartitioning(expectedPartitioning(input), partitioning));
    if (isJoinedByOthers) return placeInRanges(placing, inputs, partitioning, beforeMoving);
  }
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
  const width = (each: Partitioning): number => (isAutomatic(each) ? 0 : each.numPartitions) ?? 0;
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
    return moveIfNeeded(placing, beforeMoving(input), partitioning);
  });
  return { partitioning, placed: partitioning.basis };
}

/** Leaves the bounds open. They are those of the sort, whose records then stay put, unless the others need more. */
function placeInRanges(
  placing: Placing,
  inputs: readonly PlanNode[],
  sorted: RangePartitioning,
  beforeMoving: BeforeMoving,
): Placement {
  const follows = sorted.follows ?? sorted;
  const { ascending, asked } = sorted;
  const partitioning: RangePartitioning = { kind: "range", ascending, automatic: true, asked, follows };
  partitioning.basis = inputs.map((input) => {
    const own = expectedPartitioning(input);
    if (own?.kind === "range" && (own.follows ?? own) === follows && isPartitionedBy(input, own)) {
      return moveIfNeeded(placing, beforeMoving(input), partitioning);
    }
    return exchange(inside(placing), readableTwice(placing, beforeMoving(input), "sameCalls"), partitioning);
  });
  return { partitioning, placed: partitioning.basis };
}

function moveIfNeeded(placing: Placing, input: PlanNode, partitioning: Partitioning): PlanNode {
  const operation = { kind: "concat", type: "aligned", mayMove: true } as const;
  return planNode({ ...inside(placing), operation, inputs: [input], partitioning });
}
