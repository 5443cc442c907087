import { randomBytes } from "node:crypto";
import { EventEmitter } from "node:events";
import { getHeapStatistics } from "node:v8";
import { HibanaError, hasCode, messageOf } from "../core/errors.ts";
import { MB } from "../core/units.ts";
import { sweepNow } from "../executors/sweeper.ts";
import { Decisions } from "../plan/decisions.ts";
import { variablesForWorkers } from "../plan/environment.ts";
import type { Origin } from "../plan/logical-node.ts";
import type { ShippedValue } from "../plan/shipped-value.ts";
import { Planner } from "../planner/planner.ts";
import { isS3Url } from "../storage/urls.ts";
import { type Backend, openBackend } from "./backend.ts";
import { BadRecords } from "./bad-records.ts";
import { Caches } from "./caches.ts";
import { Checkpoints } from "./checkpoints/checkpoints.ts";
import { Reuse } from "./checkpoints/reuse.ts";
import { Dispatcher } from "./dispatcher.ts";
import type { DraftPlanner } from "./draft-planner.ts";
import { InputFiles } from "./input-files.ts";
import { Job, type JobParts } from "./job.ts";
import { JobRecorder } from "./job-recorder.ts";
import type { ContextEvents, JobReport } from "./job-report.ts";
import type { ContextOptions } from "./options.ts";
import { watchProcessExit } from "./process-exit.ts";
import { Scratch } from "./scratch.ts";
import { Shipping } from "./shipping.ts";
import { StagePacker } from "./stage-packer.ts";
import { EstimatedStatistics } from "./statistics/estimated.ts";

const DEFAULT_MAX_RESULT_BYTES = 1024 * MB;

/** One context's driver. It wires the parts together, opens jobs and stops the context. No part refers back to it. */
export class Driver {
  readonly backend: Backend;
  readonly shipping: Shipping;
  readonly scratch: Scratch;
  readonly dispatcher: Dispatcher;
  readonly inputFiles: InputFiles;
  readonly decisions = new Decisions();
  readonly optimizes: boolean;
  readonly caches: Caches;
  readonly checkpoints: Checkpoints;
  readonly events = new EventEmitter<ContextEvents>();
  readonly reports: JobReport[] = [];
  readonly #jobParts: JobParts;
  /** The jobs that are open, or that still have tasks running. */
  readonly #jobs = new Set<Job>();
  readonly #endWatches: (() => void)[] = [];
  readonly #stopping = new AbortController();
  #nextJobId = 0;
  #stopped?: Promise<void>;

  static async start(options: ContextOptions): Promise<Driver> {
    options.signal?.throwIfAborted();
    const entries = Object.entries(options.env ?? {}).filter(
      (entry): entry is [string, string] => entry[1] !== undefined,
    );
    const env = Object.fromEntries(entries);
    const shipping = new Shipping(env);
    const workerInit = options.workerInit && shipping.ship(options.workerInit, "workerInit");
    const backend = await openBackend(randomBytes(8).toString("hex"), options);
    return new Driver(backend, shipping, options, env, workerInit);
  }

  private constructor(
    backend: Backend,
    shipping: Shipping,
    options: ContextOptions,
    env: Record<string, string>,
    workerInit?: ShippedValue,
  ) {
    const { platform, contextId, workDir } = backend;
    const { signal, maxResultMb, taskTimeoutSeconds, requesterPays } = options;
    const usdPerInvocationSecond = platform.usdPerGbSecond * platform.memoryGb;
    const askedTimeoutMs = taskTimeoutSeconds === undefined ? platform.taskTimeoutMs : taskTimeoutSeconds * 1000;
    const taskTimeoutMs = Math.min(askedTimeoutMs, platform.maxTaskTimeoutMs);
    const context = { id: contextId, workDir, timeZone: driverTimeZone(), taskTimeoutMs, requesterPays };
    const scratch = new Scratch(backend);
    const packer = new StagePacker(backend, scratch, shipping, Object.keys(options.env ?? {}), workerInit);
    this.backend = backend;
    this.optimizes = options.optimize ?? true;
    this.shipping = shipping;
    this.scratch = scratch;
    this.dispatcher = new Dispatcher(
      { backend, scratch, shipping, packer, context, env: variablesForWorkers(options.env ?? {}) },
      {
        ...platform,
        usdPerInvocationSecond,
        affinity: options.affinity ?? true,
        maxAttempts: options.maxAttempts ?? 4,
        speculation: options.speculation ?? true,
        maxCostUsd: options.maxCostUsd ?? platform.maxCostUsd,
      },
    );
    const { decisions, dispatcher } = this;
    const inputFiles = new InputFiles(backend, scratch);
    const files = { backend, shipping, inputFiles };
    const reuse = new Reuse(files, [Object.entries(env).sort(), context.timeZone, workerInit]);
    this.inputFiles = inputFiles;
    this.caches = new Caches(decisions, scratch, dispatcher);
    this.checkpoints = new Checkpoints(
      { ...files, decisions, dispatcher, scratch, reuse },
      options.autoCheckpoint ?? true,
    );
    const economy = { parallelism: platform.parallelism, billsRequests: isS3Url(workDir), usdPerInvocationSecond };
    const fittingBytes = Math.min(DEFAULT_MAX_RESULT_BYTES, getHeapStatistics().heap_size_limit / 3);
    const maxResultBytes = maxResultMb === undefined ? fittingBytes : maxResultMb * MB;
    const { caches, checkpoints } = this;
    this.#jobParts = {
      decisions,
      economy,
      classes: shipping.classes,
      maxResultBytes,
      dispatcher,
      inputFiles,
      caches,
      checkpoints,
      badRecords: new BadRecords(backend.store, scratch),
    };
    this.events.on("jobStart", (report) => this.reports.push(report));
    this.#watchForTheEnd(signal);
  }

  /** This aborts as the context begins to stop. */
  get stopping(): AbortSignal {
    return this.#stopping.signal;
  }

  /** Runs `body` as one job. A question about an RDD is reported only if it needs tasks. */
  async runJob<T>(origin: Origin, body: (job: Job) => Promise<T>, kind: "action" | "question" = "action"): Promise<T> {
    const job = this.openJob(origin, kind);
    try {
      const result = await job.protect(body(job));
      await this.closeJob(job, kind);
      return result;
    } catch (error) {
      throw await this.failJob(job, error);
    }
  }

  openJob(origin: Origin, kind: "action" | "question"): Job {
    this.stopping.throwIfAborted();
    const heading = {
      id: this.#nextJobId++,
      action: origin.operator,
      site: origin.site(),
      backend: this.backend.platform.backend,
    };
    const job = new Job(origin, new JobRecorder(heading, this.dispatcher.stored, this.events), this.#jobParts);
    this.#jobs.add(job);
    if (kind === "action") job.recorder.announce();
    return job;
  }

  async closeJob(job: Job, kind: "action" | "question"): Promise<void> {
    const isAction = kind === "action";
    // This comes before any checkpoint, from which a rerun would go on without reading the files.
    await job.saveBadRecords();
    if (isAction) {
      job.recorder.report.checkpointsReused.push(...job.checkpoints.takeReused());
      await job.checkpoints.commitFilled();
    }
    const background = isAction && job.checkpoints.finishInBackground();
    this.#report(job, "succeeded");
    Promise.resolve(background)
      .then(() => job.drained())
      .then(() => this.#jobs.delete(job));
    this.scratch.collectGarbage(false);
  }

  /** Ends the job's tasks, and gives the error to reject with. */
  async failJob(job: Job, thrown: unknown): Promise<unknown> {
    job.abort(thrown);
    const error: unknown = job.signal.reason;
    await job.drained();
    // The job's own error matters more than a failure here.
    if (!this.#stopped) await job.saveBadRecords().catch(() => {});
    if (!this.#stopped) await job.protect(job.checkpoints.afterFailure(error));
    this.#report(job, hasCode(error, "CANCELLED") ? "cancelled" : "failed", messageOf(error));
    this.#jobs.delete(job);
    // An unhandled rejection would end the process in the middle of its clean-up.
    await this.#stopped?.catch(() => {});
    return error;
  }

  /** The planner as `explain` uses it: on estimates, and on a draft of the decisions. */
  draftPlanner(): DraftPlanner {
    const { store, platform } = this.backend;
    const decisions = new Decisions(this.decisions);
    const statistics = new EstimatedStatistics(store, this.inputFiles, this.shipping.classes);
    return {
      planner: new Planner(decisions, statistics, this.#jobParts),
      decisions,
      preparations: statistics.preparations,
      stored: this.dispatcher.stored,
      platform,
      store,
      checkpointStateOf: (node) => this.checkpoints.stateOf(node),
    };
  }

  /** With `cancelledBy`, checkpoints that are being finished in the background are given up too. */
  stop(cancelledBy?: HibanaError): Promise<void> {
    if (cancelledBy) this.#cancelJobs(cancelledBy);
    this.#stopping.abort(new HibanaError("CANCELLED", "This context has been stopped. Create a new one."));
    this.#stopped ??= this.#shutDown();
    return this.#stopped;
  }

  async #shutDown(): Promise<void> {
    const { executor, store, lease } = this.backend;
    this.caches.close();
    const open = [...this.#jobs].filter(({ recorder }) => recorder.report.status === "running");
    for (const job of open) job.abort(new HibanaError("CANCELLED", "The context was stopped while this action ran."));
    try {
      await eachInAnyCase([
        () => this.checkpoints.finishBackgroundWork(),
        () => Promise.all([...this.#jobs].map((job) => job.settled())),
        () => this.dispatcher.workersHoldState && this.dispatcher.tidyWorkers(true),
        () => executor.close(),
        () => this.checkpoints.removeUnfinished(),
        () => this.scratch.clear(),
      ]);
    } finally {
      lease.stopRefreshing();
      store.close();
      for (const endWatch of this.#endWatches) endWatch();
      // An iterator that nobody asks again would never end its own report.
      for (const job of open) this.#report(job, "cancelled", messageOf(job.signal.reason));
    }
  }

  #report({ recorder, checkpoints }: Job, status: JobReport["status"], error?: string): void {
    if (recorder.report.status !== "running") return;
    checkpoints.end();
    this.dispatcher.chargeOwnRequests(recorder);
    recorder.finish(status, error);
  }

  /** The process is exiting, by an uncaught error or `process.exit`. */
  #exitNow(): void {
    const { executor, workDir, contextId, lease } = this.backend;
    executor.close();
    this.scratch.clearLocalNow();
    if (!isS3Url(workDir)) return;
    const aborted = [...lease.content.aborted, ...this.dispatcher.runningInvocations];
    sweepNow({ role: "sweeper", workDir, contextId, lease: { ...lease.content, aborted } });
  }

  #cancelJobs(reason: HibanaError): void {
    for (const job of this.#jobs) job.abort(reason);
  }

  #watchForTheEnd(signal: AbortSignal | undefined): void {
    const cancelled = (why: string, cause?: unknown): HibanaError =>
      new HibanaError("CANCELLED", `The job was cancelled. ${why}`, { cause });
    const onAbort = (): void => {
      // A failure to clean up is reported to whoever calls stop().
      this.stop(cancelled("The context's signal was aborted.", signal?.reason)).catch(() => {});
    };
    signal?.addEventListener("abort", onAbort);
    const endExitWatch = watchProcessExit({
      stop: (reason) => this.stop(cancelled(reason)),
      cancelJobs: (reason) => this.#cancelJobs(cancelled(reason)),
      exitNow: () => this.#exitNow(),
    });
    this.#endWatches.push(endExitWatch, () => signal?.removeEventListener("abort", onAbort));
    if (signal?.aborted) onAbort();
  }
}

/** A step that fails keeps none of the others from running. The first failure is thrown at the end. */
async function eachInAnyCase(steps: readonly (() => unknown)[]): Promise<void> {
  const failures: unknown[] = [];
  for (const step of steps) {
    try {
      await step();
    } catch (error) {
      failures.push(error);
    }
  }
  if (failures.length > 0) throw failures[0];
}

function driverTimeZone(): string {
  return process.env.TZ || Intl.DateTimeFormat().resolvedOptions().timeZone;
}
