import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test, vi } from "vitest";
import { BlockCache } from "../../src/cache/block-cache.ts";
import { decodeBlocks } from "../../src/codec/block-stream.ts";
import { gather, inBatches } from "../../src/core/batches.ts";
import { NO_CLASSES } from "../../src/core/class-registry.ts";
import { bucketOfHash, hashKey } from "../../src/core/key-hash.ts";
import { seededRandom } from "../../src/core/random.ts";
import { sequence } from "../../src/core/sequence.ts";
import { MB } from "../../src/core/units.ts";
import { MemoryBudget } from "../../src/kernels/memory-budget.ts";
import { copierFor } from "../../src/kernels/record-copy.ts";
import { repartitionTable, type TablePartition, type TableUpdate } from "../../src/plan/table.ts";
import { AnyStore } from "../../src/storage/any-store.ts";
import { firstFileToReplace } from "../../src/tables/table-files.ts";
import { scanTable, updateTable } from "../../src/tables/update-table.ts";
import { newFolder } from "../support/contexts.ts";

const NEVER = Number.NEGATIVE_INFINITY;
const sorted = (records: Iterable<unknown>) => [...records].map((record) => JSON.stringify(record)).sort();
const setToLast = (values) => values.at(-1);

/** A folder of table files, and workers that update them in this process. */
function tablesIn(folder = newFolder()) {
  const store = new AnyStore();
  const context = { store, classes: NO_CLASSES, signal: new AbortController().signal, checkCancelled: async () => {} };
  const version = { folder, remedy: "Restore it.", expiredUpToMs: NEVER };
  let taskId = 0;
  const newWorker = () => new BlockCache(store, { memoryBytes: 100 * MB, diskBytes: 0, folder });

  function update(cache, partition: TablePartition, groups: unknown[], more = {}, range = { bucket: 0, buckets: 1 }) {
    const { fn = setToLast, ...fields } = more as { fn?: typeof setToLast };
    const settings = { ...version, rule: "update", dataset: 0, filePrefix: "t", nowMs: 0, ...fields } as TableUpdate;
    return updateTable(settings, [inBatches([partition]), inBatches(groups)], {
      ...context,
      range,
      cache,
      fn,
      contextId: "c",
      taskId: taskId++,
      outputUrl: join(folder, `output-${taskId}`),
      copy: copierFor(NO_CLASSES),
      memory: new MemoryBudget(100 * MB),
      hasClasses: false,
    });
  }
  const scan = ({ files }: TablePartition, more = {}) => gather(scanTable({ ...version, files, ...more }, context));
  return { folder, store, newWorker, update, scan };
}

test.each([1, 2])("equals a Map through failed attempts, moves, splits, joins and expiry (seed %i)", async (seed) => {
  const random = seededRandom(seed);
  const below = (limit: number) => Math.floor(random() * limit);
  const { newWorker, update, scan } = tablesIn();
  const workers = [newWorker(), newWorker()];
  let partitions: readonly TablePartition[] = [{ files: [] }];
  let model = new Map<number, { value: string; time: number }>();
  let committedExpiry = NEVER;
  // Values this long make files that weigh enough to stay unmerged.
  const append = ([value], previous = "") => value && `${previous.slice(0, 8)}${value}`.padEnd(3000);

  for (let nowMs = 1; nowMs <= 100; nowMs++) {
    const count = below(10) === 0 ? 2 ** below(3) : partitions.length;
    const expiredUpToMs = below(6) === 0 ? Math.max(committedExpiry, nowMs - 5 - below(30)) : committedExpiry;
    const next = new Map([...model].filter(([, { time }]) => time > expiredUpToMs));
    const keys = new Set(sequence(below(8) === 0 ? 300 : below(12)).map(() => below(400)));
    const removes = below(15) === 0 ? 0.95 : 0.2;
    const groups = [...keys].map((key) => [key, [random() < removes ? undefined : `${nowMs},`]] as [number, [string]]);
    for (const [key, values] of groups) {
      const value = append(values, next.get(key)?.value);
      if (value) next.set(key, { value, time: nowMs });
      else next.delete(key);
    }

    const updated: TablePartition[] = [];
    for (const [bucket, partition] of repartitionTable(partitions, count).entries()) {
      const own = groups.filter(([key]) => bucketOfHash(hashKey(key), count) === bucket);
      const worker = workers[Number(below(4) === 0)];
      const change = await update(
        worker,
        partition,
        own,
        { fn: append, nowMs, expiredUpToMs },
        { bucket, buckets: count },
      );
      updated.push(change.partition);
    }
    expect(updated.reduce((sum, { contents }) => sum + Number(contents?.keys), 0)).toBe(next.size);
    if (below(4) === 0) continue;

    [partitions, model, committedExpiry] = [updated, next, expiredUpToMs];
    const stored = (await Promise.all(partitions.map((each) => scan(each, { expiredUpToMs })))).flat() as [
      number,
      string,
    ][];
    expect(sorted(stored.map(([key, value]) => [key, value.trim()]))).toEqual(
      sorted([...model].map(([key, { value }]) => [key, value.trim()])),
    );
  }
});

test("a warm worker reads no file, and one that is behind reads only the new ones", async () => {
  const { store, newWorker, update } = tablesIn();
  const [first, second] = [newWorker(), newWorker()];
  const reads = vi.spyOn(store, "stream");
  const everyKey = sequence(5000).map((key) => [key, [key]]);
  let { partition } = await update(first, { files: [] }, everyKey);
  ({ partition } = await update(first, partition, [[1, ["a"]]]));
  expect(reads).toHaveBeenCalledTimes(0);

  ({ partition } = await update(second, partition, [[2, ["b"]]]));
  expect(reads).toHaveBeenCalledTimes(2);
  const { output } = await update(first, partition, [[2, ["c"]]], { fn: ([value], previous) => previous + value });
  expect(reads).toHaveBeenCalledTimes(3);
  expect(decodeBlocks(output as Uint8Array, NO_CLASSES)).toEqual([[2, "bc"]]);
});

test("a partition with no changes is neither read nor written", async () => {
  const { folder, store, newWorker, update } = tablesIn();
  const { partition } = await update(newWorker(), { files: [] }, [["a", [1]]]);
  const reads = vi.spyOn(store, "stream");
  expect((await update(newWorker(), partition, [])).partition).toEqual(partition);
  expect([reads.mock.calls.length, readdirSync(folder).length]).toEqual([0, 1]);
});

test("keys that were given one object do not share it in a warm worker", async () => {
  const { newWorker, update, scan } = tablesIn();
  const [worker, shared] = [newWorker(), [0]];
  const fn = (values, previous) => (previous?.push(...values) ? previous : shared);
  let partition: TablePartition = { files: [] };
  for (const keys of [["a", "b"], ["a"], ["b"]]) {
    const groups = keys.map((key) => [key, [key]]);
    ({ partition } = await update(worker, partition, groups, { fn }));
  }
  expect(Object.fromEntries((await scan(partition)) as [string, unknown][])).toEqual({ a: [0, "a"], b: [0, "b"] });
});

test("10,000 small changes keep to a few files, and each is written a few times", () => {
  const [tableBytes, changedBytes] = [1000 * MB, 0.1 * MB];
  let files = [{ heapBytes: tableBytes }];
  let [writtenBytes, mostFiles] = [0, 0];
  for (let batch = 0; batch < 10_000; batch++) {
    const first = firstFileToReplace(files, changedBytes, tableBytes);
    const merged = files.slice(first).reduce((sum, { heapBytes }) => sum + heapBytes, changedBytes);
    files = [...files.slice(0, first), { heapBytes: Math.min(merged, tableBytes) }];
    writtenBytes += files[first].heapBytes;
    mostFiles = Math.max(mostFiles, files.length);
  }
  expect(mostFiles).toBeLessThan(20);
  expect(writtenBytes / 10_000 / changedBytes).toBeLessThan(12);
});

test("a damaged file is refused, with the remedy", async () => {
  const { folder, newWorker, update, scan } = tablesIn();
  const { partition } = await update(newWorker(), { files: [] }, [["a", [1]]]);
  const path = join(folder, partition.files[0].name);
  const bytes = readFileSync(path);
  bytes[26] ^= 1;
  writeFileSync(path, bytes);
  await expect(scan(partition)).rejects.toMatchObject({
    code: "CORRUPT",
    message: expect.stringMatching(/t-c-0.*Restore it/),
  });
});

test("a stream's states of format version 1 are read", async () => {
  const { folder, scan } = tablesIn(resolve("test/tables/fixtures/state-version-1"));
  const { states } = JSON.parse(readFileSync(join(folder, "description.json"), "utf8"));
  const read = {};
  for (const { name, partitions, windowing, expiredUpToMs = NEVER } of states) {
    read[name] = sorted(await scan(partitions[0], { windowing, expiredUpToMs }));
  }
  const window = (key, start, end, value) => [key, { start: new Date(start), end: new Date(end), value }];
  expect(read).toEqual({
    totals: sorted(Object.entries({ a: 5, b: 0 })),
    balances: sorted([["a", 5]]),
    seen: sorted(["a", "b"].map((id) => [{ id }, true])),
    sliding: sorted([window("a", 15, 25, 4), window("a", 20, 30, 4), window("b", 10, 20, 0), window("b", 15, 25, -2)]),
    sessions: sorted([window("a", 1, 11, 1), window("a", 22, 32, 4), window("b", 12, 28, 0)]),
  });
});
