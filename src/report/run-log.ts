import { basename } from "node:path";
import type { Driver } from "../driver/driver.ts";
import type { JobReport } from "../driver/job-report.ts";
import type { ContextOptions } from "../driver/options.ts";
import { RUN_RECORD_FORMAT, type RunHeading, type RunRecord } from "./run-record.ts";
import { StreamLog, type StreamReport } from "./stream-log.ts";

/** A shorter value, such as `1` or `true`, is no secret and would match ordinary words. */
const MIN_SECRET_CHARS = 6;

/** One context's jobs and streams, in the form that may leave the process. */
export class RunLog {
  readonly heading: RunHeading;
  readonly jobs: readonly JobReport[];
  readonly streams: StreamLog;
  /** The longest secret comes first, so that replacing a shorter one inside it cannot leave the rest showing. */
  readonly #secrets: readonly (readonly [name: string, value: string])[];

  constructor({ backend: { contextId, platform }, reports }: Driver, env: ContextOptions["env"] = {}) {
    const { backend, parallelism } = platform;
    const program = basename(process.argv[1] ?? "node");
    this.heading = { contextId, program, backend, parallelism, startedAt: Date.now() };
    this.jobs = reports;
    this.streams = new StreamLog(reports);
    this.#secrets = Object.entries(env)
      .map(([name, value = ""]) => [name, value] as const)
      .filter(([, value]) => value.length >= MIN_SECRET_CHARS)
      .sort((a, b) => b[1].length - a[1].length);
  }

  record(jobs: readonly JobReport[] = this.jobs): RunRecord {
    const copies = jobs.map((job) => this.publicCopy(job));
    return { ...RUN_RECORD_FORMAT, heading: this.heading, jobs: copies, ...this.publicStreams() };
  }

  publicStreams(): { streams?: StreamReport[] } {
    const streams = this.streams.reports.map((stream) => ({
      ...stream,
      batches: stream.batches.map((batch) => this.#withoutSecrets(batch)),
    }));
    return streams.length > 0 ? { streams } : {};
  }

  /** An error may quote a connection string or a token that came from `env`. */
  publicCopy(job: JobReport): JobReport {
    const durationMs = job.status === "running" ? Date.now() - job.startedAt : job.durationMs;
    const stages = job.stages.map((stage) => ({
      ...stage,
      attempts: stage.attempts.map((attempt) => this.#withoutSecrets(attempt)),
    }));
    return this.#withoutSecrets({ ...job, durationMs, stages });
  }

  #withoutSecrets<T extends { readonly error?: string }>(report: T): T {
    if (!report.error) return report;
    const error = this.#secrets.reduce((text, [name, value]) => text.split(value).join(`[env.${name}]`), report.error);
    return { ...report, error };
  }
}

export const runLogs = new WeakMap<Driver, RunLog>();
