import { randomBytes } from "node:crypto";
import { EventEmitter } from "node:events";
import { getHeapStatistics } from "node:v8";
import { HibanaError, hasCode, messageOf } from "../core/errors.ts";
import { MB } from "../core/units.ts";
import { sweepNow } from "../executors/sweeper.ts";
import type { ShuffleEconomy } from "../operators/shuffle-planner.ts";
import type { Persistence } from "../plan/persistence.ts";
import type { Origin, PlanNode } from "../plan/plan-node.ts";
import type { ShippedValue } from "../plan/shipped-value.ts";
import { isS3Url } from "../storage/urls.ts";
import { type Backend, openBackend } from "./backend.ts";
import { Checkpoints } from "./checkpoints/checkpoints.ts";
import { Dispatcher } from "./dispatcher.ts";
import { Job } from "./job.ts";
import { JobRecorder } from "./job-recorder.ts";
import type { ContextEvents, JobReport } from "./job-report.ts";
import type { ContextOptions } from "./options.ts";
import { InputFiles } from "./preparation/input-files.ts";
import { watchProcessExit } from "./process-exit.ts";
import { Scratch } from "./scratch.ts";
import { Shipping } from "./shipping.ts";
import { StagePacker } from "./stage-packer.ts";

const DEFAULT_MAX_RESULT_BYTES = 1024 * MB;

/** One context's driver: its parts, its jobs, and its end. */
export class Engine {
  readonly backend: Backend;
  readonly shipping: Shipping;
  readonly scratch: Scratch;
  readonly dispatcher: Dispatcher;
  readonly inputFiles: InputFiles;
  readonly checkpoints: Checkpoints;
  readonly economy: ShuffleEconomy;
  readonly maxResultBytes: number;
  readonly events = new EventEmitter<ContextEvents>();
  readonly reports: JobReport[] = [];
  /** Whether workers hold anything that is worth telling them to free. */
  workersHoldState = false;
  /** Open, or with tasks still running. */
  readonly #jobs = new Set<Job>();
  readonly #endWatches: (() => void)[] = [];
  #nextJobId = 0;
  #stopped?: Promise<void>;

  static async start(options: ContextOptions): Promise<Engine> {
    options.signal?.throwIfAborted();
    const entries = Object.entries(options.env ?? {}).filter(
      (entry): entry is [string, string] => entry[1] !== undefined,
    );
    const env = Object.fromEntries(entries);
    const shipping = new Shipping(env);
    const workerInit = options.workerInit && shipping.ship(options.workerInit, "workerInit");
    const backend = await openBackend(randomBytes(8).toString("hex"), options);
    return new Engine(backend, shipping, { ...options, env }, workerInit);
  }

  private constructor(
    backend: Backend,
    shipping: Shipping,
    options: ContextOptions & { env: Record<string, string> },
    workerInit?: ShippedValue,
  ) {
    const { platform, contextId, workDir } = backend;
    const { env, signal, maxResultMb, taskTimeoutSeconds } = options;
    const usdPerInvocationSecond = platform.usdPerGbSecond * platform.memoryGb;
    const askedTimeoutMs = taskTimeoutSeconds === undefined ? platform.taskTimeoutMs : taskTimeoutSeconds * 1000;
    const taskTimeoutMs = Math.min(askedTimeoutMs, platform.maxTaskTimeoutMs);
    const context = { id: contextId, workDir, timeZone: driverTimeZone(), taskTimeoutMs };
    const scratch = new Scratch(backend);
    const packer = new StagePacker(backend, scratch, shipping, workerInit);
    this.backend = backend;
    this.shipping = shipping;
    this.scratch = scratch;
    this.dispatcher = new Dispatcher(
      { backend, scratch, shipping, packer, context, env },
      {
        ...platform,
        usdPerInvocationSecond,
        affinity: options.affinity ?? true,
        maxAttempts: options.maxAttempts ?? 4,
        speculation: options.speculation ?? true,
        maxCostUsd: options.maxCostUsd ?? platform.maxCostUsd,
      },
    );
    this.inputFiles = new InputFiles(backend, scratch);
    this.checkpoints = new Checkpoints(
      this,
      [Object.entries(env).sort(), context.timeZone, workerInit],
      options.autoCheckpoint ?? true,
    );
    this.economy = { parallelism: platform.parallelism, billsRequests: isS3Url(workDir), usdPerInvocationSecond };
    const fittingBytes = Math.min(DEFAULT_MAX_RESULT_BYTES, getHeapStatistics().heap_size_limit / 3);
    this.maxResultBytes = maxResultMb === undefined ? fittingBytes : maxResultMb * MB;
    this.events.on("jobStart", (report) => this.reports.push(report));
    this.#watchForTheEnd(signal);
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

  openJob({ operator, site }: Origin, kind: "action" | "question"): Job {
    if (this.#stopped) throw new HibanaError("CANCELLED", "This context has been stopped. Create a new one.");
    const heading = { id: this.#nextJobId++, action: operator, site: site(), backend: this.backend.platform.backend };
    const job = new Job(this, new JobRecorder(heading, this.dispatcher.table, this.events));
    this.#jobs.add(job);
    if (kind === "action") job.recorder.announce();
    return job;
  }

  async closeJob(job: Job, kind: "action" | "question"): Promise<void> {
    const checkpointing = kind === "action" ? await this.checkpoints.afterAction(job) : undefined;
    job.targets.clear();
    this.#report(job, "succeeded");
    Promise.resolve(checkpointing?.background)
      .then(() => job.drained())
      .then(() => this.#jobs.delete(job));
    this.scratch.collectGarbage(false);
  }

  /** Ends the job's tasks, and gives the error to reject with. */
  async failJob(job: Job, thrown: unknown): Promise<unknown> {
    job.abort(thrown);
    const error: unknown = job.signal.reason;
    await job.drained();
    if (!this.#stopped) await job.protect(this.checkpoints.afterFailure(job, error));
    this.#report(job, hasCode(error, "CANCELLED") ? "cancelled" : "failed", messageOf(error));
    this.#jobs.delete(job);
    // An unhandled rejection would end the process in the middle of its clean-up.
    await this.#stopped?.catch(() => {});
    return error;
  }

  persist(node: PlanNode, persistence: Persistence): void {
    node.persistence = persistence;
    this.workersHoldState ||= persistence.holding !== undefined;
    this.scratch.persist(node);
  }

  async unpersist(node: PlanNode): Promise<void> {
    if (!node.persistence) return;
    node.persistence = undefined;
    this.dispatcher.forget(node);
    if (this.#stopped) return;
    await Promise.all([this.scratch.unpersist(node), this.dispatcher.tidyWorkers(false)]);
  }

  /** With `cancelledBy`, checkpoints that are being finished in the background are given up too. */
  stop(cancelledBy?: HibanaError): Promise<void> {
    if (cancelledBy) this.#cancelJobs(cancelledBy);
    this.#stopped ??= this.#shutDown();
    return this.#stopped;
  }

  async #shutDown(): Promise<void> {
    const { executor, store, lease } = this.backend;
    const open = [...this.#jobs].filter(({ recorder }) => recorder.report.status === "running");
    for (const job of open) job.abort(new HibanaError("CANCELLED", "The context was stopped while this action ran."));
    try {
      await eachInAnyCase([
        () => this.checkpoints.finishBackgroundWork(),
        () => Promise.all([...this.#jobs].map((job) => job.woundUp())),
        () => this.workersHoldState && this.dispatcher.tidyWorkers(true),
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

  #report({ recorder }: Job, status: JobReport["status"], error?: string): void {
    if (recorder.report.status !== "running") return;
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
