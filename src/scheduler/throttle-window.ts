const FIRST_PAUSE_MS = 100;
const MAX_PAUSE_MS = 5000;
/** Growing by a quarter each round finds room that has been freed, for few refusals. */
const GROWTH_PER_REPLY = 0.25;
/** Long tasks give few replies, so a full window also grows with time: by 1, 2, 4 and so on until a refusal. */
const PROBE_EVERY_MS = 1000;
/** A function with no concurrency left to it throttles for ever. */
export const MAX_STARVED_MS = 120_000;

/** How many invocations may be in flight: as many as the platform last accepted, and gradually more. */
export class ThrottleWindow {
  readonly #limit: number;
  #size: number;
  #pausedUntilMs = 0;
  #pauseMs = FIRST_PAUSE_MS;
  #probeAtMs = 0;
  #probeSize = 1;
  #starvedSinceMs?: number;

  constructor(limit: number) {
    this.#limit = limit;
    this.#size = limit;
  }

  admits(inFlight: number, nowMs: number): boolean {
    if (nowMs < this.#pausedUntilMs) return false;
    if (inFlight >= Math.floor(this.#size) && nowMs >= this.#probeAtMs) {
      this.#grow(this.#probeSize);
      this.#probeSize = Math.min(this.#limit, this.#probeSize * 2);
      this.#probeAtMs = nowMs + PROBE_EVERY_MS;
    }
    return inFlight < Math.floor(this.#size);
  }

  /**
   * Notes a refused invocation, which `inFlight` no longer counts. If others are running, the retry waits for one to
   * end.
   */
  throttled(inFlight: number, nowMs: number): void {
    this.#size = Math.max(1, Math.min(this.#size, inFlight));
    if (inFlight === 0) {
      this.#starvedSinceMs ??= nowMs;
      this.#pausedUntilMs = nowMs + this.#pauseMs;
      this.#pauseMs = Math.min(MAX_PAUSE_MS, this.#pauseMs * 2);
    }
    this.#probeSize = 1;
    this.#probeAtMs = Math.max(nowMs, this.#pausedUntilMs) + PROBE_EVERY_MS;
  }

  accepted(): void {
    this.#grow(GROWTH_PER_REPLY);
    this.#pauseMs = FIRST_PAUSE_MS;
    this.#starvedSinceMs = undefined;
  }

  /** Whether the platform has refused everything for too long. */
  hasStarved(inFlight: number, nowMs: number): boolean {
    return inFlight === 0 && nowMs - (this.#starvedSinceMs ?? nowMs) >= MAX_STARVED_MS;
  }

  /** Notes that no work is waiting, so that idle time does not count as throttling. */
  idle(): void {
    this.#starvedSinceMs = undefined;
  }

  #grow(slots: number): void {
    this.#size = Math.min(this.#limit, this.#size + slots);
  }
}
