import { setTimeout as sleep } from "node:timers/promises";
import { TaskTimedOut } from "./outcome-of-error.ts";

/** How long an aborted task has to run its `finally` blocks before the reply goes without it. */
const WIND_DOWN_MS = 1000;
/** This time is left for winding down and replying before the platform's own timeout. */
const DEADLINE_MARGIN = { share: 0.15, mostMs: 10_000 };

/** Why earlier invocations ended. A task that ignored its signal lives on, and may throw one of these later. */
const pastReasons = new WeakSet<object>();

/** All that can end one invocation early: the driver, the time limit, and an error that user code left unhandled. */
export class Interruption {
  /** When the time limit passes if the process is never paused, by `performance.now()`. */
  readonly deadlineMs: number;
  /** A timeout's message adds this, to say why the running task cannot go on in another invocation. */
  obstacle?: string;
  readonly #controller = new AbortController();
  readonly #cancellation: AbortSignal;
  #timer: NodeJS.Timeout;
  readonly #cancel = (): void => this.abort(this.#cancellation.reason);

  constructor(cancellation: AbortSignal, allowedMs: number, clock: () => number) {
    const usableMs = allowedMs - Math.min(DEADLINE_MARGIN.mostMs, allowedMs * DEADLINE_MARGIN.share);
    this.deadlineMs = performance.now() + usableMs;
    const endsAtMs = clock() + usableMs;
    const expire = (): void => {
      // The timer runs on through a pause of the process, and the clock does not.
      const leftMs = endsAtMs - clock();
      if (leftMs > 0) {
        this.#timer = setTimeout(expire, leftMs);
        return;
      }
      const overdue = `it was still running at its time limit of ${Math.round(allowedMs / 1000)} s`;
      const obstacle = this.obstacle && `, and cannot go on in another invocation because ${this.obstacle}`;
      this.abort(new TaskTimedOut(overdue + (obstacle ?? "")));
    };
    this.#timer = setTimeout(expire, usableMs);
    this.#cancellation = cancellation;
    cancellation.addEventListener("abort", this.#cancel);
    if (cancellation.aborted) this.#cancel();
  }

  static causedEarlier(error: unknown): boolean {
    return pastReasons.has(error as object) || pastReasons.has((error as Error | undefined)?.cause as object);
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  abort(reason: unknown): void {
    this.#controller.abort(reason);
    if (reason instanceof Object) pastReasons.add(reason);
  }

  /** Waits for `work`, but not long past an abort: then it rejects with the abort's reason. */
  race(work: Promise<void>): Promise<void> {
    const { signal } = this;
    return new Promise((resolve, reject) => {
      const giveUp = (): unknown => sleep(WIND_DOWN_MS).then(() => reject(signal.reason));
      if (signal.aborted) giveUp();
      else signal.addEventListener("abort", giveUp);
      work.then(resolve, reject);
    });
  }

  end(): void {
    clearTimeout(this.#timer);
    this.#cancellation.removeEventListener("abort", this.#cancel);
  }
}
