/** These are requests a second. A thousand workers at the lowest rate stay under S3's limit for one prefix. */
const RATE = { first: 100, lowest: 1, highest: 1000 };
/** Each success adds this to the rate. Workers that share a limit then settle on equal parts of it. */
const GAIN = 0.25;
/** After this long with no refusal, the rate says nothing of S3's load any more. */
const MEMORY_MS = 10_000;

/** Spaces out one client's requests once S3 has asked it to slow down. A refusal halves the rate. */
export class RequestPace {
  #rate = Number.POSITIVE_INFINITY;
  #slowedAtMs = Number.NEGATIVE_INFINITY;
  #startedAtMs = Number.NEGATIVE_INFINITY;

  isSlowed(nowMs: number): boolean {
    return this.#rate < RATE.highest && nowMs - this.#slowedAtMs < MEMORY_MS;
  }

  /** Gives 0 if a request may start now, and otherwise the time to wait before asking again. */
  admit(nowMs: number): number {
    const waitMs = this.isSlowed(nowMs) ? this.#startedAtMs + 1000 / this.#rate - nowMs : 0;
    if (waitMs > 0) return waitMs;
    this.#startedAtMs = nowMs;
    return 0;
  }

  succeeded(): void {
    this.#rate += GAIN;
  }

  /** Requests that were in flight together count as one refusal. */
  refused(sentAtMs: number, nowMs: number): void {
    if (sentAtMs < this.#slowedAtMs) return;
    this.#rate = this.isSlowed(nowMs) ? Math.max(RATE.lowest, this.#rate / 2) : RATE.first;
    this.#slowedAtMs = nowMs;
  }
}
