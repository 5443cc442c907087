import { MB } from "../core/units.ts";
import type { JoinKernel, JoinSide } from "../plan/operation.ts";
import { expectedPartitioning, isAutomatic, type ProvisionalPartitioning } from "../plan/partitioning.ts";
import { type NodeSize, type PlanNode, sizeOf } from "../plan/plan-node.ts";
import { repartition } from "./keyed.ts";
import { coalesce, inside } from "./narrow.ts";
import { isMove } from "./placement.ts";
import { likelyBytes } from "./sizes.ts";

/** Each task builds a table of the whole side, at several times its raw size. */
const MAX_BROADCAST_BYTES = 10 * MB;
/** Each task reads every one of the small side's map outputs, so more than this many are first gathered into one. */
const MAX_BROADCAST_MAPS = 64;
/** A smaller shuffle is not worth giving up the join's partitioner for. */
const MIN_SHUFFLE_WORTH_SKIPPING_BYTES = MB / 2;
const MIN_SIZE_RATIO = 4;

export const positionOf = (side: JoinSide): number => (side === "left" ? 0 : 1);

/** Whether this input of a join is a move that the join itself asked for. */
export const isOwnMove = (input: PlanNode): boolean => input.internal && isMove(input);

/** A join's input as it was before the join moved it. */
export function unmoved(input: PlanNode): PlanNode {
  if (!isOwnMove(input)) return input;
  const [behind] = input.inputs;
  const { operation } = behind;
  const isForSampling = behind.origin === input.origin && operation.kind === "concat" && operation.rereading;
  return operation.kind === "shuffle" || isForSampling ? behind.inputs[0] : behind;
}

/** The side that is worth measuring, as it may be small enough to send to every task and so save a shuffle. */
export function sideToBroadcast(
  { inputs, operation }: PlanNode,
  sizeOfNode: (node: PlanNode) => NodeSize = sizeOf,
): JoinSide | undefined {
  const sizes = inputs.map((input) => sizeOfNode(unmoved(input)));
  const likely = sizes.map(likelyBytes);
  const bySize: JoinSide[] = likely[0] < likely[1] ? ["left", "right"] : ["right", "left"];
  // Unmatched records of a broadcast side would come out once for each task.
  const { join } = operation as JoinKernel;
  const allowed: JoinSide[] = join === "inner" ? bySize : [join === "right" ? "left" : "right"];
  const saving = allowed.filter((side) => {
    const large = 1 - positionOf(side);
    return wouldBeShuffled(inputs[large]) && likely[large] >= MIN_SHUFFLE_WORTH_SKIPPING_BYTES;
  });
  const looksSmall = (side: JoinSide): boolean => {
    // Encoded records are often a good deal smaller than the guess.
    const { estimatedBytes } = sizes[positionOf(side)];
    const mayFit = estimatedBytes <= MIN_SIZE_RATIO * MAX_BROADCAST_BYTES;
    return mayFit && likely[1 - positionOf(side)] >= MIN_SIZE_RATIO * estimatedBytes;
  };
  // A side that must be shuffled anyway costs nothing to measure.
  const mayProveSmall = (side: JoinSide): boolean => {
    const input = inputs[positionOf(side)];
    return sizes[positionOf(side)].mayBeSmaller === true && wouldBeShuffled(input) && isByHash(input);
  };
  return saving.find(looksSmall) ?? saving.find(mayProveSmall);
}

/** Whether reading the measured side in every task is less work than shuffling the other. */
export function isWorthBroadcasting(measuredBytes: number, large: NodeSize): boolean {
  const bytesRead = measuredBytes * large.partitions;
  return measuredBytes <= MAX_BROADCAST_BYTES && bytesRead <= MIN_SIZE_RATIO * likelyBytes(large);
}

/** The move to measure a side by. A move by hash serves the join too, if the side proves large. */
export function moveToMeasure(join: PlanNode, side: JoinSide): PlanNode {
  const input = join.inputs[positionOf(side)];
  return isOwnMove(input) && isByHash(input) ? input : repartition(inside(join), unmoved(input), 1);
}

/** Has every task of the other side read `whole`, a shuffle of one partition with this many map outputs. */
export function broadcast(join: PlanNode, build: JoinSide, whole: PlanNode, maps: number): void {
  const large = unmoved(join.inputs[1 - positionOf(build)]);
  const placing = inside(join);
  const small = maps > MAX_BROADCAST_MAPS ? repartition(placing, coalesce(placing, whole, 1), 1) : whole;
  join.inputs = build === "left" ? [small, large] : [large, small];
  join.operation = { kind: "kernel", ...(join.operation as JoinKernel), build, broadcast: true };
  (join.partitioning as ProvisionalPartitioning).state = "withdrawn";
}

export function smallerSide({ inputs: [left, right] }: PlanNode): JoinSide {
  return sizeOf(left).estimatedBytes < sizeOf(right).estimatedBytes ? "left" : "right";
}

const isByHash = ({ partitioning }: PlanNode): boolean => partitioning?.kind === "hash";

function wouldBeShuffled(input: PlanNode): boolean {
  const staysPut = isAutomatic(expectedPartitioning(unmoved(input))) && input.operation.kind !== "exchange";
  return isOwnMove(input) && !staysPut;
}
