import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { BlockCache } from "../cache/block-cache.ts";
import { type Invocation, noUsage, type Reply } from "../plan/invocation.ts";
import type { TaskOutcome } from "../plan/task-outcome.ts";
import { ConsoleCapture } from "./console-capture.ts";
import { applyEnvironment } from "./environment.ts";
import { CACHE_MEMORY_SHARE, DISK_SHARE, TASK_MEMORY_SHARE, type WorkerHost } from "./host.ts";
import { outcomeOfError, TaskTimedOut } from "./outcome-of-error.ts";
import { runTask } from "./run/run-task.ts";
import { Session } from "./session.ts";
import { sharingReads } from "./shared-reads.ts";

/** Contexts share warm functions, and one whose driver was killed never says goodbye. */
const MAX_SESSIONS = 4;
/** Past this, the tasks left in a shared invocation are better off in their own. */
const SHARED_INVOCATION_MS = 2000;
/** How long an aborted task has to run its `finally` blocks before the reply goes without it. */
const WIND_DOWN_MS = 1000;
/** Left for winding down and replying before the platform's own timeout. */
const DEADLINE_MARGIN = { share: 0.15, mostMs: 10_000 };

export interface InvocationControl {
  /** Aborted when the driver no longer wants the work. */
  readonly signal: AbortSignal;
  readonly timeLeftMs: number;
}

/** Runs invocations, one at a time. The same on both backends; a process has one. */
export class Worker {
  readonly #host: WorkerHost;
  readonly #cache: BlockCache;
  readonly #console = new ConsoleCapture();
  readonly #sessions = new LRUCache<string, Session>({ max: MAX_SESSIONS + 1 });
  #running?: AbortController;
  #cold = true;

  constructor(host: WorkerHost) {
    this.#host = host;
    this.#cache = new BlockCache(host.store, {
      memoryBytes: host.memoryBytes * CACHE_MEMORY_SHARE,
      diskBytes: host.diskBytes * DISK_SHARE,
      folder: host.folder,
    });
    this.#console.install();
    // An error that user code leaves unhandled fails its task, with a stack, in place of ending the process.
    for (const event of ["unhandledRejection", "uncaughtException"]) {
      process.removeAllListeners(event).on(event, (error: unknown) => this.#running?.abort(error));
    }
  }

  async invoke(invocation: Invocation, control: InvocationControl): Promise<Reply> {
    const { context, env, persisted, close } = invocation;
    const before = { ...this.#host.store.requests };
    const coldStart = this.#cold;
    this.#cold = false;
    applyEnvironment(env, context.timeZone);
    await this.#cache.retainOnly(context.id, persisted);
    const outcomes = await this.#runWithinLimits(invocation, control);
    if (close) await this.#closeSession(context.id);
    if (this.#sessions.size > MAX_SESSIONS) await this.#closeSession([...this.#sessions.keys()][MAX_SESSIONS]);

    const usage = noUsage();
    for (const name of Object.keys(before) as (keyof typeof before)[]) {
      usage[name] = this.#host.store.requests[name] - before[name];
    }
    return { outcomes, logs: this.#console.take(), usage, coldStart };
  }

  async #runWithinLimits(invocation: Invocation, control: InvocationControl): Promise<TaskOutcome[]> {
    const { work, context } = invocation;
    if (!work) return [];
    const allowedMs = Math.min(control.timeLeftMs, context.taskTimeoutMs);
    const usableMs = allowedMs - Math.min(DEADLINE_MARGIN.mostMs, allowedMs * DEADLINE_MARGIN.share);
    const running = new AbortController();
    const { signal } = running;
    this.#running = running;
    const timedOut = (): void =>
      running.abort(new TaskTimedOut(`it was still running at its time limit of ${Math.round(allowedMs / 1000)} s`));
    const timer = setTimeout(timedOut, usableMs);
    const cancelled = (): void => running.abort(control.signal.reason);
    control.signal.addEventListener("abort", cancelled);

    const outcomes: TaskOutcome[] = [];
    const gaveUp = new Promise<never>((_, reject) => {
      signal.addEventListener("abort", () => sleep(WIND_DOWN_MS).then(() => reject(signal.reason)));
    });
    try {
      await Promise.race([this.#runTasks(invocation, signal, usableMs, outcomes), gaveUp]);
      return outcomes;
    } catch (error) {
      return work.tasks.map((_, index) => outcomes[index] ?? outcomeOfError(error));
    } finally {
      clearTimeout(timer);
      control.signal.removeEventListener("abort", cancelled);
      this.#running = undefined;
    }
  }

  async #runTasks(invocation: Invocation, signal: AbortSignal, usableMs: number, into: TaskOutcome[]): Promise<void> {
    const { context, work } = invocation as Required<Invocation>;
    const startedAtMs = performance.now();
    const stage = await this.#sessionOf(context.id).stage(work.stage);
    const setting = {
      host: this.#host,
      cache: this.#cache,
      context,
      stage,
      shuffleStore: sharingReads(work.tasks, this.#host.store),
      deadlineMs: startedAtMs + usableMs,
      signal,
    };
    for (const task of work.tasks) {
      const late = into.length > 0 && (signal.aborted || performance.now() - startedAtMs > SHARED_INVOCATION_MS);
      into.push(late ? { status: "deferred" } : await runTask(task, setting));
    }
  }

  #sessionOf(contextId: string): Session {
    const { store, memoryBytes } = this.#host;
    const session = this.#sessions.get(contextId) ?? new Session(store, Math.round(memoryBytes * TASK_MEMORY_SHARE));
    this.#sessions.set(contextId, session);
    return session;
  }

  async #closeSession(contextId: string): Promise<void> {
    await this.#sessions.get(contextId)?.close();
    this.#sessions.delete(contextId);
    await this.#cache.retainOnly(contextId, []);
  }
}
