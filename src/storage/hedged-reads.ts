const LEAST_DELAY_MS = 100;
/** A read is slow at this many times the recent mean. */
const SLOW_FACTOR = 4;
/** Duplicates are rationed to a tenth of reads, so that a store that is slow for all is not asked twice as often. */
const CREDIT_PER_READ = 0.1;
const MOST_CREDIT = 8;

/** Cuts the long tail of reads: a slow one is started again, and the first copy to end decides. */
export class HedgedReads {
  readonly #mayDuplicate: () => boolean;
  #meanMs = 200;
  #credit = MOST_CREDIT;

  /** A store that has asked for fewer requests must get no duplicates. */
  constructor(mayDuplicate: () => boolean) {
    this.#mayDuplicate = mayDuplicate;
  }

  /** The loser's signal is aborted. The winner's goes on following `signal`, so it may give a stream that is open. */
  async run<T>(read: (signal: AbortSignal) => Promise<T>, signal: AbortSignal | undefined): Promise<T> {
    signal?.throwIfAborted();
    this.#credit = Math.min(MOST_CREDIT, this.#credit + CREDIT_PER_READ);
    const copies: AbortController[] = [];
    let winner: AbortController | undefined;
    let timer: NodeJS.Timeout | undefined;
    try {
      return await new Promise<T>((resolve, reject) => {
        const startCopy = (): void => {
          const copy = new AbortController();
          copies.push(copy);
          this.#timed(read(signal ? AbortSignal.any([signal, copy.signal]) : copy.signal)).then((result) => {
            winner ??= copy;
            resolve(result);
          }, reject);
        };
        startCopy();
        timer = setTimeout(() => {
          if (this.#credit < 1 || !this.#mayDuplicate()) return;
          this.#credit--;
          startCopy();
        }, this.#delayMs());
      });
    } finally {
      clearTimeout(timer);
      for (const copy of copies) if (copy !== winner) copy.abort();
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
