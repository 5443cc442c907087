// The records of runs in the bucket. docs/scheduling.md describes the format.
import { HibanaError, hasCode } from "../core/errors.ts";
import type { ObjectStore } from "../storage/object-store.ts";
import { baseName, joinUrl } from "../storage/urls.ts";
import { isRunId, type Job } from "./job.ts";

const FORMAT = { format: "hibana-submitted-run", version: 1 } as const;

/** Lambda delivers a crashed invocation's event again after a minute, and by then the silence must count as death. */
export const SILENCE_LIMIT_MS = 45_000;
export const QUEUE_LIMIT_MS: number = 15 * 60_000;

const LEASE_URL = /\/leases\/[0-9a-f]{16}$/;

interface Heading {
  readonly program: string;
  readonly args: readonly string[];
  readonly retries: number;
  readonly schedule?: string;
}

/** The owner of an attempt writes this again every few seconds, to show that it lives. */
export interface Heartbeat {
  /** It is random, so that no other delivery takes the claim for its own. */
  readonly owner: string;
  readonly startedAt: number;
  readonly costUsd: number;
  /** The leases of the program's contexts. Workers stop once theirs is gone. */
  readonly leases: readonly string[];
}

export interface Outcome {
  readonly status: "succeeded" | "failed" | "cancelled" | "skipped";
  readonly cause?: string;
  readonly exitStatus?: number;
  /** It is set on a failure that no retry may follow. */
  readonly isFinal?: boolean;
}

interface Ending extends Outcome {
  readonly endedAt: number;
  readonly costUsd: number;
}

export interface Run extends Heading {
  readonly id: string;
  readonly status: Outcome["status"] | "queued" | "running";
  readonly cause?: string;
  readonly exitStatus?: number;
  readonly attempts: number;
  /** Milliseconds since 1970. */
  readonly createdAt: number;
  readonly durationMs: number;
  readonly costUsd: number;
}

interface Attempt {
  readonly heartbeat?: Heartbeat;
  readonly ending?: Ending;
  readonly lastSeenAt: number;
}

export function hasEnded({ status }: Run): boolean {
  return status !== "queued" && status !== "running";
}

/**
 * Each attempt is claimed by one conditional put and ended by another. Whoever finds an attempt silent ends it, and
 * an owner that finds its attempt ended stops the program. So a mistaken clock can fail a run, but cannot double it.
 */
export class RunStore {
  readonly store: ObjectStore;
  readonly folder: string;
  readonly #now: () => number | Promise<number>;

  /** `now` must agree with the clock that dates the store's objects. */
  constructor(store: ObjectStore, folder: string, now: () => number | Promise<number>) {
    this.store = store;
    this.folder = folder;
    this.#now = now;
  }

  urlOf(id: string, ...names: string[]): string {
    return joinUrl(this.folder, id, ...names);
  }

  /** Newest first. */
  async ids(): Promise<string[]> {
    const { folders } = await this.store.listLevel(this.folder);
    return folders.map(baseName).filter(isRunId).reverse();
  }

  /** It is safe to repeat. */
  async create(id: string, { program, args, retries, schedule }: Job): Promise<void> {
    await this.store.writeIfAbsent(
      this.urlOf(id, "run.json"),
      json({ ...FORMAT, program: program.name, args, retries, schedule }),
    );
  }

  /** Reads a run, and first ends it if it has died or never began. The result is undefined for an unknown run. */
  async find(id: string): Promise<Run | undefined> {
    const { objects } = await this.store.listLevel(this.urlOf(id));
    const times = new Map(objects.map(({ url, modifiedMs }) => [baseName(url), modifiedMs]));
    const createdAt = times.get("run.json");
    const heading = createdAt === undefined ? undefined : await this.#readHeading(id);
    if (createdAt === undefined || !heading) return undefined;

    const attempts = await this.#readAttempts(id, times);
    const run = { id, ...heading, createdAt, ...summarize(attempts, heading.retries, times.has("cancel")) };
    if (hasEnded(run)) return run;

    const last = attempts.at(-1);
    const lastSeenAt = last?.lastSeenAt ?? createdAt;
    const silenceMs = (await this.#now()) - lastSeenAt;
    if (run.status === "running" && last?.heartbeat && silenceMs > SILENCE_LIMIT_MS) {
      const cause = "The driver function died or lost S3. It may have run out of memory: its CloudWatch log says why.";
      await this.stopWorkers(last.heartbeat.leases);
      await this.end(id, attempts.length, { status: "failed", cause }, last.heartbeat.costUsd, lastSeenAt);
    } else if (run.status === "queued" && silenceMs > QUEUE_LIMIT_MS) {
      const cause = `Lambda did not start it within ${QUEUE_LIMIT_MS / 60_000} minutes. The account may be at its concurrency limit.`;
      await this.end(id, attempts.length + 1, { status: "failed", cause, isFinal: true });
    } else {
      return run;
    }
    return this.find(id);
  }

  /** Only one delivery of an event wins each attempt. */
  claim(id: string, attempt: number, heartbeat: Heartbeat): Promise<boolean> {
    return this.store.writeIfAbsent(this.urlOf(id, `attempt-${attempt}.json`), json(heartbeat));
  }

  beat(id: string, attempt: number, heartbeat: Heartbeat): Promise<void> {
    return this.store.write(this.urlOf(id, `attempt-${attempt}.json`), json(heartbeat));
  }

  /** The first ending stands. */
  async end(id: string, attempt: number, outcome: Outcome, costUsd = 0, endedAt?: number): Promise<void> {
    const ending: Ending = { ...outcome, costUsd, endedAt: endedAt ?? (await this.#now()) };
    await this.store.writeIfAbsent(this.urlOf(id, `ending-${attempt}.json`), json(ending));
  }

  cancel(id: string): Promise<void> {
    return this.store.write(this.urlOf(id, "cancel"), new Uint8Array());
  }

  /** Whether the run was cancelled, or someone else has ended the attempt. */
  async mustStop(id: string, attempt: number): Promise<boolean> {
    const marks = ["cancel", `ending-${attempt}.json`].map((name) => this.store.stat(this.urlOf(id, name)));
    return (await Promise.all(marks)).some(Boolean);
  }

  /** True for only one caller, which then counts the failure in the metric. */
  claimFailure(id: string, owner: string): Promise<boolean> {
    return this.store.writeIfAbsent(this.urlOf(id, "counted"), Buffer.from(owner));
  }

  /** Workers can write a heartbeat, so it is not trusted to name anything but leases. */
  async stopWorkers(leases: readonly string[]): Promise<void> {
    // A lease in a work folder that this identity may not touch must not keep the run from ending.
    await Promise.allSettled(leases.filter((url) => LEASE_URL.test(url)).map((url) => this.store.delete([url])));
  }

  async #readHeading(id: string): Promise<Heading | undefined> {
    const stored = await this.#read<Heading & { format: string; version: number }>(id, "run.json");
    if (!stored) return undefined;
    const { format, version, ...heading } = stored;
    if (format === FORMAT.format && version === FORMAT.version) return heading;
    const message = `The record of run ${id} has format version ${version}. Open it with the version of Hibana that wrote it.`;
    throw new HibanaError("CORRUPT", message);
  }

  async #readAttempts(id: string, times: ReadonlyMap<string, number>): Promise<Attempt[]> {
    const attempts: Attempt[] = [];
    for (let number = 1; ; number++) {
      const [claim, end] = [`attempt-${number}.json`, `ending-${number}.json`];
      const lastSeenAt = times.get(end) ?? times.get(claim);
      if (lastSeenAt === undefined) return attempts;
      const [heartbeat, ending] = await Promise.all([
        times.has(claim) ? this.#read<Heartbeat>(id, claim) : undefined,
        times.has(end) ? this.#read<Ending>(id, end) : undefined,
      ]);
      attempts.push({ heartbeat, ending, lastSeenAt });
    }
  }

  /** An object may expire between the listing and the read. */
  async #read<T>(id: string, name: string): Promise<T | undefined> {
    const url = this.urlOf(id, name);
    try {
      return JSON.parse((await this.store.read(url)).toString());
    } catch (cause) {
      if (hasCode(cause, "NOT_FOUND")) return undefined;
      if (!(cause instanceof SyntaxError)) throw cause;
      throw new HibanaError("CORRUPT", `${url} is damaged. Delete its folder to forget the run.`, { cause });
    }
  }
}

type Summary = Pick<Run, "status" | "cause" | "exitStatus" | "attempts" | "durationMs" | "costUsd">;

function summarize(attempts: readonly Attempt[], retries: number, isCancelled: boolean): Summary {
  const totals = { attempts: attempts.length, durationMs: 0, costUsd: 0 };
  for (const { heartbeat, ending, lastSeenAt } of attempts) {
    if (heartbeat) totals.durationMs += Math.max(0, (ending?.endedAt ?? lastSeenAt) - heartbeat.startedAt);
    totals.costUsd += (ending ?? heartbeat)?.costUsd ?? 0;
  }
  const ending = attempts.at(-1)?.ending;
  if (attempts.length > 0 && !ending) return { status: "running", ...totals };
  const mayRunAgain = ending?.status === "failed" && !ending.isFinal && attempts.length <= retries;
  if (!ending || mayRunAgain) return { status: isCancelled ? "cancelled" : "queued", cause: ending?.cause, ...totals };
  return { status: ending.status, cause: ending.cause, exitStatus: ending.exitStatus, ...totals };
}

function json(value: unknown): Buffer {
  return Buffer.from(JSON.stringify(value));
}
