import { setTimeout as sleep } from "node:timers/promises";

const SECOND_MS = 1000;
/** Timers fire late, so calls may catch up by this much. A longer pause earns no burst. */
const CATCH_UP_MS = 10;

export interface PacerClock {
  now(): number;
  sleep(ms: number, signal: AbortSignal): Promise<unknown>;
}

const REAL_CLOCK: PacerClock = {
  now: () => performance.now(),
  sleep: (ms, signal) => sleep(Math.ceil(ms), undefined, { signal }),
};

/** Spaces one task's calls evenly, at its share of a rate that several tasks have between them. */
export class CallPacer {
  readonly #clock: PacerClock;
  readonly #perSecond: number;
  /** When the calls of the last second began. */
  readonly #recentMs: number[] = [];
  #dueMs: number;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(ratePerSecond: number, tasksAtOnce: number, clock: PacerClock = REAL_CLOCK) {
    this.#clock = clock;
    // With a fractional share, all the tasks could make their extra call in the same second.
    this.#perSecond = tasksAtOnce === 1 ? ratePerSecond : Math.floor(ratePerSecond / tasksAtOnce);
    // The first call waits too, since the task before this one may just have made its last.
    this.#dueMs = clock.now() + SECOND_MS / this.#perSecond;
  }

  /** Resolves when the next call may begin. */
  turn(signal: AbortSignal): Promise<void> {
    const turn = this.#queue.then(() => this.#wait(signal));
    this.#queue = turn.catch(() => {});
    return turn;
  }

  async #wait(signal: AbortSignal): Promise<void> {
    const clock = this.#clock;
    const recentMs = this.#recentMs;
    const isFull = recentMs.length >= this.#perSecond;
    const startMs = isFull ? Math.max(this.#dueMs, recentMs[0] + SECOND_MS) : this.#dueMs;
    while (clock.now() < startMs) await clock.sleep(startMs - clock.now(), signal);
    const nowMs = clock.now();
    this.#dueMs = Math.max(startMs, nowMs - CATCH_UP_MS) + SECOND_MS / this.#perSecond;
    recentMs.push(nowMs);
    while (recentMs[0] + SECOND_MS <= nowMs) recentMs.shift();
  }
}
