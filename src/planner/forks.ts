import type { Decisions } from "../plan/decisions.ts";
import { lineageOf } from "../plan/lineage.ts";
import type { LogicalNode } from "../plan/logical-node.ts";

/**
 * The nodes with random numbers in their lineage whose records an action reads twice and then compares, as
 * `a.join(a.mapValues(f))` does, or pairs with several partitions, as `cartesian` does. Their readings must agree.
 * A union compares nothing, so each of its readings may draw anew.
 */
export function randomForksBehind(root: LogicalNode, decisions: Decisions): Set<LogicalNode> {
  const forks = new Set<LogicalNode>();
  if (!isRandom(root)) return forks;
  const inputsOf = (node: LogicalNode): LogicalNode[] =>
    decisions.checkpoints.get(node) ? [] : node.inputs.filter(isRandom);
  const nodes = lineageOf(root, inputsOf);
  const readings = new Map<LogicalNode, number>();
  for (const input of nodes.flatMap(inputsOf)) readings.set(input, (readings.get(input) ?? 0) + 1);

  // For each node, these are the nodes at or behind it that are read twice.
  const reached = new Map<LogicalNode, ReadonlySet<LogicalNode>>();
  for (const node of nodes) {
    const behind = new Set<LogicalNode>();
    for (const input of inputsOf(node)) {
      if (node.operation.kind === "kernel" && node.operation.type === "cartesian") forks.add(input);
      for (const shared of reached.get(input) ?? []) {
        if (behind.has(shared) && node.operation.kind === "kernel") forks.add(shared);
        behind.add(shared);
      }
    }
    if ((readings.get(node) ?? 0) > 1) behind.add(node);
    reached.set(node, behind);
  }
  return forks;
}

function isRandom(node: LogicalNode): boolean {
  return node.identity.effects.usesRandom;
}
