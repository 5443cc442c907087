import { setMaxListeners } from "node:events";
import { readBlocks, splitBlocks } from "../codec/block-stream.ts";
import { HibanaError, hasCode } from "../core/errors.ts";
import { MB } from "../core/units.ts";
import type { ShuffleBlock } from "../plan/shuffle-output.ts";
import type { ObjectStore } from "../storage/object-store.ts";

const MOST_IN_FLIGHT = 16;
const WINDOW_BYTES = 16 * MB;
/** A larger range is streamed, and takes this much of the window. */
const LARGEST_WHOLE_BYTES = 4 * MB;

export type ShuffleStore = Pick<ObjectStore, "read" | "stream">;

interface Fetch {
  readonly block: ShuffleBlock;
  /** The whole range, or the first chunk of a streamed one. */
  readonly head: Promise<Uint8Array>;
  readonly rest?: AsyncIterator<Uint8Array>;
}

export function meansLost(error: unknown): boolean {
  return hasCode(error, "NOT_FOUND", "CORRUPT");
}

/** Fetches ranges of map outputs ahead of their reader, who takes them in order. */
export class BlockFetcher {
  readonly #blocks: readonly ShuffleBlock[];
  readonly #store: ShuffleStore;
  readonly #signal: AbortSignal;
  readonly #closing = new AbortController();
  readonly #cancel = (): void => this.#closing.abort(this.#signal.reason);
  /** The first is the one being read. */
  readonly #fetches: Fetch[] = [];
  #started = 0;
  #windowBytes = 0;

  constructor(blocks: readonly ShuffleBlock[], store: ShuffleStore, signal: AbortSignal) {
    this.#blocks = blocks;
    this.#store = store;
    this.#signal = signal;
    setMaxListeners(0, this.#closing.signal);
    signal.addEventListener("abort", this.#cancel);
  }

  /** The encoded blocks of the next range. */
  async *next(): AsyncGenerator<Uint8Array> {
    this.#signal.throwIfAborted();
    this.#fillWindow();
    const fetch = this.#fetches[0];
    yield* fetch.rest === undefined ? splitBlocks(await fetch.head) : readBlocks(chunksOf(fetch, fetch.rest));
    this.#fetches.shift();
    this.#windowBytes -= windowBytesOf(fetch.block);
  }

  /** After a loss: the maps whose later ranges are lost too. Of one not yet fetched, it asks for the last byte. */
  async findOtherLosses(): Promise<number[]> {
    const lost: number[] = [];
    const check = async (block: ShuffleBlock, bytes: Promise<unknown>): Promise<void> => {
      if (await bytes.then(() => false, meansLost)) lost.push(block.map);
    };
    await Promise.all(this.#fetches.slice(1).map(({ block, head }) => check(block, head)));
    const probeInTurn = async (): Promise<void> => {
      while (this.#started < this.#blocks.length && !this.#signal.aborted) {
        const block = this.#blocks[this.#started++];
        if (typeof block.data === "string") await check(block, this.#readWhole({ ...block, start: block.end - 1 }));
      }
    };
    await Promise.all(Array.from({ length: MOST_IN_FLIGHT }, probeInTurn));
    return lost;
  }

  async close(): Promise<void> {
    this.#signal.removeEventListener("abort", this.#cancel);
    if (this.#fetches.length === 0) return;
    this.#closing.abort();
    await Promise.allSettled(this.#fetches.splice(0).map(({ head, rest }) => rest?.return?.() ?? head));
  }

  #fillWindow(): void {
    while (this.#started < this.#blocks.length && this.#fetches.length < MOST_IN_FLIGHT) {
      const block = this.#blocks[this.#started];
      if (this.#windowBytes + windowBytesOf(block) > WINDOW_BYTES) return;
      const fetch = this.#start(block);
      // A failure waits for its turn, which may never come.
      fetch.head.catch(() => {});
      this.#fetches.push(fetch);
      this.#windowBytes += windowBytesOf(block);
      this.#started++;
    }
  }

  #start(block: ShuffleBlock): Fetch {
    const { data, start, end } = block;
    if (typeof data !== "string" || end - start <= LARGEST_WHOLE_BYTES) return { block, head: this.#readWhole(block) };
    const rest = this.#store.stream(data, { start, end, signal: this.#closing.signal })[Symbol.asyncIterator]();
    return {
      block,
      rest,
      head: rest.next().then((next) => (next.done ? Promise.reject(cutShort(block)) : next.value)),
    };
  }

  async #readWhole(block: ShuffleBlock): Promise<Uint8Array> {
    const { data, start, end } = block;
    const signal = this.#closing.signal;
    const bytes = typeof data === "string" ? await this.#store.read(data, { start, end, signal }) : data;
    if (bytes.length < end - start) throw cutShort(block);
    return bytes;
  }
}

async function* chunksOf({ block, head }: Fetch, rest: AsyncIterator<Uint8Array>): AsyncGenerator<Uint8Array> {
  let bytes = (await head).length;
  yield head;
  for await (const chunk of { [Symbol.asyncIterator]: () => rest }) {
    bytes += chunk.length;
    yield chunk;
  }
  if (bytes < block.end - block.start) throw cutShort(block);
}

function windowBytesOf({ data, start, end }: ShuffleBlock): number {
  return typeof data === "string" ? Math.min(end - start, LARGEST_WHOLE_BYTES) : 0;
}

function cutShort({ data, end }: ShuffleBlock): HibanaError {
  return new HibanaError(
    "CORRUPT",
    `${typeof data === "string" ? data : "An inlined output"} ends before byte ${end}.`,
  );
}
