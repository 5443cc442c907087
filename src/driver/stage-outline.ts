import { remembered } from "../core/remembered.ts";
import { lineageOf } from "../plan/lineage.ts";
import type { Origin } from "../plan/logical-node.ts";
import { narrowLineageOf, type PhysicalNode, partitionCount } from "../plan/physical-node.ts";
import { parentStagesOf, type Stage } from "../plan/stage.ts";
import { describeScan, pushedScans } from "../planner/scan-pushdown.ts";
import type { StoredOutputs } from "../scheduler/protocol.ts";
import type { OperatorReport, StageOutline } from "./job-report.ts";

/** A report shows only the two ends of a longer chain of operators. */
const MAX_OPERATORS = 200;

/** Finding a site reads source maps, and a loop asks for the same ones in every job. */
const sites = new WeakMap<Origin, string | undefined>();

export type StageLabel = Pick<StageOutline, "kind" | "name" | "site">;

/** A stage as plain data, which keeps no RDD alive. */
export function outlineOf(stage: Stage, stored: StoredOutputs, label?: StageLabel): StageOutline {
  const { origin } = stage.shuffle ?? stage.node;
  const { nodes, needed } = stageNodes(stage.node, stored);
  const { shown, omitted } = oneForEachCall(nodes);
  const scans = pushedScans(stage);
  return {
    id: stage.id,
    name: origin.operator,
    kind: stage.shuffle ? "map" : "store",
    site: siteOf(origin),
    ...label,
    parents: parentStagesOf(stage).map(({ id }) => id),
    operators: shown.map((node) => ({
      ...operatorOf(node, stored, !needed.has(node)),
      reads: describeScan(scans.get(node)),
    })),
    operatorsOmitted: omitted,
    partitions: partitionCount(stage.node),
  };
}

export function cachedPartitions(node: PhysicalNode, stored: StoredOutputs): number {
  return node.persistence ? stored.blockCount(node.dataset) : 0;
}

export function isFullyCached(node: PhysicalNode, stored: StoredOutputs): boolean {
  const cached = cachedPartitions(node, stored);
  return cached > 0 && cached === partitionCount(node);
}

/** The nodes of the stage that ends in `last`, sources first, and those of them that no cache stands in for. */
export function stageNodes(
  last: PhysicalNode,
  stored: StoredOutputs,
): { nodes: PhysicalNode[]; needed: Set<PhysicalNode> } {
  const needed = lineageOf(last, (node) =>
    node.operation.kind === "shuffle" || isFullyCached(node, stored) ? [] : node.inputs,
  );
  return { nodes: narrowLineageOf(last), needed: new Set(needed) };
}

/** A call in the user's program may make several nodes. Its last one stands for it. */
export function oneForEachCall(nodes: readonly PhysicalNode[]): { shown: PhysicalNode[]; omitted: number } {
  const lastNodes = new Map(nodes.map((node) => [node.origin, node]));
  const shown = nodes.filter((node) => !node.internal || lastNodes.get(node.origin) === node);
  const omitted = shown.splice(MAX_OPERATORS / 2, shown.length - MAX_OPERATORS).length;
  return { shown, omitted };
}

export function siteOf(origin: Origin): string | undefined {
  return remembered(sites, origin, origin.site);
}

function operatorOf(node: PhysicalNode, stored: StoredOutputs, skipped: boolean): OperatorReport {
  const { id, origin, name, persistence, operation, partsFolder, internal } = node;
  return {
    rdd: id,
    operator: origin.operator,
    name,
    site: siteOf(origin),
    storageLevel: internal ? undefined : persistence?.level,
    checkpointed: partsFolder !== undefined || (operation.kind === "source" && operation.type === "checkpoint"),
    fromCache: !skipped && isFullyCached(node, stored),
    skipped,
  };
}
