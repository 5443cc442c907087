import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { BlockBuilder, liveCopyOf } from "../../src/cache/block-builder.ts";
import { BlockCache } from "../../src/cache/block-cache.ts";
import { readContent } from "../../src/cache/block-content.ts";
import { encodeBlock } from "../../src/codec/block.ts";
import { NO_CLASSES } from "../../src/core/class-registry.ts";
import { copierFor } from "../../src/kernels/record-copy.ts";
import { type CachePolicy, persistenceAt, type StorageLevel } from "../../src/plan/persistence.ts";
import { AnyStore } from "../../src/storage/any-store.ts";
import { newFolder } from "../support/contexts.ts";

const KB = 1000;
const store = new AnyStore();

/** Room for `slots` partitions of one batch, in memory and on disk. */
function rig(slots: number, diskSlots = 100, folder = newFolder()) {
  const cache = new BlockCache(store, { memoryBytes: slots * 11 * KB, diskBytes: diskSlots * 11 * KB, folder });
  const find = (node: number, partition = 0, context = "ours") => cache.get({ context, node, partition }, "id");
  async function put(
    node: number,
    level: StorageLevel,
    { partition = 0, priority = 0, batches = 1, context = "ours" } = {},
  ) {
    const cachePolicy = persistenceAt(level, priority).cachePolicy as CachePolicy;
    const builder = new BlockBuilder(cache, { context, node, partition, cachePolicy }, NO_CLASSES);
    for (let index = 0; index < batches; index++) {
      const batch = [new Uint8Array(10 * KB).fill(index)];
      await builder.add(batch, () => encodeBlock(batch, NO_CLASSES));
    }
    await builder.finish("id");
  }
  const formsOf = (...nodes: number[]) => nodes.map((node) => find(node)?.content.form);
  return { cache, folder, find, put, formsOf };
}

describe("levels", () => {
  test.each([
    ["MEMORY_ONLY", "objects", undefined],
    ["MEMORY_ONLY_SER", "bytes", undefined],
    ["MEMORY_AND_DISK", "objects", "file"],
    ["MEMORY_AND_DISK_SER", "bytes", "file"],
    ["DISK_ONLY", "file", "file"],
  ] as const)("%s holds what fits as %s, and what does not as %s", async (level, fitting, large) => {
    const { put, formsOf } = rig(3);
    await put(1, level, { priority: 1 });
    await put(2, level, { batches: 4 });
    expect(formsOf(1, 2)).toEqual([fitting, large]);
  });

  test("a partition that moves to disk half way keeps all its records, in order", async () => {
    const { cache, put, find } = rig(2);
    await put(1, "MEMORY_AND_DISK", { batches: 5 });
    const firsts = [];
    const { content } = find(1) ?? expect.fail("it is not held");
    for await (const [record] of readContent(content, store, NO_CLASSES)) firsts.push((record as Uint8Array)[0]);
    expect(firsts).toEqual([0, 1, 2, 3, 4]);
    expect(cache.usedBytes.memory).toBe(0);
  });

  test("a disk that cannot be written costs the partition, and throws nothing", async () => {
    const blocked = join(newFolder(), "file");
    writeFileSync(blocked, "");
    const { cache, put, formsOf } = rig(1, 100, blocked);
    await put(1, "MEMORY_AND_DISK_SER");
    await put(2, "MEMORY_AND_DISK_SER", { batches: 3 });
    expect(formsOf(1, 2)).toEqual([undefined, undefined]);
    expect(cache.usedBytes).toEqual({ memory: 0, disk: 0 });
  });
});

describe("eviction", () => {
  test("takes the least recently used RDD, and spills it if its level allows", async () => {
    const { put, find, formsOf } = rig(3);
    await put(1, "MEMORY_ONLY");
    await put(2, "MEMORY_ONLY");
    await put(3, "MEMORY_AND_DISK");
    find(1);
    await put(4, "MEMORY_ONLY");
    await put(5, "MEMORY_ONLY");
    expect(formsOf(1, 2, 3, 4, 5)).toEqual(["objects", undefined, "file", "objects", "objects"]);
  });

  test("takes the lowest priority first, and never a higher one than the newcomer's", async () => {
    const { put, formsOf } = rig(2);
    await put(1, "MEMORY_ONLY", { priority: 2 });
    await put(2, "MEMORY_ONLY", { priority: 1 });
    await put(3, "MEMORY_ONLY", { priority: 2 });
    await put(4, "MEMORY_ONLY", { priority: 1 });
    expect(formsOf(1, 2, 3, 4)).toEqual(["objects", undefined, "objects", undefined]);
  });

  test("never takes a partition of the same RDD", async () => {
    const { put, find } = rig(2);
    for (const partition of [0, 1, 2]) await put(1, "MEMORY_ONLY", { partition });
    expect([0, 1, 2].map((partition) => find(1, partition) !== undefined)).toEqual([true, true, false]);
  });

  test("passes over a partition that a task is reading", async () => {
    const { put, find, formsOf } = rig(2);
    await put(1, "MEMORY_ONLY");
    (find(1) ?? expect.fail("it is not held")).readers++;
    await put(2, "MEMORY_ONLY");
    await put(3, "MEMORY_ONLY");
    expect(formsOf(1, 2, 3)).toEqual(["objects", undefined, "objects"]);
  });

  test("takes another context's partitions first, whatever their priority", async () => {
    const { put, find, formsOf } = rig(2);
    await put(1, "MEMORY_ONLY");
    await put(1, "MEMORY_ONLY", { context: "theirs", priority: 9 });
    await put(2, "MEMORY_ONLY");
    expect([find(1, 0, "theirs"), ...formsOf(1, 2)]).toEqual([undefined, "objects", "objects"]);
  });

  test("makes room on a full disk too", async () => {
    const { put, formsOf, folder } = rig(1, 2);
    for (const node of [1, 2, 3]) await put(node, "DISK_ONLY");
    expect(formsOf(1, 2, 3)).toEqual([undefined, "file", "file"]);
    expect(readdirSync(folder)).toHaveLength(2);
  });

  test("keeps within both budgets and returns every byte, with partitions stored side by side", async () => {
    const level = fc.constantFrom<StorageLevel>("MEMORY_ONLY", "MEMORY_AND_DISK", "MEMORY_AND_DISK_SER", "DISK_ONLY");
    const request = fc.record({ level, priority: fc.nat(2), batches: fc.nat(4) });
    const property = fc.asyncProperty(fc.array(fc.array(request, { maxLength: 3 })), async (rounds) => {
      const { cache, put, folder } = rig(4, 6);
      let node = 0;
      for (const round of rounds) {
        await Promise.all(round.map(({ level, ...options }) => put(node++, level, options)));
        expect(cache.usedBytes.memory).toBeLessThanOrEqual(44 * KB);
        expect(cache.usedBytes.disk).toBeLessThanOrEqual(66 * KB);
      }
      await cache.retainOnly("ours", []);
      expect([cache.usedBytes, readdirSync(folder)]).toEqual([{ memory: 0, disk: 0 }, []]);
    });
    await fc.assert(property, { seed: 4, numRuns: 40 });
  });
});

describe("what live records are charged", () => {
  const charge = (batch: unknown[]) => liveCopyOf(batch, copierFor(NO_CLASSES)).bytes;

  test("a view's own bytes, as its copy holds no others", () => {
    const batch = [{ head: Buffer.alloc(1000 * KB).subarray(0, 8) }];
    const [{ head }] = liveCopyOf(batch, copierFor(NO_CLASSES)).records as typeof batch;
    expect(head.buffer.byteLength).toBeLessThan(100 * KB);
    expect(charge(batch)).toBeLessThan(KB);
  });

  test("the one large record among many small ones", () => {
    const batch = Array.from({ length: 1000 }, (_, index) => new Uint8Array(index === 501 ? 5000 * KB : 1));
    expect(charge(batch)).toBeGreaterThan(5000 * KB);
  });
});
