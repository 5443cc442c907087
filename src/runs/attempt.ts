import { HibanaError, messageOf } from "../core/errors.ts";
import { STREAM_DEADLINE_VARIABLE } from "../plan/deployment.ts";
import { type Job, sha256 } from "./job.ts";
import { OutputWriter, Redactor } from "./output.ts";
import type { Launch, RunningProgram } from "./program-process.ts";
import type { Heartbeat, Outcome, RunStore } from "./run-store.ts";

const LOOK_EVERY_MS = 1000;
const BEAT_EVERY_MS = 5000;
/** How long a program has to clean up after SIGTERM. */
const GRACE_MS = 10_000;
/** The end of the function's time is kept for that grace and for writing the record. */
const RESERVE_MS = 20_000;
/** Streams aim to end within this share of the time, which leaves room for a slow batch and for the code after them. */
const STREAM_SHARE = 0.8;
const MAX_CAUSE_CHARACTERS = 1000;

/** What one invocation of the driver function offers. */
export interface Host {
  readonly runs: RunStore;
  /** When Lambda ends the invocation, in milliseconds since 1970. */
  readonly deadline: number;
  /** What the function itself costs. */
  readonly usdPerMs: number;
  start(launch: Launch): Promise<RunningProgram>;
  readSecret(arn: string): Promise<string>;
}

export interface Claim {
  readonly runId: string;
  readonly job: Job;
  readonly number: number;
  readonly heartbeat: Heartbeat;
  /** What the earlier attempts cost. */
  readonly spentUsd: number;
}

/** One attempt at a run: it starts the program, stops it when it must, and records how it ended. */
export class Attempt {
  readonly #host: Host;
  readonly #claim: Claim;
  readonly #output: OutputWriter;
  readonly #stopAt: number;
  #heartbeat: Heartbeat;
  #lastBeatAt: number;
  #stopped?: Outcome;
  #killTimer?: NodeJS.Timeout;
  #reporting?: Promise<void>;

  constructor(host: Host, claim: Claim) {
    this.#host = host;
    this.#claim = claim;
    this.#output = new OutputWriter(host.runs, claim.runId, claim.number);
    this.#heartbeat = claim.heartbeat;
    this.#lastBeatAt = claim.heartbeat.startedAt;
    this.#stopAt = host.deadline - Math.min(RESERVE_MS, (host.deadline - claim.heartbeat.startedAt) / 2);
  }

  async run(): Promise<void> {
    const { runs } = this.#host;
    const { runId, number, job } = this.#claim;
    if (number > 1) this.#output.add("stderr", `[hibana] Attempt ${number} of ${job.retries + 1}\n`);
    const outcome = await this.#runProgram().catch((error): Outcome => ({ status: "failed", cause: messageOf(error) }));
    const cause = outcome.cause && this.#output.redactor.hide(outcome.cause).slice(0, MAX_CAUSE_CHARACTERS);
    // The output goes first, so that whoever sees the ending has all of it.
    await this.#output.close().catch(warn);
    await runs.end(runId, number, { ...outcome, cause }, this.#heartbeat.costUsd);
  }

  async #runProgram(): Promise<Outcome> {
    const { runs } = this.#host;
    const launch = await this.#prepare();
    if (await runs.mustStop(this.#claim.runId, this.#claim.number)) return { status: "cancelled" };

    const program = await this.#host.start(launch);
    const watch = setInterval(() => this.#look(program), LOOK_EVERY_MS);
    const end = await program.ended.finally(() => {
      clearInterval(watch);
      clearTimeout(this.#killTimer);
    });
    const stopped = this.#stopped;
    this.#measure(program);
    await runs.stopWorkers(this.#heartbeat.leases);
    await this.#reporting;
    await this.#saveReports(program).catch(warn);
    const { error } = program.status();
    await program.remove().catch(warn);
    return stopped ?? outcomeOf(end, error);
  }

  async #prepare(): Promise<Launch> {
    const { runId, job, heartbeat } = this.#claim;
    const { name, url, packages: archive } = job.program;
    const bytes = await this.#host.runs.store.read(url);
    if (sha256(bytes) !== job.program.sha256) {
      throw new HibanaError("CORRUPT", `${url} is not the program that was packed. Submit or schedule it again.`);
    }
    const variables: Record<string, string> = {};
    for (const [variable, arn] of Object.entries(job.secrets)) variables[variable] = await this.#host.readSecret(arn);
    this.#output.redactor = new Redactor(Object.values(variables));

    const streamDeadline = heartbeat.startedAt + STREAM_SHARE * (this.#stopAt - heartbeat.startedAt);
    variables[STREAM_DEADLINE_VARIABLE] = String(Math.floor(streamDeadline));
    variables.HIBANA_RUN_ID = runId;
    const packages = archive && { ...archive, chunks: this.#host.runs.store.stream(archive.url) };
    return {
      name,
      bytes,
      packages,
      args: job.args,
      variables,
      onOutput: (channel, text) => this.#output.add(channel, text),
    };
  }

  /** The limits of time and cost never wait for S3. */
  #look(program: RunningProgram): void {
    const { job, spentUsd, heartbeat } = this.#claim;
    const leasesBefore = this.#heartbeat.leases.length;
    this.#measure(program);
    if (this.#heartbeat.leases.length > leasesBefore) this.#lastBeatAt = 0;

    if (Date.now() >= this.#stopAt) {
      const seconds = Math.round((this.#stopAt - heartbeat.startedAt) / 1000);
      const cause = `It timed out after ${seconds} s. Raise hibana deploy --driver-timeout, or do the work as a stream.`;
      this.#stop(program, { status: "failed", cause });
    } else if (spentUsd + this.#heartbeat.costUsd > job.maxCostUsd) {
      const cause = `It passed its cost limit of $${job.maxCostUsd}. To allow more, raise --max-cost.`;
      this.#stop(program, { status: "failed", cause, isFinal: true });
    }
    this.#reporting ??= this.#report(program)
      .catch(warn)
      .finally(() => {
        this.#reporting = undefined;
      });
  }

  #measure(program: RunningProgram): void {
    const { costUsd, leases } = program.status();
    const ownUsd = (Date.now() - this.#heartbeat.startedAt) * this.#host.usdPerMs;
    this.#heartbeat = { ...this.#heartbeat, costUsd: costUsd + ownUsd, leases };
  }

  async #report(program: RunningProgram): Promise<void> {
    const { runs } = this.#host;
    const { runId, number } = this.#claim;
    if (Date.now() - this.#lastBeatAt >= BEAT_EVERY_MS) {
      this.#lastBeatAt = Date.now();
      await runs.beat(runId, number, this.#heartbeat);
    }
    if (await runs.mustStop(runId, number)) this.#stop(program, { status: "cancelled" });
    await this.#output.flush();
  }

  #stop(program: RunningProgram, outcome: Outcome): void {
    if (this.#stopped) return;
    this.#stopped = outcome;
    program.kill("SIGTERM");
    const graceMs = Math.min(GRACE_MS, (this.#host.deadline - Date.now()) / 2);
    this.#killTimer = setTimeout(() => program.kill("SIGKILL"), graceMs).unref();
  }

  async #saveReports(program: RunningProgram): Promise<void> {
    const { runs } = this.#host;
    const { redactor } = this.#output;
    const hideInText = (_key: string, value: unknown): unknown =>
      typeof value === "string" ? redactor.hide(value) : value;
    for (const [name, json] of await program.reports()) {
      // The format's name and the like stay as they are, even when a secret has the same letters.
      const { jobs, streams } = JSON.parse(json, hideInText);
      const record = JSON.stringify({ ...JSON.parse(json), jobs, streams });
      await runs.store.write(runs.urlOf(this.#claim.runId, "reports", name), Buffer.from(record));
    }
  }
}

function outcomeOf(end: number | NodeJS.Signals, error: string | undefined): Outcome {
  if (end === 0) return { status: "succeeded", exitStatus: 0 };
  if (typeof end === "number") {
    return { status: "failed", exitStatus: end, cause: error ?? `The program exited with status ${end}.` };
  }
  // V8 aborts when its heap is full, and the kernel kills when the function's memory is.
  const advice = /^SIG(KILL|ABRT)$/.test(end) ? " If it ran out of memory, raise hibana deploy --driver-memory." : "";
  return { status: "failed", cause: `The program was ended by ${end}.${advice}` };
}

/** This goes to the function's CloudWatch log. The run goes on. */
function warn(error: unknown): void {
  console.error(`A run's record could not be kept up: ${messageOf(error)}`);
}
