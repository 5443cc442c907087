const LEAST_DELAY_MS = 100;
/** A read is slow at this many times the recent mean. */
const SLOW_FACTOR = 4;
/** Duplicates are rationed to a tenth of reads, so that a store that is slow for all is not asked twice as often. */
const CREDIT_PER_READ = 0.1;
const MOST_CREDIT = 8;

/** Cuts the long tail of small reads: a slow one is started again, and the first copy to end decides. */
export class HedgedReads {
  #meanMs = 200;
  #credit = MOST_CREDIT;

  async run<T>(read: (signal: AbortSignal) => Promise<T>, signal: AbortSignal | undefined): Promise<T> {
    signal?.throwIfAborted();
    const copies = new AbortController();
    const cancel = (): void => copies.abort(signal?.reason);
    signal?.addEventListener("abort", cancel);
    this.#credit = Math.min(MOST_CREDIT, this.#credit + CREDIT_PER_READ);

    let timer: NodeJS.Timeout | undefined;
    let isDuplicated = false;
    try {
      return await new Promise<T>((resolve, reject) => {
        const startCopy = (): void => void this.#timed(read(copies.signal)).then(resolve, reject);
        startCopy();
        timer = setTimeout(() => {
          if (this.#credit < 1) return;
          this.#credit--;
          isDuplicated = true;
          startCopy();
        }, this.#delayMs());
      });
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", cancel);
      if (isDuplicated) copies.abort();
    }
  }

  #delayMs(): number {
    return Math.max(LEAST_DELAY_MS, SLOW_FACTOR * this.#meanMs);
  }

  async #timed<T>(read: Promise<T>): Promise<T> {
    const startMs = performance.now();
    const result = await read;
    this.#meanMs += (performance.now() - startMs - this.#meanMs) / 8;
    return result;
  }
}
