export type Chunks = AsyncIterable<Buffer>;

/** Chunks whose beginning can be looked at before they are read. Read it to the end, leave its loop, or close it. */
export class ByteStream implements Chunks {
  readonly #source: AsyncIterator<Buffer>;
  #held: Buffer = Buffer.alloc(0);

  constructor(chunks: Chunks) {
    this.#source = chunks[Symbol.asyncIterator]();
  }

  /** The next `count` bytes, however they were chunked; fewer only at the end. */
  async peek(count: number): Promise<Buffer> {
    const pieces = this.#held.length > 0 ? [this.#held] : [];
    for (let bytes = this.#held.length; bytes < count; ) {
      const next = await this.#source.next();
      if (next.done) break;
      pieces.push(next.value);
      bytes += next.value.length;
    }
    this.#held = joined(pieces);
    return this.#held.subarray(0, count);
  }

  /** Passes over bytes that `peek` has shown. */
  skip(count: number): void {
    this.#held = this.#held.subarray(count);
  }

  async close(): Promise<void> {
    await this.#source.return?.();
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Buffer> {
    try {
      const held = this.#held;
      this.#held = Buffer.alloc(0);
      if (held.length > 0) yield held;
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
