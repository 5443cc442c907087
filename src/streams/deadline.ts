import { STREAM_DEADLINE_VARIABLE } from "../plan/deployment.ts";

/** The time by which a stream should have ended, in a process that will be stopped, such as a submitted program. */
export class Deadline {
  readonly #atMs = Number(process.env[STREAM_DEADLINE_VARIABLE]) || Number.POSITIVE_INFINITY;
  #longestBatchMs = 0;

  /** Whether a batch that starts after this wait would end in time, if it is no slower than the slowest so far. */
  allowsBatch(waitMs = 0): boolean {
    return Date.now() + Math.max(0, waitMs) + this.#longestBatchMs < this.#atMs;
  }

  noteBatch(durationMs: number): void {
    this.#longestBatchMs = Math.max(this.#longestBatchMs, durationMs);
  }
}
