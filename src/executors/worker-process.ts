import { type ChildProcess, fork } from "node:child_process";
import type { Socket } from "node:net";
import { finished } from "node:stream/promises";
import { RunningClock, setRunningTimeout } from "../core/running-clock.ts";
import { MB } from "../core/units.ts";
import { debugging } from "../plan/debugging.ts";
import { isPlatformVariable, localeToShip } from "../plan/environment.ts";
import { type Invocation, type Reply, sameOutcome } from "../plan/invocation.ts";
import {
  type FromProcess,
  HEARTBEAT_FD,
  OVER_MEMORY_NOTICE,
  type ToProcess,
  type WorkerSettings,
} from "../plan/process-messages.ts";
import type { LossCause } from "../plan/task-outcome.ts";

/** A worker that has not answered this long after an abort, or after its time limit, is stuck in a loop. */
const GRACE_MS = 2000;
const START_TIMEOUT_MS = 60_000;
/** A program that a task started can hold stderr open for ever. */
const LAST_WORDS_MS = 500;
const FIRST_SEMI_SPACE_MB = 8;
const STDERR_CHARS = 4000;
const OUT_OF_MEMORY = new RegExp(`out of memory|Allocation failed|JavaScript invalid \\w+|${OVER_MEMORY_NOTICE}`, "i");
const HAS_PROCESS_GROUPS = process.platform !== "win32";

interface Loss {
  readonly cause: LossCause;
  readonly message: string;
}

/** One child process, which runs one invocation at a time. */
export class WorkerProcess {
  readonly exited: Promise<void>;
  readonly #child: ChildProcess;
  readonly #memoryMb: number;
  #stderr = "";
  #started = false;
  #alive = true;
  #killedFor?: Loss;
  #startLimit?: NodeJS.Timeout;
  /** It is read at each heartbeat, so it stands still while either process is paused. */
  #taskClock = new RunningClock();
  #current?: { readonly invocation: Invocation; readonly settle: (reply: Reply) => void };

  constructor(script: string, settings: WorkerSettings) {
    this.#memoryMb = Math.round(settings.memoryBytes / MB);
    const variables = Object.entries(process.env).filter(([name]) => isPlatformVariable(name));
    this.#child = fork(script, [JSON.stringify(settings)], {
      execArgv: [...heapFlags(this.#memoryMb), ...(debugging()?.workerFlags ?? [])],
      env: { ...Object.fromEntries(variables), LC_ALL: localeToShip() },
      serialization: "advanced",
      stdio: ["ignore", "ignore", "pipe", "ipc", "pipe"],
      // The worker gets a process group of its own, so that the programs that its tasks start end with it.
      detached: HAS_PROCESS_GROUPS,
    });
    this.#child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-4 * STDERR_CHARS);
    });
    this.#heartbeats?.on("data", () => this.#checkTimeLimit()).on("error", () => {});
    this.#child.on("message", (message: FromProcess) => this.#receive(message));
    this.exited = new Promise<string>((resolve) => {
      this.#child.on("exit", (status, signal) => resolve(signal ?? `exit status ${status}`));
      this.#child.on("error", (error) => this.#child.pid === undefined && resolve(error.message));
    }).then((how) => this.#ended(how));
    this.#keepDriverAlive(false);
  }

  get isAlive(): boolean {
    return this.#alive && this.#child.connected && !this.#killedFor;
  }

  async invoke(invocation: Invocation, signal?: AbortSignal): Promise<Reply> {
    let lastChance: NodeJS.Timeout | undefined;
    const abort = (): void => {
      this.#send({ abort: invocation.id });
      lastChance = setRunningTimeout(() => this.#kill("platform", "it was cancelled"), GRACE_MS);
    };
    signal?.addEventListener("abort", abort);
    this.#keepDriverAlive(true);
    try {
      return await new Promise<Reply>((settle) => {
        this.#current = { invocation, settle };
        this.#startClock();
        this.#send({ invoke: invocation });
        if (signal?.aborted) abort();
      });
    } finally {
      this.#current = undefined;
      this.#keepDriverAlive(this.#killedFor !== undefined);
      signal?.removeEventListener("abort", abort);
      clearInterval(lastChance);
      clearInterval(this.#startLimit);
    }
  }

  /** Kills the process. `exited` resolves once it has ended. */
  stop(): void {
    this.#keepDriverAlive(true);
    this.#kill("platform", "the context stopped");
  }

  get #heartbeats(): Socket | undefined {
    return this.#child.stdio?.[HEARTBEAT_FD] as Socket | undefined;
  }

  #receive(message: FromProcess): void {
    if (message === "started") {
      this.#started = true;
      this.#startClock();
    } else if (message?.outcomes) {
      this.#current?.settle(message);
    }
  }

  /** The time that a worker takes to start is not its task's. */
  #startClock(): void {
    clearInterval(this.#startLimit);
    this.#taskClock = new RunningClock();
    if (this.#started) return;
    this.#startLimit = setRunningTimeout(
      () => this.#kill("crash", "its worker process did not start"),
      START_TIMEOUT_MS,
    );
  }

  #checkTimeLimit(): void {
    if (!this.#current || !this.#started) return;
    const { taskTimeoutMs } = this.#current.invocation.context;
    if (this.#taskClock.now() < taskTimeoutMs + GRACE_MS) return;
    this.#kill("timeout", `it was still running at its time limit of ${Math.round(taskTimeoutMs / 1000)} s`);
  }

  #kill(cause: LossCause, message: string): void {
    if (!this.#alive) return;
    this.#killedFor ??= { cause, message };
    this.#killGroup();
  }

  #killGroup(): void {
    const { pid } = this.#child;
    try {
      if (pid !== undefined && HAS_PROCESS_GROUPS) process.kill(-pid, "SIGKILL");
      else this.#child.kill("SIGKILL");
    } catch {
      // Nothing is left of it.
    }
  }

  async #ended(how: string): Promise<void> {
    this.#alive = false;
    this.#killGroup();
    const { stderr } = this.#child;
    const signal = AbortSignal.timeout(LAST_WORDS_MS);
    if (stderr && !this.#killedFor) await finished(stderr, { signal }).catch(() => {});
    stderr?.destroy();
    this.#heartbeats?.destroy();
    this.#current?.settle(sameOutcome(this.#current.invocation, { status: "lost", ...this.#lossBy(how) }));
  }

  #send(message: ToProcess): void {
    // A worker that cannot be written to is dead or dying, and its exit settles the invocation.
    this.#child.send?.(message, () => {});
  }

  #lossBy(how: string): Loss {
    if (this.#killedFor) return this.#killedFor;
    if (OUT_OF_MEMORY.test(this.#stderr)) {
      return { cause: "memory", message: `its worker ran out of memory (${this.#memoryMb} MB)` };
    }
    const guess = "The system may have run out of memory: try a lower parallelism or workerMemoryMb.";
    const lastWords = this.#stderr.slice(-STDERR_CHARS).trim() || (how === "SIGKILL" ? guess : "");
    return { cause: "crash", message: `its worker process ended with ${how}. ${lastWords}`.trim() };
  }

  /** An idle worker must not keep a program from ending. */
  #keepDriverAlive(keep: boolean): void {
    for (const handle of [this.#child, this.#child.channel, this.#child.stderr as Socket | null, this.#heartbeats]) {
      if (keep) handle?.ref();
      else handle?.unref();
    }
  }
}

/** How V8 sizes the heap of a local worker with this much memory. */
function heapFlags(memoryMb: number): string[] {
  // Batches should die young, so the young generation may grow large. V8 uses three semi-spaces for it. It starts
  // smaller, because the first touch of each page is slow, and many jobs keep too little alive to need more.
  const semiSpaceMb = Math.min(64, Math.max(4, Math.round(memoryMb / 16)));
  return [
    `--min-semi-space-size=${Math.min(FIRST_SEMI_SPACE_MB, semiSpaceMb)}`,
    `--max-semi-space-size=${semiSpaceMb}`,
    `--initial-old-space-size=${8 * semiSpaceMb}`,
    `--max-old-space-size=${memoryMb - 3 * semiSpaceMb}`,
  ];
}
