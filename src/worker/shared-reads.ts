import type { Task } from "../plan/task.ts";
import type { ShuffleStore } from "../shuffle/block-fetcher.ts";
import type { ReadOptions } from "../storage/object-store.ts";

/** The tasks of a shared invocation are small neighbours, so one read of each map output serves them all. */
export function sharingReads(tasks: readonly Task[], store: ShuffleStore, signal: AbortSignal): ShuffleStore {
  if (tasks.length === 1) return store;
  const spans = new Map<string, { start: number; end: number; bytes?: Promise<Buffer> }>();
  const recipes = tasks.flatMap((task) => task.recipes);
  for (const { data, start, end } of recipes.flatMap(({ data }) => (data?.kind === "shuffle" ? data.blocks : []))) {
    if (typeof data !== "string") continue;
    const span = spans.get(data) ?? { start, end };
    spans.set(data, { start: Math.min(start, span.start), end: Math.max(end, span.end) });
  }

  async function read(url: string, { start = 0, end = 0 }: ReadOptions = {}): Promise<Buffer> {
    const span = spans.get(url);
    if (!span) throw new Error(`No task of this invocation reads ${url}`);
    span.bytes ??= store.read(url, { start: span.start, end: span.end, signal });
    return (await span.bytes).subarray(start - span.start, end - span.start);
  }
  async function* stream(url: string, options?: ReadOptions): AsyncGenerator<Buffer> {
    yield await read(url, options);
  }
  return { read, stream };
}
