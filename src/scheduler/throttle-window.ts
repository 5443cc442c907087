const FIRST_PAUSE_MS = 100;
const MAX_PAUSE_MS = 5000;
/** A function with no concurrency left to it throttles for ever. */
export const MAX_STARVED_MS = 120_000;

/** How many invocations may be in flight: as many as the platform last accepted, and slowly more. */
export class ThrottleWindow {
  readonly #limit: number;
  #size: number;
  #pausedUntilMs = 0;
  #pauseMs = FIRST_PAUSE_MS;
  #starvedSinceMs?: number;

  constructor(limit: number) {
    this.#limit = limit;
    this.#size = limit;
  }

  admits(inFlight: number, nowMs: number): boolean {
    return inFlight < Math.floor(this.#size) && nowMs >= this.#pausedUntilMs;
  }

  /** `inFlight` no longer counts the refused invocation. */
  throttled(inFlight: number, nowMs: number): void {
    this.#size = Math.max(1, Math.min(this.#size, inFlight));
    if (inFlight === 0) this.#starvedSinceMs ??= nowMs;
    if (nowMs < this.#pausedUntilMs) return;
    this.#pausedUntilMs = nowMs + this.#pauseMs;
    this.#pauseMs = Math.min(MAX_PAUSE_MS, this.#pauseMs * 2);
  }

  /** Growing by a quarter each round finds room that has been freed, for few refusals. */
  accepted(): void {
    this.#size = Math.min(this.#limit, this.#size + 0.25);
    this.#pauseMs = FIRST_PAUSE_MS;
    this.#starvedSinceMs = undefined;
  }

  /** Whether the platform has refused everything for too long. Asking starts the wait over. */
  hasStarved(nowMs: number): boolean {
    if (nowMs - (this.#starvedSinceMs ?? nowMs) < MAX_STARVED_MS) return false;
    this.#starvedSinceMs = undefined;
    return true;
  }

  /** With nothing asked of it, the platform refuses nothing. */
  idle(): void {
    this.#starvedSinceMs = undefined;
  }
}
