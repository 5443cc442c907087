import { readFile } from "node:fs/promises";
import { HibanaError, messageOf } from "../core/errors.ts";
import type { JobReport } from "../driver/job-report.ts";
import type { StreamReport } from "./stream-log.ts";

/** When this environment variable names a folder, each context keeps its record there. */
export const RUN_FOLDER_VARIABLE = "HIBANA_RUN_DIR";

export const RUN_RECORD_FORMAT = { format: "hibana-run", version: 2 } as const;

/** Version 1 lacks each task's own time and the reasons for skipping stages, and the page does without them. */
const READABLE_VERSIONS: readonly unknown[] = [1, RUN_RECORD_FORMAT.version];

export interface RunHeading {
  readonly contextId: string;
  /** The name of the program's file, without its folder or arguments. */
  readonly program: string;
  readonly backend: "local" | "lambda";
  readonly parallelism: number;
  /** The start time, in milliseconds since 1970. */
  readonly startedAt: number;
}

/** What one context did, as plain JSON. It holds no records, captured values or environment variables. */
export interface RunRecord {
  readonly format: typeof RUN_RECORD_FORMAT.format;
  readonly version: typeof RUN_RECORD_FORMAT.version;
  readonly heading: RunHeading;
  /** A job that is still `"running"` had not ended when the record was written. */
  readonly jobs: readonly JobReport[];
  /** The list is absent if the context ran no stream. */
  readonly streams?: readonly StreamReport[];
}

/** Reads a record, with its jobs oldest first. */
export async function readRunRecord(path: string): Promise<RunRecord> {
  const refusal = (why: string, cause?: unknown): HibanaError =>
    new HibanaError("BAD_ARGUMENT", `${path} ${why}`, { cause });
  let record: Partial<RunRecord> | null;
  try {
    record = JSON.parse(await readFile(path, "utf8"));
  } catch (error) {
    throw refusal(`could not be read as a run's record (${messageOf(error)}). Name a file in .hibana/runs.`, error);
  }
  const notARecord = "is not a run's record. Name a file in .hibana/runs.";
  if (record?.format !== RUN_RECORD_FORMAT.format) throw refusal(notARecord);
  if (!READABLE_VERSIONS.includes(record.version)) {
    throw refusal(`has format version ${record.version}. Open it with the version of Hibana that wrote it.`);
  }
  const { heading, jobs, streams } = record;
  if (!heading || !Array.isArray(jobs) || !jobs.every((job) => Array.isArray(job?.stages))) throw refusal(notARecord);
  return { ...RUN_RECORD_FORMAT, heading, jobs: jobs.toSorted((a, b) => a.id - b.id), ...(streams && { streams }) };
}
