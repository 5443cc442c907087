import { AsyncLocalStorage } from "node:async_hooks";
import type { MethodCall } from "../api/method-call.ts";
import { hasCode, messageOf } from "../core/errors.ts";
import type { Driver } from "../driver/driver.ts";
import type { JobReport } from "../driver/job-report.ts";
import { type RunLog, runLogs } from "../report/run-log.ts";
import type { BatchOutcome, BatchStart, StreamLog } from "../report/stream-log.ts";

/** This hears of each job that is started on behalf of a batch. */
const jobListener = new AsyncLocalStorage<(job: JobReport) => void>();
const watchedDrivers = new WeakSet<Driver>();

/**
 * Keeps account of a stream's passes: it reports each batch with its jobs, and when a pass ends it returns what the
 * pass spent to the context's budget. So `maxCostUsd` limits each pass, and still limits the context's other jobs.
 */
export class PassAccount {
  readonly #call: MethodCall;
  readonly #dir: string;
  readonly #streams: StreamLog;
  #spentUsd = 0;

  constructor(call: MethodCall, dir: string) {
    const { driver } = call;
    this.#call = call;
    this.#dir = dir;
    this.#streams = (runLogs.get(driver) as RunLog).streams;
    if (!watchedDrivers.has(driver)) driver.events.on("jobStart", (job) => jobListener.getStore()?.(job));
    watchedDrivers.add(driver);
  }

  noteWaiting(folders: readonly string[]): void {
    this.#streams.noteWaiting(this.#dir, folders);
  }

  async batch(start: BatchStart, run: () => Promise<BatchOutcome>): Promise<void> {
    const startedAt = Date.now();
    const jobs: JobReport[] = [];
    let isRunning = true;
    let outcome: BatchOutcome = { lateRecords: 0, states: [] };
    let failure: { status: "failed" | "cancelled"; error: string } | undefined;
    try {
      outcome = await jobListener.run((job) => isRunning && jobs.push(job), run);
    } catch (error) {
      failure = { status: hasCode(error, "CANCELLED") ? "cancelled" : "failed", error: messageOf(error) };
      throw error;
    } finally {
      isRunning = false;
      const costUsd = jobs.reduce((sum, job) => sum + job.costUsd, 0);
      const totals = { startedAt, durationMs: Date.now() - startedAt, costUsd, jobs: jobs.map(({ id }) => id) };
      this.#spentUsd += costUsd;
      this.#streams.add(this.#dir, { ...start, ...outcome, ...totals, status: "committed", ...failure });
    }
  }

  /** Runs work on the driver that a stopping context waits for. A context that has stopped refuses it. */
  async uninterrupted(work: () => Promise<void>): Promise<void> {
    const { driver, origin } = this.#call;
    // A job that runs no task is not reported, but it is charged for the driver's requests so far.
    const report = await driver.runJob(origin, (job) => work().then(() => job.recorder.report), "question");
    this.#spentUsd += report.costUsd;
  }

  async endPass(): Promise<void> {
    const { dispatcher, stopping } = this.#call.driver;
    // The listings of idle passes would otherwise pile up, and be charged to the next job.
    if (!stopping.aborted) await this.uninterrupted(async () => {});
    dispatcher.refund(this.#spentUsd);
    this.#spentUsd = 0;
  }
}
