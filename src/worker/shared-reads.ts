import { MB } from "../core/units.ts";
import type { Task } from "../plan/task.ts";
import type { ShuffleStore } from "../shuffle/block-fetcher.ts";
import type { ReadOptions } from "../storage/object-store.ts";

/** What is shared stays in memory until the invocation ends. */
const MAX_SHARED_BYTES = 8 * MB;

/** Ranges of one object that touch. */
interface Span {
  readonly start: number;
  end: number;
  bytes?: Promise<Buffer>;
}

/** Neighbouring reduce tasks read neighbouring ranges, so in one invocation one read of a map output serves them all. */
export function sharingReads(tasks: readonly Task[], store: ShuffleStore, signal: AbortSignal): ShuffleStore {
  if (tasks.length === 1) return store;
  const spans = spansOf(tasks);

  async function read(url: string, options: ReadOptions = {}): Promise<Buffer> {
    const { start = 0, end = Number.POSITIVE_INFINITY } = options;
    const span = spans.get(url)?.find((each) => each.start <= start && end <= each.end);
    if (!span) return store.read(url, options);
    span.bytes ??= store.read(url, { start: span.start, end: span.end, signal });
    return (await span.bytes).subarray(start - span.start, end - span.start);
  }
  return { read, stream: (url, options) => store.stream(url, options) };
}

function spansOf(tasks: readonly Task[]): Map<string, Span[]> {
  const recipes = tasks.flatMap((task) => task.recipes);
  const blocks = recipes.flatMap(({ data }) => (data?.kind === "shuffle" ? data.blocks : []));
  const spans = new Map<string, Span[]>();
  let roomBytes = MAX_SHARED_BYTES;
  for (const { data: url, start, end } of blocks.sort((a, b) => a.start - b.start)) {
    if (typeof url !== "string") continue;
    const ofObject = spans.get(url) ?? [];
    const last = ofObject.at(-1);
    const touched = last && start <= last.end ? last : undefined;
    const addedBytes = Math.max(0, end - (touched?.end ?? start));
    if (addedBytes > roomBytes) continue;
    roomBytes -= addedBytes;
    if (touched) touched.end += addedBytes;
    else ofObject.push({ start, end });
    spans.set(url, ofObject);
  }
  return spans;
}
