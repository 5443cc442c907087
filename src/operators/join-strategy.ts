import type { JoinKernel, JoinSide } from "../plan/operation.ts";
import { type PlanNode, sizeOf } from "../plan/plan-node.ts";

/** Each task builds a table of the whole side, at several times its raw size. */
const MAX_BROADCAST_BYTES = 10 * 1024 * 1024;
/** Each task reads every one of the small side's map outputs. */
const MAX_BROADCAST_MAPS = 64;
/** A smaller shuffle is not worth giving up the join's partitioner for. */
const MIN_SHUFFLE_WORTH_SKIPPING_BYTES = 512 * 1024;
const MIN_SIZE_RATIO = 4;

export const positionOf = (side: JoinSide): number => (side === "left" ? 0 : 1);

/** Whether this input of a join is a move that the join itself asked for. */
export const isOwnExchange = (input: PlanNode): boolean => input.internal && input.operation.kind === "exchange";

/** A join's input as it was before the join moved it. */
export function unmoved(input: PlanNode): PlanNode {
  if (!isOwnExchange(input)) return input;
  const [behind] = input.inputs;
  return behind.operation.kind === "shuffle" ? behind.inputs[0] : behind;
}

/** The side that looks small enough to send to every task, if the join's type allows and a shuffle is saved. */
export function sideToBroadcast({ inputs, operation }: PlanNode): JoinSide | undefined {
  // Unmatched records of a broadcast side would come out once for each task.
  const { join } = operation as JoinKernel;
  const allowed: JoinSide[] = join === "inner" ? ["right", "left"] : [join === "right" ? "left" : "right"];
  return allowed.find((side) => {
    const [small, large] = [inputs[positionOf(side)], inputs[1 - positionOf(side)]];
    const { partitions, estimatedBytes } = sizeOf(unmoved(small));
    // The estimate knows nothing of filters, so a side that is somewhat too large is measured all the same.
    const mayFit = estimatedBytes <= MIN_SIZE_RATIO * MAX_BROADCAST_BYTES && partitions <= MAX_BROADCAST_MAPS;
    const largeBytes = sizeOf(unmoved(large)).estimatedBytes;
    const saves = largeBytes >= Math.max(MIN_SHUFFLE_WORTH_SKIPPING_BYTES, MIN_SIZE_RATIO * estimatedBytes);
    return mayFit && saves && isOwnExchange(large);
  });
}

/** Whether reading the measured side in every task is less work than shuffling the other. */
export function isWorthBroadcasting(measuredBytes: number, large: PlanNode): boolean {
  const { partitions, estimatedBytes } = sizeOf(large);
  return measuredBytes <= MAX_BROADCAST_BYTES && measuredBytes * partitions <= MIN_SIZE_RATIO * estimatedBytes;
}

export function smallerSide({ inputs: [left, right] }: PlanNode): JoinSide {
  return sizeOf(left).estimatedBytes < sizeOf(right).estimatedBytes ? "left" : "right";
}
