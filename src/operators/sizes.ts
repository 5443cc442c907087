import { HibanaError } from "../core/errors.ts";
import type { NodeSize, PlanNode } from "../plan/plan-node.ts";

/** The size of a node whose partitions follow from those of its inputs. */
export function sizeFromInputs({ operation, origin }: PlanNode, inputs: readonly NodeSize[]): NodeSize {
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
