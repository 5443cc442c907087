import { MB } from "../core/units.ts";
import { narrowLineageOf } from "../plan/lineage.ts";
import type { JoinKernel, JoinSide } from "../plan/operation.ts";
import { expectedPartitioning, isAutomaticHash } from "../plan/partitioning.ts";
import { type PlanNode, sizeOf } from "../plan/plan-node.ts";
import { isMove } from "./placement.ts";

/** Each task builds a table of the whole side, at several times its raw size. */
const MAX_BROADCAST_BYTES = 10 * MB;
/** Each task reads every one of the small side's map outputs. */
const MAX_BROADCAST_MAPS = 64;
/** A smaller shuffle is not worth giving up the join's partitioner for. */
const MIN_SHUFFLE_WORTH_SKIPPING_BYTES = MB / 2;
const MIN_SIZE_RATIO = 4;
/**
 * What a side is taken to weigh after a function that may multiply its records. Only shuffling it would tell, and
 * a needless broadcast has a bounded cost where a needless shuffle has not.
 */
const AFTER_GROWTH = { bytes: 16 * MB, bytesPerPartition: 4 * MB };
const GROWING_OPERATIONS: ReadonlySet<string> = new Set([
  "flatMap",
  "flatMapValues",
  "mapPartitions",
  "mapPartitionsWithIndex",
  "streamPartitions",
  "mapBatches",
  "pipe",
]);

export const positionOf = (side: JoinSide): number => (side === "left" ? 0 : 1);

/** Whether this input of a join is a move that the join itself asked for. */
export const isOwnMove = (input: PlanNode): boolean => input.internal && isMove(input);

/** A join's input as it was before the join moved it. */
export function unmoved(input: PlanNode): PlanNode {
  if (!isOwnMove(input)) return input;
  const [behind] = input.inputs;
  return behind.operation.kind === "shuffle" ? behind.inputs[0] : behind;
}

/** The side that looks small enough to send to every task, if the join's type allows and a shuffle is saved. */
export function sideToBroadcast({ inputs, operation }: PlanNode): JoinSide | undefined {
  const likely = inputs.map((input) => likelyBytes(unmoved(input)));
  const bySize: JoinSide[] = likely[0] < likely[1] ? ["left", "right"] : ["right", "left"];
  // Unmatched records of a broadcast side would come out once for each task.
  const { join } = operation as JoinKernel;
  const allowed: JoinSide[] = join === "inner" ? bySize : [join === "right" ? "left" : "right"];
  return allowed.find((side) => {
    const [small, large] = [positionOf(side), 1 - positionOf(side)];
    const { partitions, estimatedBytes } = sizeOf(unmoved(inputs[small]));
    // The estimate knows nothing of filters, so a side that is somewhat too large is measured all the same.
    const mayFit = estimatedBytes <= MIN_SIZE_RATIO * MAX_BROADCAST_BYTES && partitions <= MAX_BROADCAST_MAPS;
    const saves = likely[large] >= Math.max(MIN_SHUFFLE_WORTH_SKIPPING_BYTES, MIN_SIZE_RATIO * estimatedBytes);
    return mayFit && saves && wouldBeShuffled(inputs[large]);
  });
}

/** Whether reading the measured side in every task is less work than shuffling the other. */
export function isWorthBroadcasting(measuredBytes: number, large: PlanNode): boolean {
  const bytesRead = measuredBytes * sizeOf(large).partitions;
  return measuredBytes <= MAX_BROADCAST_BYTES && bytesRead <= MIN_SIZE_RATIO * likelyBytes(large);
}

export function smallerSide({ inputs: [left, right] }: PlanNode): JoinSide {
  return sizeOf(left).estimatedBytes < sizeOf(right).estimatedBytes ? "left" : "right";
}

function wouldBeShuffled(input: PlanNode): boolean {
  const staysPut = isAutomaticHash(expectedPartitioning(unmoved(input))) && input.operation.kind !== "exchange";
  return isOwnMove(input) && !staysPut;
}

function likelyBytes(side: PlanNode): number {
  const { estimatedBytes, partitions } = sizeOf(side);
  const grows = ({ operation }: PlanNode): boolean => "type" in operation && GROWING_OPERATIONS.has(operation.type);
  if (!narrowLineageOf(side).some(grows)) return estimatedBytes;
  return Math.max(estimatedBytes, AFTER_GROWTH.bytes, partitions * AFTER_GROWTH.bytesPerPartition);
}
