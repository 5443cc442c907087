import type { DraftPlanner } from "../../driver/draft-planner.ts";
import { cachedPartitions, oneForEachCall, siteOf } from "../../driver/stage-outline.ts";
import type { Platform } from "../../executors/executor.ts";
import { formatOf } from "../../formats/formats.ts";
import { noUsage, type Usage } from "../../plan/invocation.ts";
import { LogicalNode, type Origin } from "../../plan/logical-node.ts";
import type { PhysicalNode } from "../../plan/physical-node.ts";
import { costOf } from "../../plan/prices.ts";
import { mayYetBroadcast } from "../../planner/lower.ts";
import { ALL_RECORDS } from "../../planner/requirements.ts";
import { describeScan } from "../../planner/scan-pushdown.ts";
import type { StoredOutputs } from "../../scheduler/protocol.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import { formatBytes, formatCount, formatCounted, formatDuration, formatUsd } from "../page/amounts.js";
import { printable } from "../printable.ts";
import { describePaths } from "./debug-string.ts";
import { ASSUMED_PACE, estimateUsage } from "./estimate.ts";
import { type PlannedStage, plannedStages } from "./planned-stages.ts";

/** What an action on `root` would run, as text. */
export async function planText(draft: DraftPlanner, root: LogicalNode): Promise<string> {
  const { platform } = draft;
  const stages = plannedStages(await draft.planner.planAction(root, ALL_RECORDS), draft);
  const numbers = new Map(stages.map(({ shuffle }, index) => [shuffle, index + 1]));
  const usages = platform.backend === "lambda" ? estimateUsage(stages, draft) : undefined;

  const reads = await Promise.all(stages.map((stage) => readingNotes(stage, draft.store)));

  const paragraphs = stages.map((stage, index) => [
    `Stage ${index + 1}: ${stageHeading(stage)}`,
    ...operatorLines(stage, numbers, reads[index], draft),
    ...(usages && stage.tasks > 0 ? [`  Estimate: ${usageText(usages[index], platform)}`] : []),
  ]);
  paragraphs.unshift([summary(stages, platform)]);
  if (usages) paragraphs.push(totalLines(usages, platform));
  return paragraphs.map((lines) => lines.map(printable).join("\n")).join("\n\n");
}

function summary(stages: readonly PlannedStage[], { backend }: Platform): string {
  const toRun = stages.filter(({ skippedBecause }) => !skippedBecause);
  const tasks = toRun.reduce((sum, stage) => sum + stage.tasks, 0);
  const about = toRun.every(({ last }) => !last.size.isGuess) ? "" : "about ";
  const skipped = toRun.length < stages.length ? ` (${formatCount(stages.length - toRun.length)} skipped)` : "";
  return `An action runs ${formatCounted(toRun.length, "stage")}${skipped} and ${about}${formatCounted(tasks, "task")} on ${backend}.`;
}

function stageHeading({ purpose, last, tasks, skippedBecause }: PlannedStage): string {
  const { partitions, isGuess } = last.size;
  const count = formatCounted(partitions, "partition");
  if (skippedBecause) return `${purpose}, ${count}, skipped: ${skippedBecause}`;
  if (isGuess) return `${purpose}, about ${count} (sized from the data)`;
  return `${purpose}, ${count}${tasks < partitions ? `, ${formatCount(tasks)} to run` : ""}`;
}

/** `numbers` gives the number of the stage that fills each shuffle. */
function operatorLines(
  stage: PlannedStage,
  numbers: ReadonlyMap<unknown, number>,
  readings: ReadonlyMap<PhysicalNode, string>,
  draft: DraftPlanner,
): string[] {
  const { shown, omitted } = oneForEachCall(stage.nodes);
  const readsByCall = new Map<Origin, number[]>();
  for (const node of stage.nodes) {
    const writer = numbers.get(node);
    if (writer) readsByCall.set(node.origin, [...(readsByCall.get(node.origin) ?? []), writer]);
  }
  const rows = shown.map((node) => {
    const reads = readsByCall.get(node.origin);
    readsByCall.delete(node.origin);
    const notes = [reads && `reads stage ${reads.join(" and ")}`, ...notesOn(node, stage, draft), readings.get(node)];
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

/** What the stage would read of each of its file sources. */
async function readingNotes(
  { scans, needed, skippedBecause }: PlannedStage,
  store: ObjectStore,
): Promise<Map<PhysicalNode, string>> {
  const notes = new Map<PhysicalNode, string>();
  for (const [node, pushed] of skippedBecause ? [] : scans) {
    if (!needed.has(node)) continue;
    const splits = (node.data ?? []).flatMap((data) => (data.kind === "splits" ? data.splits : []));
    const share = await formatOf(pushed.scan).summarize?.(store, pushed.scan, splits);
    notes.set(node, `reads ${describeScan(pushed)}${share ? ` (${share})` : ""}`);
  }
  return notes;
}

function notesOn(node: PhysicalNode, stage: PlannedStage, draft: DraftPlanner): (string | false | undefined)[] {
  const { name, dataset, operation, size } = node;
  const logical = dataset instanceof LogicalNode ? dataset : undefined;
  const runs = !stage.skippedBecause;
  return [
    name && JSON.stringify(name),
    logical?.externalInput && `${describePaths(logical.externalInput.paths)} (${formatBytes(size.estimatedBytes)})`,
    runs && !stage.needed.has(node) && "skipped",
    runs && cacheNote(node, stage, draft.stored),
    logical && checkpointNote(logical, node, draft),
    logical && mayYetBroadcast(logical, draft.decisions) && "may broadcast a small side, and not shuffle the other",
    "broadcast" in operation && operation.broadcast && `broadcasts its ${operation.build} side`,
  ];
}

function cacheNote(node: PhysicalNode, { cached }: PlannedStage, stored: StoredOutputs): string | undefined {
  if (node.internal || !node.persistence) return undefined;
  const { level } = node.persistence;
  if (cached.has(node)) return `read from the cache (${level})`;
  const held = cachedPartitions(node, stored);
  return held > 0 ? `${formatCounted(held, "partition")} cached (${level})` : `will be cached (${level})`;
}

function checkpointNote(node: LogicalNode, { operation }: PhysicalNode, draft: DraftPlanner): string | undefined {
  if (operation.kind === "source" && operation.type === "checkpoint") return "read from its checkpoint";
  const request = draft.decisions.checkpointRequests.get(node);
  if (!request) return undefined;
  const mayReuse = request.name !== undefined && draft.checkpointStateOf(node) === "marked";
  return `will be checkpointed${mayReuse ? `, unless an earlier run's ${JSON.stringify(request.name)} is reused` : ""}`;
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
