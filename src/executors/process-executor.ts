import { rm } from "node:fs/promises";
import { availableParallelism, totalmem } from "node:os";
import { join } from "node:path";
import { MB } from "../core/units.ts";
import { debugging } from "../plan/debugging.ts";
import { type Invocation, type Reply, sameOutcome } from "../plan/invocation.ts";
import type { Executor, Platform } from "./executor.ts";
import { WorkerProcess } from "./worker-process.ts";

const HOUR_MS = 3600 * 1000;
/** All the workers together get this much of the machine. */
const MEMORY_SHARE = 0.5;
const WORKER_MEMORY_MB = { least: 256, most: 8192 };
/** These start while the program defines its job. The others start when there is work for them. */
const EAGER_WORKERS = 4;

export function localPlatform(options: { parallelism?: number; workerMemoryMb?: number }): Platform {
  const { parallelism = availableParallelism() } = options;
  const machineMb = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY) / MB;
  const shareMb = Math.round((machineMb * MEMORY_SHARE) / parallelism);
  const { workerMemoryMb = Math.min(WORKER_MEMORY_MB.most, Math.max(WORKER_MEMORY_MB.least, shareMb)) } = options;
  return {
    backend: "local",
    parallelism,
    // A debugger follows one task at a time. The partitions stay the same.
    lanes: debugging() ? 1 : parallelism,
    slotsPerLane: 1,
    defaultPartitions: parallelism,
    maxSplitBytes: 64 * MB,
    sharedInvocationBytes: 0,
    reachesLocalFiles: true,
    workersAreAddressable: true,
    taskTimeoutMs: HOUR_MS,
    // Node's timers reach 24.8 days.
    maxTaskTimeoutMs: 24 * 24 * HOUR_MS,
    memoryGb: workerMemoryMb / 1024,
    usdPerGbSecond: 0,
    usdPerInvocation: 0,
    usdPerColdStart: 0,
    maxCostUsd: Number.POSITIVE_INFINITY,
  };
}

/** Each lane is a child process, replaced when it dies. */
export class ProcessExecutor implements Executor {
  readonly #script: string;
  readonly #memoryBytes: number;
  readonly #folder: string;
  readonly #workers = new Map<number, WorkerProcess>();
  /** What each busy lane is doing, for the next invocation to wait on. */
  readonly #turns = new Map<number, Promise<Reply>>();
  readonly #removals = new Set<Promise<void>>();
  #started = 0;
  #closed = false;

  /** Workers keep their spills and cached blocks under `folder`. */
  constructor(platform: Platform, script: string, folder: string) {
    this.#script = script;
    this.#memoryBytes = platform.memoryGb * 1024 * MB;
    this.#folder = folder;
    for (let lane = 0; lane < Math.min(EAGER_WORKERS, platform.lanes); lane++) this.#workerOn(lane);
  }

  async invoke(lane: number, invocation: Invocation, signal?: AbortSignal): Promise<Reply> {
    while (this.#turns.has(lane)) await this.#turns.get(lane);
    if (this.#closed)
      return sameOutcome(invocation, { status: "lost", cause: "platform", message: "the context stopped" });
    const turn = this.#invokeOn(lane, invocation, signal).finally(() => this.#turns.delete(lane));
    this.#turns.set(lane, turn);
    return turn;
  }

  /** A busy worker hears the news once its task has ended. Nobody waits for that. */
  tidy(invocation: Invocation): Promise<Reply[]> {
    const replies: Promise<Reply>[] = [];
    for (const [lane, worker] of this.#workers) {
      const turn = this.#turns.get(lane);
      if (turn) turn.then(() => (worker.isAlive ? this.invoke(lane, invocation) : undefined));
      else if (worker.isAlive) replies.push(this.invoke(lane, invocation));
    }
    return Promise.all(replies);
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const worker of this.#workers.values()) worker.stop();
    await Promise.all(this.#removals);
  }

  async #invokeOn(lane: number, invocation: Invocation, signal?: AbortSignal): Promise<Reply> {
    const worker = this.#workerOn(lane);
    const first = await worker.invoke(invocation, signal);
    if (!first.needsNewProcess || this.#closed) return first;
    worker.stop();
    const second = await this.#workerOn(lane).invoke(invocation, signal);
    return { ...second, logs: [...first.logs, ...second.logs] };
  }

  #workerOn(lane: number): WorkerProcess {
    const known = this.#workers.get(lane);
    if (known?.isAlive) return known;
    known?.stop();
    const folder = join(this.#folder, `worker-${this.#started++}`);
    const settings = { role: "worker", memoryBytes: this.#memoryBytes, folder, driverPid: process.pid } as const;
    const worker = new WorkerProcess(this.#script, settings);
    this.#workers.set(lane, worker);
    // What stays goes with the context's scratch data.
    const removal = worker.exited.then(() => rm(folder, { recursive: true, force: true })).catch(() => {});
    this.#removals.add(removal);
    removal.then(() => this.#removals.delete(removal));
    return worker;
  }
}
