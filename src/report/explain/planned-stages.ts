import type { SizeOf } from "../../driver/forecast.ts";
import { isFullyCached, readsShuffle, stageNodes } from "../../driver/stage-outline.ts";
import { lineageOf } from "../../plan/lineage.ts";
import type { PlanNode } from "../../plan/plan-node.ts";
import type { OutputTable } from "../../scheduler/output-table.ts";

/** A stage that an action would run or skip. */
export interface PlannedStage {
  readonly purpose: string;
  /** Sources first. */
  readonly nodes: readonly PlanNode[];
  /** The nodes that its tasks would compute or fetch. */
  readonly needed: ReadonlySet<PlanNode>;
  /** Those of them that are all in the cache. */
  readonly cached: ReadonlySet<PlanNode>;
  readonly last: PlanNode;
  /** The node that reads its shuffle. */
  readonly reader?: PlanNode;
  readonly tasks: number;
  /** Why it has no tasks. */
  readonly skippedBecause?: string;
}

/** The stages behind `root` in an order in which they could run, the action's own last. */
export function plannedStages(root: PlanNode, sizeOf: SizeOf, table: OutputTable): PlannedStage[] {
  const written = (node: PlanNode): number =>
    node.operation.kind === "shuffle" ? table.mapOutputsOf(node).outputs.size : 0;
  const missing = (reader: PlanNode): number => sizeOf(reader.inputs[0]).partitions - written(reader);
  const isAtHand = (node: PlanNode): boolean =>
    isFullyCached(node, table) || (written(node) > 0 && missing(node) === 0);
  const reached = new Set(lineageOf(root, (node) => (isAtHand(node) ? [] : node.inputs)));

  function stage(last: PlanNode, purpose: string, tasks = sizeOf(last).partitions): PlannedStage {
    const { nodes, needed } = stageNodes(last, table);
    const cached = new Set([...needed].filter((node) => isFullyCached(node, table)));
    return { nodes, needed, cached, last, purpose, tasks };
  }

  function mapStage(reader: PlanNode): PlannedStage {
    const purpose = `shuffle for ${reader.origin.operator}`;
    const planned = { ...stage(reader.inputs[0], purpose, missing(reader)), reader };
    if (reached.has(reader) && !isAtHand(reader)) return planned;
    return { ...planned, tasks: 0, skippedBecause: isAtHand(reader) ? "already computed" : "not needed" };
  }

  function preparatoryStages(node: PlanNode): PlannedStage[] {
    const { operation, partitioning, inputs, size } = node;
    if (size) return [];
    const { probes } = sizeOf(node);
    if (probes) return [stage(node, "preparation: find record boundaries", probes)];
    if (operation.kind === "kernel" && operation.type === "zipWithIndex") {
      return [stage(inputs[0], "preparation: count for zipWithIndex")];
    }
    const isOpenRange = partitioning?.kind === "range" && partitioning.basis && partitioning.numPartitions !== 1;
    const samples = isOpenRange && operation.kind === "exchange";
    return samples ? [stage(inputs[0], "preparation: sample sort keys")] : [];
  }

  const before = lineageOf(root).flatMap((node) => [
    ...preparatoryStages(node),
    ...(readsShuffle(node) ? [mapStage(node)] : []),
  ]);
  return [...before, stage(root, "result")];
}
