import type { Decisions } from "../plan/decisions.ts";
import type { LogicalNode, NodeDefinition } from "../plan/logical-node.ts";
import {
  firstChoiceOf,
  isAutomatic,
  isAutomaticHash,
  type Partitioning,
  type RangePartitioning,
  samePartitioning,
} from "../plan/partitioning.ts";
import { readableTwice } from "./narrow.ts";
import type { PlanBuilder } from "./plan-builder.ts";

/** Inputs whose equal keys are in the same partition. An input that did not have to move is the same node as before. */
export interface CoPartitioned {
  readonly partitioning: Partitioning;
  readonly inputs: readonly LogicalNode[];
}

/** What to do with one input. With no operation it stays as it is. */
interface Move {
  readonly input: LogicalNode;
  readonly operation?: NodeDefinition["operation"];
}

type BeforeMoving = (input: LogicalNode) => LogicalNode;

const EXCHANGE = { kind: "exchange" } as const;
const MOVE_IF_NEEDED = { kind: "concat", type: "aligned", mayMove: true } as const;

export function exchange(builder: PlanBuilder, input: LogicalNode, partitioning: Partitioning): LogicalNode {
  return applyMoves(builder, partitioning, [{ input, operation: EXCHANGE }]).inputs[0];
}

export function isPartitionedBy(decisions: Decisions, node: LogicalNode, partitioning: Partitioning): boolean {
  return samePartitioning(decisions.partitioningOf(node), partitioning);
}

/**
 * Brings equal keys of all the inputs to the same partition, moving only the inputs that are not there already.
 * With no partitioning asked for, it is that of the input with the most partitions, or else sized from the data.
 */
export function coPartition(
  { inner, decisions }: PlanBuilder,
  inputs: readonly LogicalNode[],
  asked: Partitioning | undefined,
  beforeMoving: BeforeMoving = (input) => input,
): CoPartitioned {
  const partitioning = asked ?? inheritedBy(decisions, inputs);
  if (!partitioning) return partitionBySize(inner, inputs, beforeMoving);
  const isInPlace = (input: LogicalNode): boolean => isPartitionedBy(decisions, input, partitioning);
  if (!asked && partitioning.kind === "range" && partitioning.automatic && !inputs.every(isInPlace)) {
    return partitionInRanges(inner, inputs, partitioning, beforeMoving);
  }
  const moves = inputs.map((input) =>
    isInPlace(input) ? { input } : { input: beforeMoving(input), operation: EXCHANGE },
  );
  return applyMoves(inner, partitioning, moves);
}

/** A hash count that the engine chose fits its own RDD's data, so it is taken over only if no other data joins it. */
function inheritedBy(decisions: Decisions, inputs: readonly LogicalNode[]): Partitioning | undefined {
  const expected = inputs.map((input) => decisions.partitioningOf(input));
  const areCertain = !inputs.some((input) => decisions.mayLosePartitioning(input));
  if (areCertain && expected.every((each) => samePartitioning(each, expected[0]))) return expected[0];
  // A sort's count may not be known yet, and the choice must not depend on whether it is.
  const width = (each: Partitioning): number => (isAutomatic(each) ? 0 : each.numPartitions) ?? 0;
  const candidates = expected.flatMap((each) => (each && !isAutomaticHash(each) ? [each] : []));
  return candidates.sort((a, b) => width(b) - width(a))[0];
}

/** Leaves the count open. An input that the engine partitioned earlier stays where it is, if its count proves enough. */
function partitionBySize(
  builder: PlanBuilder,
  inputs: readonly LogicalNode[],
  beforeMoving: BeforeMoving,
): CoPartitioned {
  const choices = inputs.map((input) => {
    const own = builder.decisions.partitioningOf(input);
    return isAutomaticHash(own) ? firstChoiceOf(own) : undefined;
  });
  const follows = choices.find((choice) => choice !== undefined);
  const moves = inputs.map((input, index) => ({
    input: beforeMoving(input),
    operation: follows && choices[index] === follows ? MOVE_IF_NEEDED : EXCHANGE,
  }));
  return applyMoves(builder, { kind: "hash", automatic: true, follows }, moves);
}

/** Leaves the bounds open. They are those of the sort, whose records then stay put, unless the others need more. */
function partitionInRanges(
  builder: PlanBuilder,
  inputs: readonly LogicalNode[],
  sorted: RangePartitioning,
  beforeMoving: BeforeMoving,
): CoPartitioned {
  const follows = firstChoiceOf(sorted);
  const moves = inputs.map((input) => {
    const own = builder.decisions.partitioningOf(input);
    if (own?.kind !== "range" || firstChoiceOf(own) !== follows) {
      return { input: readableTwice(builder, beforeMoving(input), "sameCalls"), operation: EXCHANGE };
    }
    builder.decisions.keepPartitioning(input);
    return { input: beforeMoving(input), operation: MOVE_IF_NEEDED };
  });
  const { ascending, asked } = sorted;
  return applyMoves(builder, { kind: "range", ascending, automatic: true, asked, follows }, moves);
}

function applyMoves(builder: PlanBuilder, partitioning: Partitioning, moves: readonly Move[]): CoPartitioned {
  const peers: LogicalNode[] = [];
  for (const { input, operation } of moves) {
    if (!operation) builder.decisions.keepPartitioning(input);
    peers.push(operation ? builder.node({ operation, inputs: [input], partitioning, peers }) : input);
  }
  return { partitioning, inputs: Object.freeze(peers) };
}
