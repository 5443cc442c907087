import { expect, test } from "vitest";
import type { Task } from "../../src/plan/task.ts";
import type { ShuffleStore } from "../../src/shuffle/block-fetcher.ts";
import { sharingReads } from "../../src/worker/shared-reads.ts";

const MB = 1024 * 1024;
const object = Buffer.from(Uint32Array.from({ length: 3 * MB }, (_, index) => index).buffer);

test.each([
  {
    ranges: [
      [10, 20],
      [0, 10],
      [15, 30],
    ],
    reads: [[0, 30]],
  },
  {
    ranges: [
      [0, 10],
      [10, 20],
      [90, 99],
    ],
    reads: [
      [0, 20],
      [90, 99],
    ],
  },
  {
    ranges: [
      [0, 4 * MB],
      [4 * MB, 8 * MB],
      [8 * MB, 9 * MB],
    ],
    reads: [
      [0, 8 * MB],
      [8 * MB, 9 * MB],
    ],
  },
])("tasks that read $ranges in one invocation cause the reads $reads", async ({ ranges, reads }) => {
  const tasks = ranges.map(([start, end], id): Task => {
    const blocks = [{ map: 0, data: "output", start, end, needsFilter: false }];
    const recipe = { node: 0, partition: id, inputs: [], data: { kind: "shuffle", blocks, ranges: 3 } as const };
    return { id, partition: id, attempt: 0, recipes: [recipe] };
  });
  const seen: unknown[] = [];
  const read: ShuffleStore["read"] = async (_, { start, end } = {}) => {
    seen.push([start, end]);
    return object.subarray(start, end);
  };
  const shared = sharingReads(tasks, { read } as ShuffleStore, new AbortController().signal);

  for (const [start, end] of ranges) {
    expect((await shared.read("output", { start, end })).equals(object.subarray(start, end))).toBe(true);
  }
  expect(seen).toEqual(reads);
});
