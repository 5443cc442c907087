export type Chunks = AsyncIterable<Buffer>;

/** Chunks whose beginning can be looked at before they are read. Read it to the end, leave its loop, or close it. */
export class ByteStream implements Chunks {
  readonly #source: AsyncIterator<Buffer>;
  /** Between calls there are at most two, and `peek` has shown all of the first if there is a second. */
  #held: Buffer[] = [];

  constructor(chunks: Chunks) {
    this.#source = chunks[Symbol.asyncIterator]();
  }

  /** The next `count` bytes, however they were chunked; fewer only at the end. */
  async peek(count: number): Promise<Buffer> {
    const held = this.#held;
    let bytes = held.reduce((sum, chunk) => sum + chunk.length, 0);
    while (bytes < count) {
      const next = await this.#source.next();
      if (next.done) break;
      held.push(next.value);
      bytes += next.value.length;
    }
    if (held.length > 0 && (held.length === 1 || held[0].length >= count)) return held[0].subarray(0, count);
    // Chunks may be much larger than what is asked for, so the last one is copied no further than needed.
    const last = held.at(-1);
    const earlierBytes = bytes - (last?.length ?? 0);
    const copy = Buffer.concat(held, Math.min(count, bytes));
    if (last && held.length > 2) this.#held = [copy.subarray(0, earlierBytes), last];
    return copy;
  }

  /** Passes over bytes that `peek` has shown. */
  skip(count: number): void {
    let left = count;
    while (this.#held.length > 0 && this.#held[0].length <= left) left -= (this.#held.shift() as Buffer).length;
    if (this.#held.length > 0) this.#held[0] = this.#held[0].subarray(left);
  }

  async close(): Promise<void> {
    await this.#source.return?.();
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Buffer> {
    try {
      yield* this.#held.splice(0).filter((chunk) => chunk.length > 0);
      for (let next = await this.#source.next(); !next.done; next = await this.#source.next()) yield next.value;
    } finally {
      await this.close();
    }
  }
}

export function joined(pieces: readonly Buffer[]): Buffer {
  return pieces.length === 1 ? pieces[0] : Buffer.concat(pieces);
}

/** Asks for each chunk while the one before it is being worked on. */
export async function* readAhead(chunks: Chunks): AsyncGenerator<Buffer> {
  const source = chunks[Symbol.asyncIterator]();
  try {
    let current = await source.next();
    while (!current.done) {
      const next = source.next();
      // A failure surfaces below, unless the reader has left by then.
      next.catch(() => {});
      yield current.value;
      current = await next;
    }
  } finally {
    await source.return?.();
  }
}
