import pLimit, { type LimitFunction } from "p-limit";
import { MB } from "../../core/units.ts";
import { ByteStream, readAhead } from "../read/byte-stream.ts";
import type { FileBytes } from "../read/file-bytes.ts";
import type { ByteRange } from "./row-groups.ts";

/** The columns of a row group share this between them: half being decoded, and half on its way. */
const BUFFER_BYTES = 64 * MB;
const LARGEST_FETCH_BYTES = 8 * MB;
const SMALLEST_FETCH_BYTES = 64 * 1024;
/** Fetching this much that is not needed costs less than another request. */
const LARGEST_GAP_BYTES = 32 * 1024;
const FETCHES_IN_FLIGHT = 8;

/** One request, for one chunk or for several that lie close together. */
interface Fetch {
  readonly start: number;
  end: number;
  /** The last row group that it serves. */
  lastGroup: number;
  bytes?: Promise<Buffer>;
}

/** Fetches the chosen column chunks of some row groups. Large ones come a window at a time; small ones share requests. */
export class ChunkFetcher {
  readonly #file: FileBytes;
  readonly #groups: readonly (readonly ByteRange[])[];
  readonly #limit: LimitFunction = pLimit(FETCHES_IN_FLIGHT);
  /** For each row group, the request that holds each of its small chunks. */
  readonly #fetches: (Fetch | undefined)[][] = [];

  constructor(file: FileBytes, groups: readonly (readonly ByteRange[])[]) {
    this.#file = file;
    this.#groups = groups;
    let open: Fetch | undefined;
    for (const [group, ranges] of groups.entries()) {
      const fetches = new Array<Fetch | undefined>(ranges.length);
      for (const [index, { start, end }] of [...ranges.entries()].sort(([, a], [, b]) => a.start - b.start)) {
        if (end - start > windowBytes(ranges) || !this.#isInFile({ start, end })) continue;
        const gap = open ? start - open.end : -1;
        if (open && gap >= 0 && gap <= LARGEST_GAP_BYTES && end - open.start <= LARGEST_FETCH_BYTES) {
          open.end = end;
          open.lastGroup = group;
        } else {
          open = { start, end, lastGroup: group };
        }
        fetches[index] = open;
      }
      this.#fetches.push(fetches);
    }
  }

  /** A stream for each chunk of a row group. Row groups are opened in order, and earlier ones are let go. */
  open(group: number): ByteStream[] {
    if (group > 0) this.#fetches[group - 1] = [];
    const ranges = this.#groups[group];
    return ranges.map((range, index) => {
      if (!this.#isInFile(range)) throw new Error("a column lies outside the file");
      const fetch = this.#fetches[group][index];
      return new ByteStream(
        fetch ? this.#partOf(fetch, range) : readAhead(this.#inWindows(range, windowBytes(ranges))),
      );
    });
  }

  /** Starts the requests for the row groups that follow this one, so that they overlap its decoding. */
  fetchAfter(group: number): void {
    const lastServed = this.#fetches[group].reduce((last, fetch) => Math.max(last, fetch?.lastGroup ?? 0), group);
    let [bytes, requests] = [0, 0];
    for (let next = Math.max(group + 1, lastServed); next < this.#fetches.length; next++) {
      for (const fetch of new Set(this.#fetches[next])) {
        if (!fetch) continue;
        // A failure surfaces when that row group's turn comes.
        this.#bytesOf(fetch).catch(() => {});
        bytes += fetch.end - fetch.start;
      }
      requests += this.#fetches[next].length;
      if (next > lastServed && (bytes >= LARGEST_FETCH_BYTES || requests >= FETCHES_IN_FLIGHT || bytes === 0)) return;
    }
  }

  #isInFile({ start, end }: ByteRange): boolean {
    return start >= 0 && start <= end && end <= this.#file.size;
  }

  #bytesOf(fetch: Fetch): Promise<Buffer> {
    fetch.bytes ??= this.#limit(() => this.#file.read(fetch.start, fetch.end));
    return fetch.bytes;
  }

  async *#partOf(fetch: Fetch, { start, end }: ByteRange): AsyncGenerator<Buffer> {
    yield (await this.#bytesOf(fetch)).subarray(start - fetch.start, end - fetch.start);
  }

  async *#inWindows({ start, end }: ByteRange, size: number): AsyncGenerator<Buffer> {
    for (let at = start; at < end; at += size) {
      yield await this.#limit(() => this.#file.read(at, Math.min(at + size, end)));
    }
  }
}

function windowBytes(ranges: readonly ByteRange[]): number {
  const share = Math.floor(BUFFER_BYTES / 2 / ranges.length);
  return Math.max(SMALLEST_FETCH_BYTES, Math.min(LARGEST_FETCH_BYTES, share));
}
