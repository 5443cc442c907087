interface Timer {
  readonly atMs: number;
  readonly action: () => void;
}

/** Runs timers in order, with no waiting. Those that are due together run in the order in which they were set. */
export class VirtualClock {
  nowMs = 0;
  /** The latest first. */
  readonly #timers: Timer[] = [];

  after(delayMs: number, action: () => void) {
    const atMs = this.nowMs + delayMs;
    let [low, high] = [0, this.#timers.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.#timers[middle].atMs > atMs) low = middle + 1;
      else high = middle;
    }
    this.#timers.splice(low, 0, { atMs, action });
  }

  /** Runs the next timer, and says whether there was one. */
  step() {
    const timer = this.#timers.pop();
    if (!timer) return false;
    this.nowMs = timer.atMs;
    timer.action();
    return true;
  }
}
