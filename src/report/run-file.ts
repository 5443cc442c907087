import { closeSync, ftruncateSync, openSync, renameSync, writeFileSync, writeSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { messageOf } from "../core/errors.ts";
import type { JobEvents, JobReport } from "../driver/job-report.ts";
import { makeFolder } from "../storage/disk-writer.ts";
import type { RunLog } from "./run-log.ts";
import { BATCHES_KEPT } from "./stream-log.ts";

/** The files that lack something: a running job, or tasks that ended after their job. */
const behind = new Set<RunFile>();

function catchUp(): void {
  for (const file of behind) file.rewrite();
}

/**
 * Keeps a context's record on disk. Each job is written over the record's ending as it ends, so the file is whole
 * JSON between jobs, outlives a killed process, and costs a long loop no more for its last job than for its first.
 * A stream's old jobs are left out by writing the whole file again now and then.
 */
export class RunFile {
  readonly #log: RunLog;
  readonly #path: string;
  /** Where the last job ends in the file. It is 0 until there is a file. */
  #endOfJobs = 0;
  #batchesEnded = 0;
  #jobsWritten = 0;
  #jobsRunning = 0;
  #changedLate = false;
  #broken = false;

  constructor(folder: string, log: RunLog, events: JobEvents) {
    const { startedAt, contextId } = log.heading;
    const timestamp = new Date(startedAt).toISOString().replace(/[:.]/g, "-");
    this.#log = log;
    this.#path = resolve(folder, `${timestamp}-${contextId}.json`);
    events.on("jobStart", () => {
      this.#jobsRunning++;
      if (this.#endOfJobs === 0) this.#attempt(() => this.#replace([]));
      this.#noteWhetherBehind();
    });
    events.on("taskEnd", ({ status }) => {
      if (status === "running") return;
      this.#changedLate = true;
      this.#noteWhetherBehind();
    });
    events.on("jobEnd", (job) => {
      this.#jobsRunning--;
      this.#attempt(() => this.#append(job));
      this.#noteWhetherBehind();
    });
    log.streams.events.on("batchEnd", () => {
      const isDue = ++this.#batchesEnded % BATCHES_KEPT === 0 || this.#endOfJobs === 0;
      if (isDue) this.#attempt(() => this.#replace(log.jobs.filter(({ status }) => status !== "running")));
      else this.#attempt(() => this.#writeAfterJobs(""));
    });
  }

  rewrite(): void {
    this.#attempt(() => this.#replace(this.#log.jobs));
  }

  #replace(jobs: readonly JobReport[]): void {
    const json = JSON.stringify(this.#log.record(jobs));
    makeFolder(dirname(this.#path));
    writeFileSync(`${this.#path}.new`, json, { mode: 0o600 });
    renameSync(`${this.#path}.new`, this.#path);
    this.#endOfJobs = Buffer.byteLength(json) - Buffer.byteLength(this.#ending());
    this.#jobsWritten = jobs.length;
  }

  #append(job: JobReport): void {
    const separator = this.#jobsWritten++ > 0 ? ",\n" : "\n";
    this.#writeAfterJobs(separator + JSON.stringify(this.#log.publicCopy(job)));
  }

  #writeAfterJobs(json: string): void {
    const bytes = Buffer.from(json + this.#ending());
    const start = this.#endOfJobs;
    const file = openSync(this.#path, "r+");
    try {
      for (let done = 0; done < bytes.length; ) done += writeSync(file, bytes, done, bytes.length - done, start + done);
      ftruncateSync(file, start + bytes.length);
    } finally {
      closeSync(file);
    }
    this.#endOfJobs += Buffer.byteLength(json);
  }

  /** What follows the last job in a record's JSON. */
  #ending(): string {
    const { streams } = this.#log.publicStreams();
    return streams ? `],"streams":${JSON.stringify(streams)}}` : "]}";
  }

  /** A full disk or a read-only folder costs the record, never the job. */
  #attempt(write: () => void): void {
    if (this.#broken) return;
    try {
      write();
    } catch (error) {
      this.#broken = true;
      process.emitWarning(`This run's record is no longer kept in ${this.#path}: ${messageOf(error)}`, "HibanaWarning");
    }
  }

  #noteWhetherBehind(): void {
    const wasListening = behind.size > 0;
    if (this.#jobsRunning > 0 || this.#changedLate) behind.add(this);
    else behind.delete(this);
    if (!wasListening && behind.size > 0) process.on("exit", catchUp);
    if (wasListening && behind.size === 0) process.off("exit", catchUp);
  }
}
