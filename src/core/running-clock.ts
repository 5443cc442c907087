/** How often a clock is read while something waits on it. */
export const CLOCK_TICK_MS = 100;
/** A longer gap between two readings is a pause, and counts as this much. */
export const LONGEST_TICK_MS = 500;

/** Measures the time for which this process has run. A laptop's sleep, SIGSTOP or a debugger's pause does not count. */
export class RunningClock {
  #ms = 0;
  #lastReadingMs = performance.now();

  /** Call it several times a second while the time matters. */
  now(): number {
    const readingMs = performance.now();
    this.#ms += Math.min(readingMs - this.#lastReadingMs, LONGEST_TICK_MS);
    this.#lastReadingMs = readingMs;
    return this.#ms;
  }
}

/** Works like `setTimeout`, but counts only time for which the process has run. Cancel it with `clearInterval`. */
export function setRunningTimeout(callback: () => void, delayMs: number): NodeJS.Timeout {
  const clock = new RunningClock();
  const timer = setInterval(() => {
    if (clock.now() < delayMs) return;
    clearInterval(timer);
    callback();
  }, CLOCK_TICK_MS);
  return timer;
}
