import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { BlockCache } from "../cache/block-cache.ts";
import { consultHiddenClasses } from "../codec/hidden-class.ts";
import { type Invocation, noUsage, type Reply } from "../plan/invocation.ts";
import type { TimedOutcome } from "../plan/task-outcome.ts";
import { ConsoleCapture } from "./console-capture.ts";
import { CACHE_MEMORY_SHARE, DISK_SHARE, TASK_MEMORY_SHARE, type WorkerHost } from "./host.ts";
import { Interruption } from "./interruption.ts";
import { outcomeOfError } from "./outcome-of-error.ts";
import { ContextSwitcher } from "./process-state.ts";
import { runTask } from "./run/run-task.ts";
import { Session } from "./session.ts";
import { sharingReads } from "./shared-reads.ts";
import { WithheldVariables } from "./withheld-variables.ts";

/** Contexts share warm functions, and one whose driver was killed never says goodbye. */
const MAX_SESSIONS = 4;
/** The longest that one context waits, and pays, for another's values to be disposed of. */
const EVICTION_MS = 1000;
/** After this long, the tasks left in a shared invocation are better off in their own. */
const SHARED_INVOCATION = { mostMs: 2000, share: 0.1 };

export interface InvocationControl {
  /** This signal aborts when the driver no longer wants the work. */
  readonly signal: AbortSignal;
  readonly timeLeftMs: number;
}

/** Runs invocations, one at a time. Both backends use it, and a process has one. */
export class Worker {
  readonly #host: WorkerHost;
  readonly #cache: BlockCache;
  readonly #switcher: ContextSwitcher;
  readonly #console = new ConsoleCapture();
  readonly #sessions = new LRUCache<string, Session>({ max: MAX_SESSIONS });
  #running?: Interruption;
  #cold = true;

  constructor(host: WorkerHost) {
    this.#host = host;
    this.#cache = new BlockCache(host.store, {
      memoryBytes: host.memoryBytes * CACHE_MEMORY_SHARE,
      diskBytes: host.diskBytes * DISK_SHARE,
      folder: host.folder,
    });
    consultHiddenClasses();
    this.#switcher = new ContextSwitcher(host.isShared);
    this.#console.install(() => this.#switcher.isStrayCode);
    // Lambda's runtime has listeners of its own, which end the process.
    for (const event of ["unhandledRejection", "uncaughtException"]) {
      process.removeAllListeners(event).on(event, (error: unknown) => this.#onUnhandled(error));
    }
  }

  async invoke(invocation: Invocation, control: InvocationControl): Promise<Reply> {
    const before = { ...this.#host.store.requests };
    this.#host.store.terms.requesterPays = invocation.context.requesterPays;
    const coldStart = this.#cold;
    this.#cold = false;
    const { id } = invocation.context;
    const endsAtMs = performance.now() + control.timeLeftMs;
    if (invocation.work) await this.#makeRoomFor(id);
    // What the last context printed after its reply is not for this one to see.
    if (id !== this.#switcher.current) this.#console.take();
    this.#switcher.register(invocation);
    const outcomes = await this.#switcher.runAs(id, () => this.#runWithinLimits(invocation, control.signal, endsAtMs));
    if (!this.#sessions.has(id)) this.#switcher.forget(id);

    const usage = noUsage();
    for (const name of Object.keys(before) as (keyof typeof before)[]) {
      usage[name] = this.#host.store.requests[name] - before[name];
    }
    const needsNewProcess = this.#sessions.peek(id)?.needsNewProcess;
    return { outcomes, logs: this.#console.take(), usage, coldStart, ...(needsNewProcess && { needsNewProcess }) };
  }

  /** Takes the last context's variables and globals out of the process, until it comes again. */
  resetProcessState(): void {
    this.#switcher.resetProcessState();
  }

  /** An error that user code leaves unhandled fails its task, with a stack, in place of ending the process. */
  #onUnhandled(error: unknown): void {
    if (Interruption.causedEarlier(error) || this.#switcher.isStrayCode) return;
    if (this.#running) this.#running.abort(error);
    else console.error("[hibana] A function failed after its task had ended. Await its promises.", error);
  }

  async #runWithinLimits(invocation: Invocation, signal: AbortSignal, endsAtMs: number): Promise<TimedOutcome[]> {
    const allowedMs = Math.min(endsAtMs - performance.now(), invocation.context.taskTimeoutMs);
    const interruption = new Interruption(signal, allowedMs, this.#host.clock);
    const outcomes: TimedOutcome[] = [];
    this.#running = interruption;
    try {
      await interruption.race(this.#perform(invocation, interruption, outcomes));
    } catch (error) {
      outcomes.push(outcomeOfError(error));
    } finally {
      interruption.end();
      WithheldVariables.stopWatching();
      this.#running = undefined;
    }
    return invocation.work?.tasks.map((_, index) => outcomes[index] ?? { status: "deferred" }) ?? [];
  }

  async #perform(invocation: Invocation, interruption: Interruption, outcomes: TimedOutcome[]): Promise<void> {
    const { context, persisted, work, close } = invocation;
    await this.#cache.retainOnly(context.id, persisted);
    if (work) await this.#runTasks({ context, work }, interruption, outcomes);
    if (close) await this.#closeSession(context.id);
  }

  async #runTasks(
    { context, work }: Required<Pick<Invocation, "context" | "work">>,
    interruption: Interruption,
    outcomes: TimedOutcome[],
  ): Promise<void> {
    const { signal, deadlineMs } = interruption;
    const startedAtMs = performance.now();
    const sharedMs = Math.min(SHARED_INVOCATION.mostMs, SHARED_INVOCATION.share * (deadlineMs - startedAtMs));
    const session = this.#sessionOf(context.id);
    const stage = await session.stage(work.stage);
    const shuffleStore = sharingReads(work.tasks, this.#host.store, signal);
    const setting = { host: this.#host, cache: this.#cache, context, stage, shuffleStore, interruption, signal };
    for (const task of work.tasks) {
      const taskStartedAtMs = performance.now();
      const ownOutcome = await runTask(task, setting);
      const { refusal } = session.withheld;
      const outcome = refusal ? outcomeOfError(refusal) : ownOutcome;
      outcomes.push({ ...outcome, durationMs: performance.now() - taskStartedAtMs });
      if (signal.aborted || performance.now() - startedAtMs > sharedMs) return;
    }
  }

  async #makeRoomFor(contextId: string): Promise<void> {
    if (this.#sessions.has(contextId) || this.#sessions.size < MAX_SESSIONS) return;
    const [oldest] = this.#sessions.rkeys();
    const closing = this.#switcher.runAs(oldest, () => this.#closeSession(oldest)).catch(() => {});
    await Promise.race([closing, sleep(EVICTION_MS)]);
    this.#switcher.forget(oldest);
  }

  #sessionOf(contextId: string): Session {
    const { store, memoryBytes, packages } = this.#host;
    const session =
      this.#sessions.get(contextId) ?? new Session(store, Math.round(memoryBytes * TASK_MEMORY_SHARE), packages);
    this.#sessions.set(contextId, session);
    return session;
  }

  async #closeSession(contextId: string): Promise<void> {
    const session = this.#sessions.get(contextId);
    this.#sessions.delete(contextId);
    await this.#cache.retainOnly(contextId, []);
    // This comes last, because it runs the user's code, which may never return.
    await session?.close();
  }
}
