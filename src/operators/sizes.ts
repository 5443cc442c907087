import { HibanaError } from "../core/errors.ts";
import { MB } from "../core/units.ts";
import type { Kernel, Step } from "../plan/operation.ts";
import type { NodeSize, PlanNode } from "../plan/plan-node.ts";

/**
 * What data is taken to weigh after a function that may multiply its records. Only shuffling it would tell, and a
 * needless broadcast or merge level has a bounded cost where a needless shuffle or read has not.
 */
const AFTER_GROWTH = { bytes: 16 * MB, bytesPerPartition: 4 * MB };

const GROWING: ReadonlySet<string> = new Set<(Step | Kernel)["type"]>([
  "flatMap",
  "flatMapValues",
  "mapPartitions",
  "mapPartitionsWithIndex",
  "streamPartitions",
  "mapBatches",
  "pipe",
]);
const SHRINKING: ReadonlySet<string> = new Set<(Step | Kernel)["type"]>([
  "filter",
  "sampleSlice",
  "sampleRepeats",
  "sampleByKey",
  "combinePartially",
  "combine",
]);

/** The size to plan for where too small a guess costs more than too large a one. */
export function likelyBytes({ estimatedBytes, partitions, mayBeLarger }: NodeSize): number {
  if (!mayBeLarger) return estimatedBytes;
  return Math.max(estimatedBytes, AFTER_GROWTH.bytes, partitions * AFTER_GROWTH.bytesPerPartition);
}

/** The same guess, for the data after a shuffle into this many partitions. */
export function resized({ estimatedBytes, mayBeLarger, mayBeSmaller }: NodeSize, partitions: number): NodeSize {
  return { partitions, estimatedBytes, mayBeLarger, mayBeSmaller };
}

/** The size of a node whose partitions follow from those of its inputs. */
export function sizeFromInputs(node: PlanNode, inputs: readonly NodeSize[]): NodeSize {
  const type = "type" in node.operation ? node.operation.type : "";
  return {
    ...countAndBytes(node, inputs),
    mayBeLarger: GROWING.has(type) || inputs.some((input) => input.mayBeLarger),
    mayBeSmaller: SHRINKING.has(type) || inputs.some((input) => input.mayBeSmaller),
  };
}

function countAndBytes({ operation, origin }: PlanNode, inputs: readonly NodeSize[]): NodeSize {
  const estimatedBytes = inputs.reduce((sum, input) => sum + input.estimatedBytes, 0);
  const counts = inputs.map((input) => input.partitions);
  if (operation.kind === "concat" && operation.type === "union") {
    const starts: number[] = [];
    let partitions = 0;
    for (const count of counts) {
      starts.push(partitions);
      partitions += count;
    }
    return { partitions, estimatedBytes, starts };
  }
  if (operation.kind === "concat" && operation.atMost !== undefined) {
    return { partitions: Math.min(operation.atMost, counts[0]), estimatedBytes };
  }
  if (operation.kind === "kernel" && operation.type === "cartesian") {
    return { partitions: counts[0] * counts[1], estimatedBytes: inputs[0].estimatedBytes * inputs[1].estimatedBytes };
  }
  if (operation.kind === "kernel" && operation.type === "join" && operation.broadcast) {
    return { partitions: counts[operation.build === "left" ? 1 : 0], estimatedBytes };
  }
  if (counts.some((count) => count !== counts[0])) {
    throw new HibanaError(
      "BAD_ARGUMENT",
      `${origin.operator} needs RDDs with the same number of partitions, but they have ${counts.join(" and ")}. ` +
        "Repartition one of them, or use zipWithIndex and join.",
    );
  }
  return { partitions: counts[0], estimatedBytes };
}
