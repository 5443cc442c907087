// What to run, and the event that carries it to the driver function.
import { createHash, randomBytes } from "node:crypto";
import { HibanaError } from "../core/errors.ts";
import type { ArchiveInfo } from "../plan/package-files.ts";

/** Schedules keep their events for years, so every later version must still read this one. */
export const EVENT_VERSION = 1;

/** Lambda delivers a failed event again at most twice. That is what retries a run, so a run cannot loop. */
export const MAX_RETRIES = 2;

const DEFAULT_MAX_COST_USD = 10;
const SECRET_ARN = /^arn:aws[\w-]*:(secretsmanager:[\w-]+:\d{12}:secret:|ssm:[\w-]+:\d{12}:parameter\/)[\w/+=.@!-]+$/;
/** These would change how the program is run, or whose rights it has. */
const RESERVED_VARIABLES = /^(AWS_|HIBANA_|NODE_OPTIONS$|TMPDIR$)/;

export interface JobOptions {
  readonly args?: readonly string[];
  readonly retries?: number;
  readonly maxCostUsd?: number;
  /** The ARN of a secret or parameter for each environment variable. */
  readonly secrets?: Readonly<Record<string, string>>;
}

export interface StoredProgram {
  /** The name of the packed file, such as `job.mjs`. */
  readonly name: string;
  readonly url: string;
  /** Workers can write to the bucket, so only the event says which bytes may run with the driver's rights. */
  readonly sha256: string;
  /** The archive of the packages that run from their own files. Its hash is checked for the same reason. */
  readonly packages?: ArchiveInfo & { readonly url: string };
}

export interface Job extends Required<JobOptions> {
  readonly program: StoredProgram;
  readonly schedule?: string;
}

/** A submission names its run. A schedule's tick gives its time, from which each delivery works out the same id. */
export type RunEvent = { readonly version: number; readonly job: string } & (
  | { readonly runId: string }
  | { readonly tickTime: string }
);

/** Fills in the defaults, and refuses now what would fail only when the job runs. */
export function checkJobOptions(options: JobOptions): Required<JobOptions> {
  const { args = [], retries = 0, maxCostUsd = DEFAULT_MAX_COST_USD, secrets = {} } = options;
  if (!Number.isInteger(retries) || retries < 0 || retries > MAX_RETRIES) {
    throw new HibanaError("BAD_ARGUMENT", `A run can be retried 0 to ${MAX_RETRIES} times, not ${retries}.`);
  }
  if (!Number.isFinite(maxCostUsd) || maxCostUsd <= 0) {
    throw new HibanaError("BAD_ARGUMENT", "A run's cost limit must be a number of dollars above 0, such as 25.");
  }
  for (const variable of Object.keys(secrets)) {
    if (/^[A-Za-z_]\w*$/.test(variable) && !RESERVED_VARIABLES.test(variable)) continue;
    throw new HibanaError(
      "BAD_ARGUMENT",
      "A secret needs an environment variable of its own, such as DB_PASSWORD. " +
        "NODE_OPTIONS, TMPDIR and the names that start with AWS_ or HIBANA_ are taken.",
    );
  }
  return { args, retries, maxCostUsd, secrets };
}

/** The message never shows the text, which may be the secret itself. */
export function checkSecretArn(text: string): string {
  if (SECRET_ARN.test(text)) return text;
  throw new HibanaError(
    "BAD_ARGUMENT",
    "Name a secret by its ARN, never by its value: arn:aws:secretsmanager:REGION:ACCOUNT:secret:NAME, " +
      "or arn:aws:ssm:REGION:ACCOUNT:parameter/NAME.",
  );
}

/** Base64 keeps a job's arguments from being read as the placeholders of an EventBridge template. */
export function encodeJob(job: Job): string {
  return Buffer.from(JSON.stringify(job)).toString("base64");
}

export function decodeJob(text: string): Job {
  return JSON.parse(Buffer.from(text, "base64").toString());
}

export function readEvent(event: RunEvent): { runId: string; job: Job } {
  if (event?.version !== EVENT_VERSION) {
    const message = `The driver function reads events of version ${EVENT_VERSION}, not ${event?.version}.`;
    throw new HibanaError("DEPLOYMENT", `${message} Run hibana deploy with the version of Hibana that submits.`);
  }
  const job = decodeJob(event.job);
  if ("runId" in event) return { runId: event.runId, job };
  return { runId: runIdAt(new Date(event.tickTime), sha256(job.schedule ?? "")), job };
}

export function newRunId(): string {
  return runIdAt(new Date(), randomBytes(4).toString("hex"));
}

export function isRunId(text: string): boolean {
  return /^\d{8}-\d{6}-[0-9a-f]{8}$/.test(text);
}

/** An id starts with its time in UTC, so ids sort by age. */
function runIdAt(time: Date, hex: string): string {
  return `${time.toISOString().slice(0, 19).replace(/[-:]/g, "").replace("T", "-")}-${hex.slice(0, 8)}`;
}

export function sha256(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex");
}
