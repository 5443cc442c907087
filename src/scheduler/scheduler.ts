import type { Succeeded, TaskOutcome } from "../plan/task-outcome.ts";
import { Budget } from "./budget.ts";
import { Demand } from "./demand.ts";
import { type Attempt, type Launch, Launcher } from "./launcher.ts";
import { preferenceFor } from "./locality.ts";
import { isCurrent } from "./output-set.ts";
import { OutputTable } from "./output-table.ts";
import type { Command, Failure, SchedulerEvent, SchedulerSettings, StoredOutputs } from "./protocol.ts";
import { type FailedOutcome, judgeFailure } from "./retry-policy.ts";
import { notePace } from "./shared-invocations.ts";
import { MAX_STARVED_MS } from "./throttle-window.ts";
import type { Request, Work } from "./work.ts";

const MAX_ROLLBACKS = 32;
const MAX_STARTS = 12;

const NOT_DETERMINISTIC: Failure = {
  code: "TASK_FAILED",
  message:
    "Part of a shuffle or of a stored RDD was lost, and computing it again gave other records, because a function " +
    "before it is not deterministic. Results from before and after cannot be mixed. Run the action again, or checkpoint the RDD first.",
};

const STARTED_OVER: Failure = {
  code: "TOO_LARGE",
  message:
    `A task that needs several invocations had to start over ${MAX_STARTS} times, because its input kept changing. ` +
    "Use more partitions or a longer timeout, or checkpoint the RDD first.",
};

/** Decides what runs next. Events go in and commands come out; it does no I/O and reads no clock. */
export class Scheduler {
  readonly #table = new OutputTable();
  readonly #settings: SchedulerSettings;
  readonly #budget: Budget;
  readonly #demand: Demand;
  readonly #launcher: Launcher;
  /** Work that is backing off, and until when. */
  readonly #resting = new Map<Work, number>();
  #commands: Command[] = [];
  #nowMs = 0;

  constructor(settings: SchedulerSettings) {
    this.#settings = settings;
    this.#budget = new Budget(settings);
    this.#demand = new Demand(this.#table, {
      ready: (work, plan) => {
        const preference = preferenceFor(work, plan, this.#launcher.lanes, settings.affinity);
        work.run.ready.add(work, preference, this.#nowMs);
      },
      dropped: (work) => this.#abandon(work),
      satisfied: (request) => this.#finish(request),
    });
    this.#launcher = new Launcher(settings, this.#table, this.#demand, this.#budget);
  }

  get stored(): StoredOutputs {
    return this.#table;
  }

  /** Whether the scheduler has no requests, no wanted work and no running tasks. */
  get isIdle(): boolean {
    const { requests, runs, readyRuns, makers } = this.#demand;
    const parts = [requests, runs, readyRuns, makers, this.#resting, this.#launcher.inFlight];
    return parts.every(({ size }) => size === 0);
  }

  handle(event: SchedulerEvent): Command[] {
    this.#nowMs = event.atMs;
    this.#commands = [];
    this.#apply(event);
    this.#demand.settle();
    for (let launch = this.#launcher.next(event.atMs); launch; launch = this.#launcher.next(event.atMs)) {
      this.#commands.push(launch);
    }
    if (event.type === "tick" && this.#settings.speculation) {
      this.#commands.push(...this.#launcher.copyStragglers(event.atMs));
    }
    const overrun = this.#budget.overrun(event.atMs);
    if (overrun) this.#failAll(overrun);
    if (this.#demand.requests.size === 0) this.#launcher.window.idle();
    return this.#commands;
  }

  #apply(event: SchedulerEvent): void {
    switch (event.type) {
      case "submit": {
        const { request: id, stage, partitions } = event;
        const request = { id, stage, partitions, works: new Set<Work>(), rollbacks: 0 };
        this.#demand.open(request);
        this.#failIfSpoiled(request);
        break;
      }
      case "cancel": {
        const request = this.#demand.requests.get(event.request);
        if (request) this.#demand.close(request);
        break;
      }
      case "ended": {
        const launch = this.#launcher.inFlight.get(event.launch);
        if (launch) this.#launchEnded(launch, event.outcomes, event.usd);
        break;
      }
      case "spent":
        this.#budget.spend(event.usd);
        break;
      case "forget":
        this.#table.forget(event.dataset);
        break;
      case "persisted":
      case "unpersisted":
        this.#table.setPersisted(event.dataset, event.type === "persisted");
        break;
      case "checkpointed":
        this.#table.setCheckpoint(event.dataset, event.parts, event.folder);
        break;
      case "tick":
        this.#wakeRested();
        break;
    }
  }

  #launchEnded(launch: Launch, outcomes: readonly TaskOutcome[], usd: number): void {
    const { window, inFlight } = this.#launcher;
    this.#launcher.end(launch, usd);
    const [first] = outcomes;
    if (first.status === "throttled") window.throttled(inFlight.size, this.#nowMs);
    else window.accepted();
    if (first.status === "succeeded") notePace(launch.run, (this.#nowMs - launch.startedAtMs) / outcomes.length);

    for (const [index, attempt] of launch.attempts.entries()) {
      const outcome = outcomes[index];
      const { work } = attempt;
      if (!work.isWanted) continue;
      const { status } = outcome;
      if (status === "succeeded") this.#succeeded(launch, attempt, outcome);
      else if (status === "throttled" || status === "deferred") this.#notRun(launch, work, status);
      else if (status === "startOver") this.#startOver(attempt);
      else this.#failed(launch, attempt, outcome);
    }

    if (first.status === "throttled" && window.hasStarved(inFlight.size, this.#nowMs)) {
      const message =
        `Lambda refused every invocation for ${MAX_STARVED_MS / 1000} s (${first.message}). ` +
        "Check the functions' reserved concurrency and the account's quota: hibana doctor shows both.";
      this.#failAll({ code: "DEPLOYMENT", message });
    }
  }

  #succeeded(launch: Launch, { work, taskId, inputs, progress }: Attempt, outcome: Succeeded): void {
    const { run, partition, owner } = work;
    run.madeCalls ||= outcome.madeCalls;
    if (progress !== work.progress) {
      this.#tryAgain(work);
      return;
    }
    if (inputs.commitBlocks(outcome.kept, launch.lane) === "rolledBack") this.#rolledBack(owner);
    if (!work.isWanted) return;
    const { reading } = inputs;
    if (!isCurrent(reading) || (progress && !isCurrent(progress.reading))) {
      this.#tryAgain(work);
      return;
    }
    this.#commands.push({ type: "commit", request: owner.id, task: taskId, outcome });

    const { output, resumeAt } = outcome;
    const pieces = [...(progress?.pieces ?? []), output];
    if (resumeAt && !progress && ++work.starts > MAX_STARTS) {
      this.#fail(owner, STARTED_OVER);
      return;
    }
    if (resumeAt) {
      const carried = output.kind === "result" && run.stage.sink.type === "fold" ? output.bytes : undefined;
      const continuation = { from: resumeAt, piece: pieces.length, carried };
      work.progress = { pieces, reading, continuation, blockId: inputs.unrepeatableBlock(resumeAt.node) };
      work.attempts--;
      work.verdict = undefined;
      this.#abortOthers(work);
      this.#demand.review(work);
      return;
    }

    run.durationsMs.push(this.#nowMs - launch.startedAtMs);
    const rolledBack = inputs.commitOutput(run.stage, partition, pieces) === "rolledBack";
    this.#demand.retire(work);
    if (rolledBack) this.#rolledBack(owner);
  }

  #rolledBack(owner: Request): void {
    if (++owner.rollbacks > MAX_ROLLBACKS) this.#fail(owner, NOT_DETERMINISTIC);
    for (const request of this.#demand.requests.values()) this.#failIfSpoiled(request);
  }

  #startOver({ work, progress }: Attempt): void {
    if (progress === work.progress) {
      work.progress = undefined;
      work.startedOver = true;
    }
    this.#tryAgain(work);
  }

  #notRun(launch: Launch, work: Work, reason: "throttled" | "deferred"): void {
    if (reason === "deferred") work.run.tooSlowToShare = true;
    if (launch.speculative) work.speculated = false;
    if (work.launches.size === 0) work.attempts--;
    this.#tryAgain(work);
  }

  #failed(launch: Launch, { work, inputs, progress }: Attempt, outcome: FailedOutcome): void {
    if (outcome.status === "inputMissing") inputs.forgetMissing(outcome.missing);
    if (progress !== work.progress) {
      // Another attempt got further, and this one was aborted for it.
      this.#tryAgain(work);
      return;
    }
    if (outcome.status !== "inputMissing") work.failedOnLane = launch.lane;
    const verdict = judgeFailure(work, outcome, this.#settings.maxAttempts);
    if (!("code" in verdict)) {
      this.#tryAgain(work, verdict.retryAfterMs);
      return;
    }
    const failure = { ...verdict, task: { stage: work.run.stage, partition: work.partition, outcome } };
    // A copy is only an extra chance: it may read other inputs, so its failure never ends an attempt that still runs.
    if (launch.speculative && work.launches.size > 0) return;
    const copyWouldFailToo = outcome.status === "threw" && outcome.error.code !== undefined;
    if (work.launches.size === 0 || copyWouldFailToo) this.#fail(work.owner, failure);
    else work.verdict = failure;
  }

  /** Retries work whose attempt did not count. If another attempt is still running, its outcome decides instead. */
  #tryAgain(work: Work, afterMs = 0): void {
    if (work.launches.size > 0) return;
    if (work.verdict) this.#fail(work.owner, work.verdict);
    else if (afterMs > 0) this.#resting.set(work, this.#nowMs + afterMs);
    else this.#demand.review(work);
  }

  #wakeRested(): void {
    for (const [work, untilMs] of this.#resting) {
      if (untilMs > this.#nowMs) continue;
      this.#resting.delete(work);
      this.#demand.review(work);
    }
  }

  #abandon(work: Work): void {
    this.#resting.delete(work);
    this.#abortOthers(work);
  }

  /** Aborts the work's launches that are still in flight, but for those that another work needs. */
  #abortOthers(work: Work): void {
    for (const id of work.launches) {
      const { attempts } = this.#launcher.inFlight.get(id) as Launch;
      const needed = attempts.some((attempt) => attempt.work !== work && attempt.work.isWanted);
      if (!needed) this.#commands.push({ type: "abort", launch: id });
    }
  }

  #finish(request: Request): void {
    const { id, stage, partitions } = request;
    const committed = this.#table.outputsOf(stage);
    const outputs = partitions.map((partition) => committed.outputs.get(partition) ?? []);
    if (!stage.shuffle) {
      committed.delivered = true;
      for (const partition of partitions) committed.outputs.delete(partition);
    }
    this.#demand.close(request);
    this.#commands.push({ type: "finish", request: id, outputs });
  }

  #fail(request: Request, failure: Failure): void {
    this.#demand.close(request);
    this.#commands.push({ type: "fail", request: request.id, failure });
  }

  #failIfSpoiled(request: Request): void {
    if (this.#table.outputsOf(request.stage).isSpoiled) this.#fail(request, NOT_DETERMINISTIC);
  }

  #failAll(failure: Failure): void {
    for (const request of [...this.#demand.requests.values()]) this.#fail(request, failure);
  }
}
