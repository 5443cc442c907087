import type { Decisions } from "../plan/decisions.ts";
import type { ExternalInput } from "../plan/identity.ts";
import { LogicalNode, type NodeDefinition } from "../plan/logical-node.ts";
import { shippedIn } from "../plan/operation.ts";
import type { RowCondition } from "../plan/row-condition.ts";
import { isPure, seesPartitions } from "./requirements.ts";
import { conditionOf } from "./scan-pushdown.ts";
import type { Statistics } from "./statistics.ts";

/**
 * A node with the same records in the same order, whose source leaves out the folders that its first filters rule
 * out. It has other partitions, so it may stand in only where nothing can tell. Without such folders, it is `node`.
 */
export async function withoutRuledOutFolders(
  node: LogicalNode,
  decisions: Decisions,
  statistics: Statistics,
  forks: ReadonlySet<LogicalNode>,
): Promise<LogicalNode> {
  const [source, ...steps] = chainBehind(node, decisions, forks);
  const conditions: RowCondition[] = [];
  for (const { operation } of steps) {
    const condition = conditionOf(operation);
    if (!condition) break;
    conditions.push(condition);
  }
  if (conditions.length === 0 || !("scan" in source.operation) || source.operation.scan.options.withPath) return node;
  const operation = { ...source.operation, scan: { ...source.operation.scan, conditions } };
  const pruned = await decisions.prunedSources.decide(steps[conditions.length - 1], async () => {
    const isWorthIt = await statistics.rulesOutFiles(source.externalInput as ExternalInput, conditions);
    return isWorthIt ? copyOf(source, { operation, externalInput: source.externalInput }, decisions) : source;
  });
  if (pruned === source) return node;
  return steps.reduce((input, step) => copyOf(step, { operation: step.operation, inputs: [input] }, decisions), pruned);
}

/** The nodes from a file source up to `last`, if they work record by record and are not stored. Otherwise none. */
function chainBehind(last: LogicalNode, decisions: Decisions, forks: ReadonlySet<LogicalNode>): LogicalNode[] {
  const chain: LogicalNode[] = [];
  for (let node = last; ; [node] = node.inputs) {
    const { operation } = node;
    const mayBeStoredByPlanner = forks.has(node) || (operation.kind === "concat" && !isPure(node));
    const isStored = decisions.persistence.get(node) || decisions.checkpointRequests.get(node) || mayBeStoredByPlanner;
    // An accumulator counts each partition of each node once, and a copy would be counted again.
    const counts = shippedIn(operation).some(({ handles }) => handles.some(({ kind }) => kind === "accumulator"));
    if (isStored || counts || node.isMove || seesPartitions(operation)) return [];
    chain.push(node);
    if (node.externalInput?.mayReadLess) return chain.reverse();
    if (
      operation.kind === "source" ||
      node.inputs.length !== 1 ||
      (operation.kind === "concat" && operation.type !== "aligned")
    )
      return [];
  }
}

function copyOf(node: LogicalNode, definition: NodeDefinition, decisions: Decisions): LogicalNode {
  const copy = new LogicalNode(node.origin, node.internal, node.identity, definition);
  const name = decisions.names.get(node);
  if (name !== undefined) decisions.names.set(copy, name);
  return copy;
}
