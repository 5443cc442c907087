// How a submitted program's process tells the driver function what it has spent and opened.
import { subscribe } from "node:diagnostics_channel";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import type { JobReport } from "../driver/job-report.ts";
import { CONTEXT_CHANNEL, type ContextNotice } from "../report/context-channel.ts";

/** This environment variable names the file that holds the status. */
export const STATUS_FILE_VARIABLE = "HIBANA_STATUS_FILE";

const WRITE_EVERY_MS = 500;

export interface ProgramStatus {
  readonly costUsd: number;
  readonly leases: readonly string[];
  /** The message of the error that ended the program. */
  readonly error?: string;
}

export function readStatus(file: string): ProgramStatus {
  try {
    return JSON.parse(readFileSync(file, "utf8"));
  } catch {
    // The program has not begun yet.
    return { costUsd: 0, leases: [] };
  }
}

/** Runs in the program's process. A file outlives a process that is killed, and needs no turn of the event loop. */
export function keepStatus(file: string): void {
  const leases: string[] = [];
  const running = new Set<JobReport>();
  let endedUsd = 0;
  let error: string | undefined;

  function write(): void {
    const costUsd = [...running].reduce((sum, job) => sum + job.costUsd, endedUsd);
    writeFileSync(`${file}.new`, JSON.stringify({ costUsd, leases, error } satisfies ProgramStatus));
    renameSync(`${file}.new`, file);
  }

  subscribe(CONTEXT_CHANNEL, (message) => {
    const { lease, events } = message as ContextNotice;
    leases.push(lease);
    events.on("jobStart", (job) => running.add(job));
    events.on("jobEnd", (job) => {
      running.delete(job);
      endedUsd += job.costUsd;
    });
    write();
  });
  process.on("uncaughtExceptionMonitor", (thrown: unknown) => {
    error = thrown instanceof Error ? thrown.message : String(thrown);
  });
  process.on("exit", write);
  setInterval(write, WRITE_EVERY_MS).unref();
}
