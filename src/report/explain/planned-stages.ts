import type { DraftPlanner } from "../../driver/draft-planner.ts";
import { isFullyCached, stageNodes } from "../../driver/stage-outline.ts";
import { lineageOf } from "../../plan/lineage.ts";
import { type PhysicalNode, partitionCount } from "../../plan/physical-node.ts";
import type { Sink } from "../../plan/sink.ts";
import { mapStageOf } from "../../plan/stage.ts";
import { type PushedScan, pushedScans } from "../../planner/scan-pushdown.ts";

/** A stage that an action would run or skip. */
export interface PlannedStage {
  readonly purpose: string;
  /** Sources come first. */
  readonly nodes: readonly PhysicalNode[];
  /** The nodes that its tasks would compute or fetch. */
  readonly needed: ReadonlySet<PhysicalNode>;
  /** The needed nodes that are wholly in the cache. */
  readonly cached: ReadonlySet<PhysicalNode>;
  readonly last: PhysicalNode;
  /** What the stage reads of its file sources. */
  readonly scans: ReadonlyMap<PhysicalNode, PushedScan>;
  /** The shuffle that the stage fills. */
  readonly shuffle?: PhysicalNode;
  readonly tasks: number;
  /** Why the stage has no tasks. */
  readonly skippedBecause?: string;
}

/** The stages behind `root` in an order in which they could run, the action's own last. */
export function plannedStages(root: PhysicalNode, { stored, preparations }: DraftPlanner): PlannedStage[] {
  const missing = (shuffle: PhysicalNode): number => partitionCount(shuffle.inputs[0]) - stored.mapOutputCount(shuffle);
  const isAtHand = (node: PhysicalNode): boolean =>
    isFullyCached(node, stored) || (stored.mapOutputCount(node) > 0 && missing(node) === 0);
  const reached = new Set(lineageOf(root, (node) => (isAtHand(node) ? [] : node.inputs)));

  function stage(last: PhysicalNode, sink: Sink, purpose: string, tasks = partitionCount(last)): PlannedStage {
    const { nodes, needed } = stageNodes(last, stored);
    const cached = new Set([...needed].filter((node) => isFullyCached(node, stored)));
    return { nodes, needed, cached, last, purpose, tasks, scans: pushedScans({ node: last, sink }) };
  }

  function mapStage(shuffle: PhysicalNode): PlannedStage {
    const planned = {
      ...stage(shuffle.inputs[0], mapStageOf(shuffle).sink, `shuffle for ${shuffle.origin.operator}`, missing(shuffle)),
      shuffle,
    };
    if (reached.has(shuffle) && !isAtHand(shuffle)) return planned;
    return { ...planned, tasks: 0, skippedBecause: isAtHand(shuffle) ? "already computed" : "not needed" };
  }

  const before = lineageOf(root).flatMap((node) => [
    ...(node.operation.kind === "shuffle" ? [mapStage(node)] : []),
    ...(preparations.get(node.dataset) ?? []).map(({ purpose, tasks, sink }) =>
      stage(node, sink, `preparation: ${purpose}`, tasks),
    ),
  ]);
  return [...before, stage(root, { type: "spool" }, "result")];
}
