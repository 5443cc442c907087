import type { JobReport, StageReport } from "../../driver/job-report.ts";
import { formatCount, formatCounted, formatDuration, formatUsd } from "../page/amounts.js";

export function jobTitle({ id, action, site }: JobReport): string {
  return `job ${id} ${action}${site ? ` at ${site}` : ""}`;
}

export function stageTitle({ id, name, site, operators }: StageReport): string {
  const rddName = operators.findLast((operator) => operator.name)?.name;
  return [`stage ${id}`, name, rddName && `"${rddName}"`, site].filter(Boolean).join(" ");
}

/** Spend comes first, where a narrow terminal does not cut it off. */
export function jobFigures(job: JobReport): string {
  const { backend, costUsd, status, tasksRun, attemptsFailed, throttles } = job;
  const figures = [
    (backend === "lambda" || costUsd > 0) && formatUsd(costUsd),
    formatDuration(status === "running" ? Date.now() - job.startedAt : job.durationMs),
    `${formatCounted(tasksRun, "task")} on ${backend}`,
    attemptsFailed > 0 && formatCounted(attemptsFailed, "failed attempt"),
    throttles > 0 && `${formatCount(throttles)} throttled`,
  ];
  return figures.filter(Boolean).join(", ");
}

/** A task that is run again after a loss counts once. */
export function tasksDone({ tasksRun, partitions }: StageReport): number {
  return Math.min(tasksRun, partitions);
}

export function stageCounts(stage: StageReport): string {
  const running = stage.tasksRunning > 0 ? ` +${formatCount(stage.tasksRunning)}` : "";
  return `${formatCount(tasksDone(stage))}/${formatCount(stage.partitions)}${running}`;
}
