import { type ChildProcess, fork } from "node:child_process";
import { createRequire } from "node:module";
import type { Socket } from "node:net";
import { dirname, join } from "node:path";
import { isPlatformVariable } from "../plan/environment.ts";
import { type Invocation, type Reply, sameOutcome } from "../plan/invocation.ts";
import type { ProcessSettings, ToProcess } from "../plan/process-messages.ts";
import type { LossCause } from "../plan/task-outcome.ts";

/** A worker that has not answered this long after an abort, or after its time limit, is stuck in a loop. */
const GRACE_MS = 2000;
const STDERR_CHARS = 4000;
const MB = 1024 * 1024;

/** One child process, which runs one invocation at a time. */
export class WorkerProcess {
  readonly exited: Promise<void>;
  readonly #child: ChildProcess;
  readonly #memoryMb: number;
  #stderr = "";
  #alive = true;
  #killedFor?: { readonly cause: LossCause; readonly message: string };
  #current?: { readonly invocation: Invocation; readonly settle: (reply: Reply) => void };

  constructor(settings: ProcessSettings) {
    this.#memoryMb = Math.round(settings.memoryBytes / MB);
    this.#child = fork(workerScript(), [JSON.stringify(settings)], {
      execArgv: heapFlags(this.#memoryMb),
      env: Object.fromEntries(Object.entries(process.env).filter(([name]) => isPlatformVariable(name))),
      serialization: "advanced",
      stdio: ["ignore", "ignore", "pipe", "ipc"],
    });
    this.#child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-STDERR_CHARS);
    });
    this.#child.on("message", (reply: Reply) => this.#current?.settle(reply));
    this.exited = new Promise((resolve) => {
      const ended = (how: string): void => {
        this.#alive = false;
        this.#current?.settle(sameOutcome(this.#current.invocation, { status: "lost", ...this.#lossBy(how) }));
        resolve();
      };
      // Not "close", which a program that the task started could put off for ever by holding stderr open.
      this.#child.on("exit", (status, signal) => setImmediate(ended, signal ?? `exit status ${status}`));
      this.#child.on("error", (error) => this.#child.pid === undefined && ended(error.message));
    });
    this.#keepDriverAlive(false);
  }

  get isAlive(): boolean {
    return this.#alive && this.#child.connected;
  }

  async invoke(invocation: Invocation, signal?: AbortSignal): Promise<Reply> {
    const { taskTimeoutMs } = invocation.context;
    const overdue = `it was still running at its time limit of ${Math.round(taskTimeoutMs / 1000)} s`;
    const timers = [setTimeout(() => this.#kill("timeout", overdue), taskTimeoutMs + GRACE_MS)];
    const abort = (): void => {
      this.#send({ abort: invocation.id });
      timers.push(setTimeout(() => this.#kill("platform", "it was cancelled"), GRACE_MS));
    };
    signal?.addEventListener("abort", abort);
    this.#keepDriverAlive(true);
    try {
      return await new Promise<Reply>((settle) => {
        this.#current = { invocation, settle };
        this.#send({ invoke: invocation });
      });
    } finally {
      this.#current = undefined;
      this.#keepDriverAlive(false);
      signal?.removeEventListener("abort", abort);
      for (const timer of timers) clearTimeout(timer);
    }
  }

  /** Await `exited` for its end. */
  stop(): void {
    this.#keepDriverAlive(true);
    this.#kill("platform", "the context stopped");
  }

  #kill(cause: LossCause, message: string): void {
    this.#killedFor ??= { cause, message };
    this.#child.kill("SIGKILL");
  }

  #send(message: ToProcess): void {
    // A worker that cannot be written to is dead or dying, and its exit settles the invocation.
    this.#child.send(message, () => {});
  }

  #lossBy(how: string): { cause: LossCause; message: string } {
    if (this.#killedFor) return this.#killedFor;
    if (/heap out of memory|Allocation failed|invalid (size|array length) error/i.test(this.#stderr)) {
      return { cause: "memory", message: `its worker ran out of memory (${this.#memoryMb} MB)` };
    }
    return { cause: "crash", message: `its worker process ended with ${how}. ${this.#stderr.trim()}`.trim() };
  }

  /** An idle worker must not keep a program from ending. */
  #keepDriverAlive(keep: boolean): void {
    for (const handle of [this.#child, this.#child.channel, this.#child.stderr as Socket | null]) {
      if (keep) handle?.ref();
      else handle?.unref();
    }
  }
}

function workerScript(): string {
  return join(dirname(createRequire(import.meta.url).resolve("hibana/package.json")), "dist", "worker.cjs");
}

/** Batches should die young, so the young generation is large. V8 uses three semi-spaces for it. */
function heapFlags(memoryMb: number): string[] {
  const semiSpaceMb = Math.min(64, Math.max(4, Math.round(memoryMb / 16)));
  return [`--max-semi-space-size=${semiSpaceMb}`, `--max-old-space-size=${memoryMb - 3 * semiSpaceMb}`];
}
