import { MB } from "../core/units.ts";
import type { Decisions, ShuffleLevel } from "../plan/decisions.ts";
import type { LogicalNode } from "../plan/logical-node.ts";
import type { JoinSide, JoinType } from "../plan/operation.ts";
import { isAutomatic } from "../plan/partitioning.ts";
import type { Size, Volume } from "../plan/size.ts";
import { levelsOf } from "./shuffles.ts";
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
export const isOwnMove = (input: LogicalNode): boolean => input.internal && input.isMove;

/** The shuffle that measures such an input serves the join too, if the side proves large. */
export const isOwnMoveByHash = (input: LogicalNode): boolean => isOwnMove(input) && input.partitioning?.kind === "hash";

/** A join's input as it was before the join moved it. */
export function unmoved(input: LogicalNode, { movedInputs }: Decisions): LogicalNode {
  if (!isOwnMove(input)) return input;
  const behind = movedInputs.get(input) ?? input.inputs[0];
  const { operation } = behind;
  const isForSampling = behind.origin === input.origin && operation.kind === "concat" && operation.rereading;
  return isForSampling ? behind.inputs[0] : behind;
}

/**
 * The side that is worth measuring, as it may be small enough to send to every task and so save a shuffle.
 * `sizes` are those of the unmoved inputs.
 */
export function sideToMeasure(
  join: JoinType,
  inputs: readonly LogicalNode[],
  sizes: readonly Size[],
  decisions: Decisions,
): JoinSide | undefined {
  const wouldBeShuffled = (input: LogicalNode): boolean => {
    const staysPut =
      input.operation.kind !== "exchange" && isAutomatic(decisions.partitioningOf(unmoved(input, decisions)));
    return isOwnMove(input) && !staysPut;
  };
  const likely = sizes.map(likelyBytes);
  const bySize: JoinSide[] = likely[0] < likely[1] ? ["left", "right"] : ["right", "left"];
  // Unmatched records of a broadcast side would come out once for each task.
  const allowed: JoinSide[] = join === "inner" ? bySize : [join === "right" ? "left" : "right"];
  const saving = allowed.filter((side) => {
    const large = 1 - positionOf(side);
    return wouldBeShuffled(inputs[large]) && likely[large] >= MIN_SHUFFLE_WORTH_SKIPPING_BYTES;
  });
  const looksSmall = (side: JoinSide): boolean => {
    // Encoded records are often a good deal smaller than the estimate.
    const { estimatedBytes } = sizes[positionOf(side)];
    const mayFit = estimatedBytes <= MIN_SIZE_RATIO * MAX_BROADCAST_BYTES;
    return mayFit && likely[1 - positionOf(side)] >= MIN_SIZE_RATIO * estimatedBytes;
  };
  // A side that must be shuffled anyway costs nothing to measure.
  const mayProveSmall = (side: JoinSide): boolean => {
    const input = inputs[positionOf(side)];
    return sizes[positionOf(side)].mayBeSmaller === true && wouldBeShuffled(input) && isOwnMoveByHash(input);
  };
  return saving.find(looksSmall) ?? saving.find(mayProveSmall);
}

/** Whether reading the small side in every task is sure to be less work than shuffling the large one. */
export function isWorthBroadcasting({ estimatedBytes, mayBeLarger }: Volume, large: Size): boolean {
  const bytesRead = estimatedBytes * large.partitions;
  return !mayBeLarger && estimatedBytes <= MAX_BROADCAST_BYTES && bytesRead <= MIN_SIZE_RATIO * likelyBytes(large);
}

/** The levels that bring a measured side, written by `maps` tasks, into one partition. */
export function broadcastLevels(measured: ShuffleLevel, maps: number): ShuffleLevel[] {
  return maps > MAX_BROADCAST_MAPS ? [measured, ...levelsOf({ by: "turns", partitions: 1 })] : [measured];
}

export function smallerSide([left, right]: readonly Size[]): JoinSide {
  return left.estimatedBytes < right.estimatedBytes ? "left" : "right";
}
