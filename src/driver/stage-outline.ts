import { lineageOf, narrowLineageOf } from "../plan/lineage.ts";
import { type Origin, type PlanNode, partitionCount } from "../plan/plan-node.ts";
import type { OutputTable } from "../scheduler/output-table.ts";
import type { Stage } from "../scheduler/stage.ts";
import type { OperatorReport, StageOutline } from "./job-report.ts";

/** Of a longer chain, a report shows both ends. */
const MAX_OPERATORS = 200;

/** Finding a site reads source maps, and a loop asks for the same ones in every job. */
const sites = new WeakMap<Origin, string | undefined>();

export type StageLabel = Pick<StageOutline, "kind" | "name" | "site">;

export function parentStagesOf(stage: Stage, table: OutputTable): Stage[] {
  const shuffles = narrowLineageOf(stage.node).filter(({ operation }) => operation.kind === "shuffle");
  return shuffles.map((shuffle) => table.mapStage(shuffle));
}

/** A stage as plain data, which keeps no RDD alive. */
export function outlineOf(stage: Stage, table: OutputTable, label?: StageLabel): StageOutline {
  const { origin } = stage.shuffle ?? stage.node;
  const { nodes, needed } = stageNodes(stage.node, table);
  const { shown, omitted } = oneForEachCall(nodes);
  return {
    id: stage.id,
    name: origin.operator,
    kind: stage.shuffle ? "map" : "store",
    site: siteOf(origin),
    ...label,
    parents: parentStagesOf(stage, table).map(({ id }) => id),
    operators: shown.map((node) => operatorOf(node, table, !needed.has(node))),
    operatorsOmitted: omitted,
    partitions: partitionCount(stage.node),
  };
}

/** Whether a stage begins here: at a shuffle, or at an exchange that has yet to be given one. */
export function readsShuffle({ operation, inputs }: PlanNode): boolean {
  return operation.kind === "shuffle" || (operation.kind === "exchange" && inputs[0].operation.kind !== "shuffle");
}

export function cachedPartitions(node: PlanNode, table: OutputTable): number {
  return node.persistence ? table.blocksOf(node).outputs.size : 0;
}

export function isFullyCached(node: PlanNode, table: OutputTable): boolean {
  const cached = cachedPartitions(node, table);
  return cached > 0 && cached === node.size?.partitions;
}

/** The nodes of the stage that ends in `last`, sources first, and those of them that no cache stands in for. */
export function stageNodes(last: PlanNode, table: OutputTable): { nodes: PlanNode[]; needed: Set<PlanNode> } {
  const inputsOf = (node: PlanNode): readonly PlanNode[] => (readsShuffle(node) ? [] : node.inputs);
  const needed = lineageOf(last, (node) => (isFullyCached(node, table) ? [] : inputsOf(node)));
  return { nodes: lineageOf(last, inputsOf), needed: new Set(needed) };
}

/** A call in the user's program may make several nodes. Its last one stands for it. */
export function oneForEachCall(nodes: readonly PlanNode[]): { shown: PlanNode[]; omitted: number } {
  const lastNodes = new Map(nodes.map((node) => [node.origin, node]));
  const shown = nodes.filter((node) => !node.internal || lastNodes.get(node.origin) === node);
  const omitted = shown.splice(MAX_OPERATORS / 2, shown.length - MAX_OPERATORS).length;
  return { shown, omitted };
}

export function siteOf(origin: Origin): string | undefined {
  if (!sites.has(origin)) sites.set(origin, origin.site());
  return sites.get(origin);
}

function operatorOf(node: PlanNode, table: OutputTable, skipped: boolean): OperatorReport {
  const { id, origin, name, persistence, operation, partsFolder, internal } = node;
  return {
    rdd: id,
    operator: origin.operator,
    name,
    site: siteOf(origin),
    storageLevel: internal ? undefined : persistence?.level,
    checkpointed: partsFolder !== undefined || (operation.kind === "source" && operation.type === "checkpoint"),
    fromCache: !skipped && isFullyCached(node, table),
    skipped,
  };
}
