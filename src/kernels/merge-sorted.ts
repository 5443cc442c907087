import { BATCH_BYTES, BATCH_RECORDS, type Batch, type Batches, type Pair } from "../core/batches.ts";
import { compareKeys } from "../core/key-order.ts";
import { keyOfPair } from "./pair-check.ts";
import { pairSizer } from "./value-sizer.ts";

interface Cursor {
  /** Of its input among the others, which decides ties. */
  readonly rank: number;
  readonly batches: AsyncIterator<Batch>;
  batch: Batch<Pair>;
  position: number;
  key: unknown;
}

/** Merges sorted streams of pairs, none with an empty batch. Of equal keys, those of an earlier stream come first. */
export async function* mergeSorted(inputs: readonly Batches[], ascending: boolean): AsyncGenerator<Batch<Pair>> {
  const direction = ascending ? 1 : -1;
  const bytesOf = pairSizer();
  const cursors = inputs.map(
    (input, rank): Cursor => ({ rank, batches: input[Symbol.asyncIterator](), batch: [], position: 0, key: undefined }),
  );
  try {
    const heap: Cursor[] = [];
    for (const cursor of cursors) {
      if (await refill(cursor)) heap.push(cursor);
    }
    heap.sort((a, b) => direction * compareKeys(a.key, b.key));
    let output: Pair[] = [];
    let bytes = 0;
    while (heap.length > 0) {
      const first = heap[0];
      const pair = first.batch[first.position++];
      output.push(pair);
      bytes += bytesOf(pair);
      if (first.position < first.batch.length) {
        first.key = keyOfPair(first.batch[first.position]);
      } else if (!(await refill(first))) {
        heap[0] = heap[heap.length - 1];
        heap.pop();
      }
      siftDown(heap, direction);
      if (output.length === BATCH_RECORDS || bytes >= BATCH_BYTES || heap.length === 0) {
        yield output;
        output = [];
        bytes = 0;
      }
    }
  } finally {
    await Promise.all(cursors.map((cursor) => cursor.batches.return?.()));
  }
}

async function refill(cursor: Cursor): Promise<boolean> {
  const next = await cursor.batches.next();
  if (next.done) return false;
  cursor.batch = next.value as Batch<Pair>;
  cursor.position = 0;
  cursor.key = keyOfPair(cursor.batch[0]);
  return true;
}

function siftDown(heap: Cursor[], direction: number): void {
  for (let parent = 0, child = 1; child < heap.length; parent = child, child = 2 * child + 1) {
    if (child + 1 < heap.length && precedes(heap[child + 1], heap[child], direction)) child++;
    const sinking = heap[parent];
    if (precedes(sinking, heap[child], direction)) return;
    heap[parent] = heap[child];
    heap[child] = sinking;
  }
}

function precedes(a: Cursor, b: Cursor, direction: number): boolean {
  return (direction * compareKeys(a.key, b.key) || a.rank - b.rank) < 0;
}
