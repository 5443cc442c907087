import { MB } from "../../core/units.ts";
import type { FileSplit, PartitionColumns } from "../../plan/file-scan.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import { readAhead } from "./byte-stream.ts";

/** A file's format and layout are judged from this much of its top, whoever reads it, so never from the splits. */
export const HEAD_BYTES = 64 * 1024;

/** Fetched past a split's end, for its last record. A longer record takes more requests, each four times the size. */
const OVERRUN_BYTES = 16 * 1024;
const LARGEST_OVERRUN_BYTES = 8 * MB;

/** The stored bytes of one version of one file. */
export class FileBytes {
  readonly path: string;
  readonly size: number;
  readonly partitionColumns: PartitionColumns;
  /** A finished save wrote it, so no person's habits are to be expected in it. */
  readonly isSavedPart: boolean;
  /** It was only found by a folder or a glob, so it may not be data. */
  readonly isFound: boolean;
  readonly #store: ObjectStore;
  readonly #file: FileSplit;
  readonly #signal: AbortSignal | undefined;
  readonly #onFetched: ((bytes: number) => void) | undefined;
  #whole: Promise<Buffer> | undefined;

  constructor(store: ObjectStore, file: FileSplit, signal?: AbortSignal, onFetched?: (bytes: number) => void) {
    this.path = file.path;
    this.size = file.fileBytes;
    this.partitionColumns = file.partitionColumns ?? [];
    this.isSavedPart = file.origin === "saved";
    this.isFound = file.origin === undefined;
    this.#store = store;
    this.#file = file;
    this.#signal = signal;
    this.#onFetched = onFetched;
  }

  get knownColumns(): readonly string[] | undefined {
    return this.#file.knownColumns;
  }

  get isAborted(): boolean {
    return this.#signal?.aborted ?? false;
  }

  /** Starts to fetch the whole file; every later read is served from that. */
  prefetch(): void {
    this.#whole ??= this.read(0, this.size);
    // A failure surfaces when the file's turn comes.
    this.#whole.catch(() => {});
  }

  async read(start: number, end: number): Promise<Buffer> {
    if (this.#whole) return (await this.#whole).subarray(start, end);
    const bytes = await this.#store.read(this.#file.url, {
      start,
      end,
      version: this.#file.version,
      signal: this.#signal,
    });
    this.#onFetched?.(bytes.length);
    return bytes;
  }

  /** From `start` to the end of the file, fetching little beyond `likelyEnd` unless the reader goes on. */
  async *chunks(start: number = 0, likelyEnd: number = this.size): AsyncGenerator<Buffer> {
    if (this.#whole) return yield await this.read(start, this.size);
    let overrun = OVERRUN_BYTES;
    for (let from = start; from < this.size; overrun = Math.min(overrun * 4, LARGEST_OVERRUN_BYTES)) {
      const end = Math.min(Math.max(from, likelyEnd) + overrun, this.size);
      yield* readAhead(this.#stream(from, end));
      from = end;
    }
  }

  async *#stream(start: number, end: number): AsyncGenerator<Buffer> {
    const options = { start, end, version: this.#file.version, signal: this.#signal };
    for await (const chunk of this.#store.stream(this.#file.url, options)) {
      this.#onFetched?.(chunk.length);
      yield chunk;
    }
  }
}

export function cutAt<Split extends FileSplit>(whole: Split, cuts: readonly number[]): Split[] {
  return [0, ...cuts].map((start, index) => ({ ...whole, start, end: cuts[index] ?? whole.end }));
}
