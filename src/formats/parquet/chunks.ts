import pLimit from "p-limit";
import { MB } from "../../core/units.ts";
import { ByteStream, readAhead } from "../read/byte-stream.ts";
import type { FileBytes } from "../read/file-bytes.ts";

interface Range {
  readonly start: number;
  readonly end: number;
}

/** The columns of a row group share this between them: half being decoded, and half on its way. */
const BUFFER_BYTES = 64 * MB;
const LARGEST_FETCH_BYTES = 8 * MB;
const SMALLEST_FETCH_BYTES = 64 * 1024;
const FETCHES_IN_FLIGHT = 8;

/** A stream for each column chunk. Large chunks come a window at a time; small neighbours share a request. */
export function chunkStreams(file: FileBytes, ranges: readonly Range[]): ByteStream[] {
  const limit = pLimit(FETCHES_IN_FLIGHT);
  const share = Math.floor(BUFFER_BYTES / 2 / ranges.length);
  const windowBytes = Math.max(SMALLEST_FETCH_BYTES, Math.min(LARGEST_FETCH_BYTES, share));
  let run: { start: number; end: number; bytes?: Promise<Buffer> } | undefined;

  async function* inWindows({ start, end }: Range): AsyncGenerator<Buffer> {
    for (let at = start; at < end; at += windowBytes)
      yield await limit(() => file.read(at, Math.min(at + windowBytes, end)));
  }

  async function* fromRun(shared: NonNullable<typeof run>, { start, end }: Range): AsyncGenerator<Buffer> {
    shared.bytes ??= limit(() => file.read(shared.start, shared.end));
    yield (await shared.bytes).subarray(start - shared.start, end - shared.start);
  }

  return ranges.map((range) => {
    if (range.start < 0 || range.end > file.size) throw new Error("a column lies outside the file");
    if (range.end - range.start > windowBytes) return new ByteStream(readAhead(inWindows(range)));
    if (run?.end === range.start && range.end - run.start <= LARGEST_FETCH_BYTES) run.end = range.end;
    else run = { ...range };
    return new ByteStream(fromRun(run, range));
  });
}
