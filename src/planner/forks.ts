import type { Decisions } from "../plan/decisions.ts";
import { mayVary } from "../plan/effects.ts";
import { lineageOf } from "../plan/lineage.ts";
import type { LogicalNode } from "../plan/logical-node.ts";

/**
 * The nodes that an action reads more than once, and whose lineage may vary. Their readings must agree, as in
 * `a.join(a.mapValues(f))`, a `cartesian`, or a union of two filters. Only `a.union(a)` may draw twice, as in Spark.
 */
export function varyingForksBehind(root: LogicalNode, decisions: Decisions): Set<LogicalNode> {
  const inputsOf = (node: LogicalNode): LogicalNode[] =>
    decisions.checkpoints.get(node) ? [] : node.inputs.filter(({ identity }) => mayVary(identity.effects));
  const forks = new Set<LogicalNode>();
  const earlierReadings = new Map<LogicalNode, string | undefined>();
  for (const node of lineageOf(root, inputsOf)) {
    const reading = "type" in node.operation ? node.operation.type : undefined;
    for (const input of inputsOf(node)) {
      const isOnlyRepeated = reading === "union" && earlierReadings.get(input) === "union";
      if (reading === "cartesian" || (earlierReadings.has(input) && !isOnlyRepeated)) forks.add(input);
      earlierReadings.set(input, reading);
    }
  }
  return forks;
}
