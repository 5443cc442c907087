import { inspect } from "node:util";
import { noUsage, type Reply, type Usage } from "../plan/invocation.ts";
import type { Stage } from "../plan/stage.ts";
import { emptyMetrics, type SourceRead, type TaskOutcome } from "../plan/task-outcome.ts";
import type { LaunchCommand, StoredOutputs } from "../scheduler/protocol.ts";
import type {
  AttemptReport,
  AttemptStatus,
  ContextEvents,
  JobEvents,
  JobReport,
  StageOutline,
  StageReport,
  Totals,
} from "./job-report.ts";
import { SkippedStages } from "./skipped-stages.ts";
import { outlineOf, type StageLabel } from "./stage-outline.ts";

export interface EndedLaunch {
  readonly launch: LaunchCommand;
  readonly reply: Reply;
  readonly usd: number;
  readonly startedAtMs: number;
  readonly endedAtMs: number;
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
  readonly #stored: StoredOutputs;
  readonly #events: JobEvents;
  readonly #startedAtMs = performance.now();
  readonly #stages = new Map<number, StageReport>();
  readonly #skipped: SkippedStages;
  readonly #launches = new Set<number>();
  readonly #labels = new Map<number, StageLabel>();
  /** The longest reading of each source partition. */
  readonly #reads = new Map<string, SourceRead>();
  #announced = false;

  constructor(
    heading: Pick<JobReport, "id" | "action" | "site" | "backend">,
    stored: StoredOutputs,
    events: JobEvents,
  ) {
    const lists = { stages: [], skippedStages: [], checkpointsReused: [] };
    this.report = {
      ...heading,
      status: "running",
      startedAt: Date.now(),
      durationMs: 0,
      shufflesRun: 0,
      skippedStagesOmitted: 0,
      ...noTotals(),
      ...lists,
    };
    this.#stored = stored;
    this.#skipped = new SkippedStages(this.report, stored);
    this.#events = events;
  }

  /** An action is announced at once. A question about an RDD is a job only if it turns out to need tasks. */
  announce(): void {
    if (this.#announced) return;
    this.#announced = true;
    this.#tell("jobStart", this.report);
  }

  label(stage: Stage, kind: StageOutline["kind"], name: string): void {
    this.#labels.set(stage.id, kind === "result" ? { kind, name, site: this.report.site } : { kind, name });
  }

  launched({ launch, stage, tasks, speculative }: LaunchCommand): void {
    const stageReport = this.#reportOf(stage);
    this.#launches.add(launch);
    stageReport.tasksRunning += tasks.length;
    if (speculative) this.#add(stageReport, { speculativeAttempts: 1 });
  }

  ended({ launch, reply, usd, startedAtMs, endedAtMs, committed, aborted }: EndedLaunch): void {
    const { tasks, lane, speculative } = launch;
    const { coldStart, outcomes, usage } = reply;
    const stage = this.#reportOf(launch.stage);
    if (this.#launches.delete(launch.launch)) stage.tasksRunning -= tasks.length;
    const throttles = Number(outcomes[0].status === "throttled");
    this.#add(stage, usage);
    this.#add(stage, { costUsd: usd, coldStarts: Number(coldStart), throttles });

    const [startMs, endMs] = [this.#sinceStartMs(startedAtMs), this.#sinceStartMs(endedAtMs)];
    for (const [index, { id, partition, attempt }] of tasks.entries()) {
      const outcome = outcomes[index];
      const status = statusOf(outcome, committed.has(id), aborted);
      if (!status) continue;
      const { metrics, reads = [] } = outcome.status === "succeeded" && committed.has(id) ? outcome : {};
      for (const read of reads) this.#countOnce(read);
      const error = status === "failed" ? errorOf(outcome) : undefined;
      const times = { startMs, endMs, durationMs: outcome.durationMs && toMicrosecond(outcome.durationMs) };
      this.#note(stage, { partition, attempt, lane, ...times, status, speculative, coldStart, error, metrics });
    }
  }

  /** Requests that the driver made itself. */
  spent(usage: Usage, usd: number): void {
    addTo(this.report, { ...usage, costUsd: usd });
  }

  finish(status: JobReport["status"], error?: string): void {
    Object.assign(this.report, { status, error, durationMs: this.#sinceStartMs(performance.now()) });
    if (this.#announced) this.#tell("jobEnd", this.report);
  }

  #sinceStartMs(atMs: number): number {
    return toMicrosecond(atMs - this.#startedAtMs);
  }

  /** A stage's totals say what its tasks read. The job's count each input record once, however often it is read. */
  #countOnce(read: SourceRead): void {
    const earlier = this.#reads.get(read.key);
    const longest = { ...read };
    for (const name of ["recordsRead", "badRecords"] as const) {
      const counted = earlier?.[name] ?? 0;
      longest[name] = Math.max(counted, read[name]);
      this.report[name] += longest[name] - counted;
    }
    this.#reads.set(read.key, longest);
  }

  #note(stage: StageReport, attempt: AttemptReport): void {
    const { status, metrics } = attempt;
    if (metrics) {
      addTo(stage, metrics);
      addTo(this.report, { ...metrics, recordsRead: 0, badRecords: 0 });
    }
    this.#add(stage, { tasksRun: Number(status === "succeeded"), attemptsFailed: Number(status === "failed") });
    stage.attempts.push(attempt);
    this.#tell("taskEnd", this.report, stage, attempt);
  }

  #reportOf(stage: Stage): StageReport {
    return this.#stages.get(stage.id) ?? this.#beginStage(stage);
  }

  #beginStage(stage: Stage): StageReport {
    this.announce();
    const report: StageReport = { ...this.#outline(stage), ...noTotals(), tasksRunning: 0, attempts: [] };
    this.#stages.set(stage.id, report);
    this.report.stages.push(report);
    this.#skipped.began(stage);
    if (stage.sink.type === "shuffle" && stage.sink.merge?.level !== "second") this.report.shufflesRun++;
    // A stage is launched while the task that it waited for is still being recorded. Listeners hear of that one first.
    queueMicrotask(() => this.#tell("stageStart", this.report, report));
    return report;
  }

  #outline(stage: Stage): StageOutline {
    return outlineOf(stage, this.#stored, this.#labels.get(stage.id));
  }

  #add(stage: StageReport, amounts: Partial<Totals>): void {
    addTo(this.report, amounts);
    addTo(stage, amounts);
  }

  /** This avoids `emit`, which would let one listener's error reach the engine and keep the event from the others. */
  #tell<Event extends keyof ContextEvents>(event: Event, ...args: ContextEvents[Event]): void {
    for (const listener of this.#events.rawListeners<keyof ContextEvents>(event)) {
      try {
        const result: unknown = Reflect.apply(listener, undefined, args);
        if (result instanceof Promise) result.catch((error) => warnOnce(listener, event, error));
      } catch (error) {
        warnOnce(listener, event, error);
      }
    }
  }
}

/** More digits would only lengthen the run's record. */
function toMicrosecond(ms: number): number {
  return Math.round(ms * 1000) / 1000;
}

const listenersWarnedOf = new WeakSet<object>();

function warnOnce(listener: object, event: string, error: unknown): void {
  if (listenersWarnedOf.has(listener)) return;
  listenersWarnedOf.add(listener);
  const warning = `A ${event} listener threw. The job goes on, and this listener's later errors are not shown.`;
  process.emitWarning(warning, { type: "HibanaWarning", detail: inspect(error) });
}

function addTo(totals: Totals, amounts: Partial<Totals>): void {
  for (const name in amounts) {
    const amount = amounts[name as keyof Totals];
    if (amount) totals[name as keyof Totals] += amount;
  }
}

/** Gives an attempt's status, or undefined for a task that did not run. */
function statusOf(outcome: TaskOutcome, committed: boolean, aborted: boolean): AttemptStatus | undefined {
  if (outcome.status === "throttled" || outcome.status === "deferred") return undefined;
  if (outcome.status === "succeeded" && committed) return outcome.resumeAt ? "continued" : "succeeded";
  if (outcome.status === "succeeded" || outcome.status === "startOver" || aborted) return "superseded";
  const onlyCache = outcome.status === "inputMissing" && outcome.missing.every(({ kind }) => kind === "block");
  return onlyCache ? "cacheMiss" : "failed";
}

function errorOf(outcome: TaskOutcome): string {
  if (outcome.status === "threw") return `${outcome.error.name}: ${outcome.error.message}`;
  return outcome.status === "lost" ? outcome.message : "Some of its input was missing, and is made again.";
}
