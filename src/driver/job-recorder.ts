import type { EventEmitter } from "node:events";
import { noUsage, type Reply, type Usage } from "../plan/invocation.ts";
import { emptyMetrics, type TaskOutcome } from "../plan/task-outcome.ts";
import type { OutputTable } from "../scheduler/output-table.ts";
import type { LaunchCommand } from "../scheduler/protocol.ts";
import type { Stage } from "../scheduler/stage.ts";
import type {
  AttemptReport,
  AttemptStatus,
  ContextEvents,
  JobReport,
  StageOutline,
  StageReport,
  Totals,
} from "./job-report.ts";
import { outlineOf, parentStagesOf } from "./stage-outline.ts";

export interface EndedLaunch {
  readonly launch: LaunchCommand;
  readonly reply: Reply;
  readonly usd: number;
  readonly startedAtMs: number;
  /** The ids of the tasks whose work counts. */
  readonly committed: ReadonlySet<number>;
  readonly aborted: boolean;
}

function noTotals(): Totals {
  const counts = { tasksRun: 0, attemptsFailed: 0, speculativeAttempts: 0, throttles: 0, coldStarts: 0, costUsd: 0 };
  return { ...counts, ...emptyMetrics(), ...noUsage() };
}

/** Keeps one job's report up to date, and tells the context's listeners. */
export class JobRecorder {
  readonly report: JobReport;
  readonly #table: OutputTable;
  readonly #events: EventEmitter<ContextEvents>;
  readonly #startedAtMs = performance.now();
  readonly #stages = new Map<number, StageReport>();
  readonly #labels = new Map<number, Pick<StageOutline, "kind" | "name">>();
  #announced = false;

  constructor(
    heading: Pick<JobReport, "id" | "action" | "site" | "backend">,
    table: OutputTable,
    events: EventEmitter<ContextEvents>,
  ) {
    const lists = { stages: [], skippedStages: [], checkpointsReused: [] };
    this.report = {
      ...heading,
      status: "running",
      startedAt: Date.now(),
      durationMs: 0,
      shufflesRun: 0,
      ...noTotals(),
      ...lists,
    };
    this.#table = table;
    this.#events = events;
  }

  /** An action is announced at once. A question about an RDD is a job only if it turns out to need tasks. */
  announce(): void {
    if (this.#announced) return;
    this.#announced = true;
    this.#events.emit("jobStart", this.report);
  }

  label(stage: Stage, kind: StageOutline["kind"], name: string): void {
    this.#labels.set(stage.id, { kind, name });
  }

  launched({ stage, speculative }: LaunchCommand): void {
    this.announce();
    if (!this.#stages.has(stage.id)) this.#beginStage(stage);
    if (speculative) this.#add(stage, { speculativeAttempts: 1 });
  }

  ended({ launch, reply, usd, startedAtMs, committed, aborted }: EndedLaunch): void {
    const { stage, tasks, lane, speculative } = launch;
    const { coldStart, outcomes } = reply;
    const throttles = Number(outcomes[0].status === "throttled");
    this.#add(stage, { ...reply.usage, costUsd: usd, coldStarts: Number(coldStart), throttles });
    const times = { startMs: startedAtMs - this.#startedAtMs, endMs: performance.now() - this.#startedAtMs };
    const stageReport = this.#stages.get(stage.id) as StageReport;
    for (const [index, { id, partition, attempt }] of tasks.entries()) {
      const outcome = outcomes[index];
      const status = statusOf(outcome, committed.has(id), aborted);
      if (!status) continue;
      const metrics = outcome.status === "succeeded" && committed.has(id) ? outcome.metrics : undefined;
      const error = status === "failed" ? errorOf(outcome) : undefined;
      const entry: AttemptReport = {
        partition,
        attempt,
        lane,
        ...times,
        status,
        speculative,
        coldStart,
        error,
        metrics,
      };
      this.#add(stage, {
        ...metrics,
        tasksRun: Number(status === "succeeded"),
        attemptsFailed: Number(status === "failed"),
      });
      stageReport.attempts.push(entry);
      this.#events.emit("taskEnd", this.report, stageReport, entry);
    }
  }

  /** Requests that the driver made itself. */
  spent(usage: Usage, usd: number): void {
    addTo(this.report, { ...usage, costUsd: usd });
  }

  finish(status: JobReport["status"], error?: string): void {
    Object.assign(this.report, { status, error, durationMs: performance.now() - this.#startedAtMs });
    if (this.#announced) this.#events.emit("jobEnd", this.report);
  }

  #beginStage(stage: Stage): void {
    const { stages, skippedStages } = this.report;
    const report: StageReport = { ...this.#outline(stage), ...noTotals(), attempts: [] };
    this.#stages.set(stage.id, report);
    stages.push(report);
    const wasSkipped = skippedStages.findIndex(({ id }) => id === stage.id);
    if (wasSkipped >= 0) skippedStages.splice(wasSkipped, 1);
    for (const parent of parentStagesOf(stage, this.#table)) {
      const known = this.#stages.has(parent.id) || skippedStages.some(({ id }) => id === parent.id);
      if (!known) skippedStages.push(this.#outline(parent));
    }
    if (stage.sink.type === "shuffle" && stage.sink.merge?.level !== "second") this.report.shufflesRun++;
    this.#events.emit("stageStart", this.report, report);
  }

  #outline(stage: Stage): StageOutline {
    const { operator } = (stage.shuffle ?? stage.node).origin;
    const { kind, name } = this.#labels.get(stage.id) ?? { kind: stage.shuffle ? "map" : "store", name: operator };
    return outlineOf(stage, this.#table, kind, name);
  }

  #add(stage: Stage, amounts: Partial<Totals>): void {
    addTo(this.report, amounts);
    addTo(this.#stages.get(stage.id) as StageReport, amounts);
  }
}

function addTo(totals: Totals, amounts: Partial<Totals>): void {
  for (const name in amounts) totals[name as keyof Totals] += amounts[name as keyof Totals] ?? 0;
}

/** Nothing, for a task that did not run. */
function statusOf(outcome: TaskOutcome, committed: boolean, aborted: boolean): AttemptStatus | undefined {
  if (outcome.status === "throttled" || outcome.status === "deferred") return undefined;
  if (outcome.status === "succeeded" && committed) return outcome.resumeAt ? "continued" : "succeeded";
  if (outcome.status === "succeeded" || aborted) return "superseded";
  const onlyCache = outcome.status === "inputMissing" && outcome.missing.every(({ kind }) => kind === "block");
  return onlyCache ? "cacheMiss" : "failed";
}

function errorOf(outcome: TaskOutcome): string {
  if (outcome.status === "threw") return `${outcome.error.name}: ${outcome.error.message}`;
  return outcome.status === "lost" ? outcome.message : "Some of its input was missing, and is made again.";
}
