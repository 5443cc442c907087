import { narrowLineageOf } from "../plan/lineage.ts";
import { type PlanNode, partitionCount } from "../plan/plan-node.ts";
import type { OutputTable } from "../scheduler/output-table.ts";
import type { Stage } from "../scheduler/stage.ts";
import type { OperatorReport, StageOutline } from "./job-report.ts";

/** Of a longer chain, a report shows both ends. */
const MAX_OPERATORS = 200;

export function parentStagesOf(stage: Stage, table: OutputTable): Stage[] {
  const shuffles = narrowLineageOf(stage.node).filter(({ operation }) => operation.kind === "shuffle");
  return shuffles.map((shuffle) => table.mapStage(shuffle));
}

/** A stage as plain data, which keeps no RDD alive. */
export function outlineOf(stage: Stage, table: OutputTable, kind: StageOutline["kind"], name: string): StageOutline {
  // The last node of each call stands for it.
  const lastNodes = new Map(narrowLineageOf(stage.node).map((node) => [node.origin, node]));
  const nodes = [...lastNodes.values()];
  nodes.splice(MAX_OPERATORS / 2, nodes.length - MAX_OPERATORS);
  return {
    id: stage.id,
    name,
    kind,
    parents: parentStagesOf(stage, table).map(({ id }) => id),
    operators: nodes.map(operatorOf),
    partitions: partitionCount(stage.node),
  };
}

function operatorOf({ id, origin, name, persistence, operation, partsFolder, internal }: PlanNode): OperatorReport {
  const checkpointed = partsFolder !== undefined || (operation.kind === "source" && operation.type === "checkpoint");
  const storageLevel = internal ? undefined : persistence?.level;
  return { rdd: id, operator: origin.operator, name, site: origin.site(), storageLevel, checkpointed };
}
