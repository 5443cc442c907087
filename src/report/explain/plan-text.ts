import type { Engine } from "../../driver/engine.ts";
import { mayBroadcast, type SizeOf } from "../../driver/forecast.ts";
import { cachedPartitions, oneForEachCall, siteOf } from "../../driver/stage-outline.ts";
import type { Platform } from "../../executors/executor.ts";
import { noUsage, type Usage } from "../../plan/invocation.ts";
import type { PlanNode } from "../../plan/plan-node.ts";
import { costOf } from "../../plan/prices.ts";
import type { OutputTable } from "../../scheduler/output-table.ts";
import { describePaths } from "../debug-string.ts";
import { formatBytes, formatCount, formatCounted, formatDuration, formatUsd } from "../page/amounts.js";
import { printable } from "../printable.ts";
import { ASSUMED_PACE, Estimator } from "./estimate.ts";
import { expectedPlan } from "./expected-plan.ts";
import { type PlannedStage, plannedStages } from "./planned-stages.ts";

interface Plan {
  readonly sizeOf: SizeOf;
  readonly table: OutputTable;
  /** Each stage's number, by the node that reads its shuffle. */
  readonly writers: ReadonlyMap<PlanNode | undefined, number>;
}

export async function planText(engine: Engine, node: PlanNode): Promise<string> {
  const { root, sizeOf } = await expectedPlan(engine, node);
  const { platform } = engine.backend;
  const { table } = engine.dispatcher;
  const stages = plannedStages(root, sizeOf, table);
  const plan = { sizeOf, table, writers: new Map(stages.map(({ reader }, index) => [reader, index + 1])) };
  const estimator = platform.backend === "lambda" ? new Estimator(sizeOf, platform, engine.economy) : undefined;
  const usages = estimator ? stages.map((stage) => estimator.usageOf(stage)) : [];

  const paragraphs = stages.map((stage, index) => [
    `Stage ${index + 1}: ${stageHeading(stage, sizeOf)}`,
    ...operatorLines(stage, plan),
    ...(estimator && stage.tasks > 0 ? [`  Estimate: ${usageText(usages[index], platform)}`] : []),
  ]);
  paragraphs.unshift([summary(stages, sizeOf, platform)]);
  if (estimator) paragraphs.push(totalLines(usages, platform));
  return paragraphs.map((lines) => lines.map(printable).join("\n")).join("\n\n");
}

function summary(stages: readonly PlannedStage[], sizeOf: SizeOf, { backend }: Platform): string {
  const toRun = stages.filter(({ skippedBecause }) => !skippedBecause);
  const tasks = toRun.reduce((sum, stage) => sum + stage.tasks, 0);
  const about = toRun.every(({ last }) => sizeOf(last).certain) ? "" : "about ";
  const skipped = toRun.length < stages.length ? ` (${formatCount(stages.length - toRun.length)} skipped)` : "";
  return `An action runs ${formatCounted(toRun.length, "stage")}${skipped} and ${about}${formatCounted(tasks, "task")} on ${backend}.`;
}

function stageHeading({ purpose, last, tasks, skippedBecause }: PlannedStage, sizeOf: SizeOf): string {
  const { partitions, certain } = sizeOf(last);
  const count = formatCounted(partitions, "partition");
  if (skippedBecause) return `${purpose}, ${count}, skipped: ${skippedBecause}`;
  if (!certain) return `${purpose}, about ${count} (sized from the data)`;
  return `${purpose}, ${count}${tasks < partitions ? `, ${formatCount(tasks)} to run` : ""}`;
}

function operatorLines(stage: PlannedStage, plan: Plan): string[] {
  const { shown, omitted } = oneForEachCall(stage.nodes);
  const readsByCall = new Map<PlanNode["origin"], number[]>();
  for (const node of stage.nodes) {
    const writer = plan.writers.get(node);
    if (writer) readsByCall.set(node.origin, [...(readsByCall.get(node.origin) ?? []), writer]);
  }
  const rows = shown.map((node) => {
    const reads = readsByCall.get(node.origin);
    readsByCall.delete(node.origin);
    const notes = [reads && `reads stage ${reads.join(" and ")}`, ...notesOn(node, stage, plan)];
    return { operator: node.origin.operator, site: siteOf(node.origin) ?? "", notes: notes.filter(Boolean).join("; ") };
  });
  const operatorColumns = Math.max(...rows.map(({ operator }) => operator.length));
  const siteColumns = Math.max(...rows.map(({ site }) => site.length));
  const lines = rows.map(({ operator, site, notes }) =>
    `  ${operator.padEnd(operatorColumns)}  ${site.padEnd(siteColumns)}  ${notes}`.trimEnd(),
  );
  if (omitted > 0) lines.splice(lines.length / 2, 0, `  ... ${formatCount(omitted)} more`);
  return lines;
}

function notesOn(node: PlanNode, stage: PlannedStage, plan: Plan): (string | false | undefined)[] {
  const { name, externalInput, operation } = node;
  const runs = !stage.skippedBecause;
  const bytes = formatBytes(plan.sizeOf(node).estimatedBytes);
  return [
    name && JSON.stringify(name),
    externalInput && `${describePaths(externalInput.paths)} (${bytes})`,
    runs && !stage.needed.has(node) && "skipped",
    runs && cacheNote(node, stage, plan.table),
    checkpointNote(node),
    mayBroadcast(node) && "may broadcast a small side, and not shuffle the other",
    "broadcast" in operation && operation.broadcast && `broadcasts its ${operation.build} side`,
  ];
}

function cacheNote(node: PlanNode, { cached }: PlannedStage, table: OutputTable): string | undefined {
  if (node.internal || !node.persistence) return undefined;
  const { level } = node.persistence;
  if (cached.has(node)) return `read from the cache (${level})`;
  const held = cachedPartitions(node, table);
  return held > 0 ? `${formatCounted(held, "partition")} cached (${level})` : `will be cached (${level})`;
}

function checkpointNote({ operation, checkpoint }: PlanNode): string | undefined {
  if (operation.kind === "source" && operation.type === "checkpoint") return "read from its checkpoint";
  if (!checkpoint) return undefined;
  const mayReuse = checkpoint.name !== undefined && checkpoint.state === "marked";
  return `will be checkpointed${mayReuse ? `, unless an earlier run's ${JSON.stringify(checkpoint.name)} is reused` : ""}`;
}

function usageText(usage: Usage, { usdPerGbSecond }: Platform): string {
  return [
    formatCounted(usage.invocations, "invocation"),
    formatCounted(usage.s3Gets, "S3 GET"),
    formatCounted(usage.s3Puts, "S3 PUT"),
    `${usage.gbSeconds < 100 ? usage.gbSeconds.toFixed(1) : formatCount(usage.gbSeconds)} GB-seconds`,
    formatUsd(costOf(usage, usdPerGbSecond)),
  ].join(", ");
}

function totalLines(usages: readonly Usage[], platform: Platform): string[] {
  const total = noUsage();
  for (const usage of usages) for (const name of Object.keys(total) as (keyof Usage)[]) total[name] += usage[name];
  const { bytesPerSecond, secondsPerInvocation } = ASSUMED_PACE;
  const pace = `${formatBytes(bytesPerSecond)} a second and ${formatDuration(secondsPerInvocation * 1000)} an invocation`;
  return [
    `Estimated total: ${usageText(total, platform)}`,
    `These are estimates at list prices, for tasks that take ${pace}.`,
    "They know nothing of filters, compression, slow functions, retries, or what the action saves.",
  ];
}
