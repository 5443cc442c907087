import { EventEmitter } from "node:events";
import { isDeepStrictEqual } from "node:util";
import type { JobReport } from "../driver/job-report.ts";

/** A stream may run for months, so only its latest batches, and their jobs, stay in the context's reports. */
export const BATCHES_KEPT = 50;

export interface StateFigures {
  readonly name: string;
  readonly keys: number;
  readonly bytes: number;
  readonly watermarkMs?: number;
}

export interface BatchStart {
  readonly id: number;
  readonly files: number;
  readonly bytes: number;
  /** What the pass still has to process after this batch. */
  readonly backlog: { readonly files: number; readonly bytes: number };
}

export interface BatchOutcome {
  readonly lateRecords: number;
  readonly states: readonly StateFigures[];
}

export interface BatchReport extends BatchStart, BatchOutcome {
  readonly status: "committed" | "failed" | "cancelled";
  readonly error?: string;
  /** The start time, in milliseconds since 1970. */
  readonly startedAt: number;
  readonly durationMs: number;
  readonly costUsd: number;
  /** The ids of the batch's jobs. */
  readonly jobs: readonly number[];
}

/** What one context did with one stream. */
export interface StreamReport {
  readonly dir: string;
  /** The totals cover all the batches that the context committed, including those that are no longer kept. */
  readonly totals: { batches: number; files: number; bytes: number; lateRecords: number };
  /** The jobs that were dropped with their batches. */
  readonly dropped: { jobs: number; tasksRun: number; costUsd: number };
  /** The input folders that a save was still writing at the last listing. */
  waitingFor: readonly string[];
  /** The oldest batch comes first. */
  readonly batches: BatchReport[];
}

export interface StreamEvents {
  batchEnd: [stream: StreamReport, batch: BatchReport];
  waiting: [stream: StreamReport];
}

/** The reports of a context's streams, in bounded memory. */
export class StreamLog {
  readonly events = new EventEmitter<StreamEvents>();
  readonly #streams = new Map<string, StreamReport>();
  readonly #jobs: JobReport[];

  /** `jobs` is the context's own list, from which the jobs of old batches are removed. */
  constructor(jobs: JobReport[]) {
    this.#jobs = jobs;
  }

  get reports(): StreamReport[] {
    return [...this.#streams.values()];
  }

  add(dir: string, batch: BatchReport): void {
    const stream = this.#reportOf(dir);
    if (batch.status === "committed") {
      stream.totals.batches++;
      for (const name of ["files", "bytes", "lateRecords"] as const) stream.totals[name] += batch[name];
    }
    stream.batches.push(batch);
    if (stream.batches.length > BATCHES_KEPT) this.#dropOldestBatch(stream);
    this.events.emit("batchEnd", stream, batch);
  }

  noteWaiting(dir: string, folders: readonly string[]): void {
    const stream = this.#reportOf(dir);
    if (isDeepStrictEqual(stream.waitingFor, folders)) return;
    stream.waitingFor = folders;
    if (folders.length > 0) this.events.emit("waiting", stream);
  }

  #dropOldestBatch({ batches, dropped }: StreamReport): void {
    for (const id of (batches.shift() as BatchReport).jobs) {
      const index = this.#jobs.findIndex((job) => job.id === id);
      if (index < 0) continue;
      const [job] = this.#jobs.splice(index, 1);
      dropped.jobs++;
      dropped.tasksRun += job.tasksRun;
      dropped.costUsd += job.costUsd;
    }
  }

  #reportOf(dir: string): StreamReport {
    const stream = this.#streams.get(dir) ?? {
      dir,
      totals: { batches: 0, files: 0, bytes: 0, lateRecords: 0 },
      dropped: { jobs: 0, tasksRun: 0, costUsd: 0 },
      waitingFor: [],
      batches: [],
    };
    this.#streams.set(dir, stream);
    return stream;
  }
}
