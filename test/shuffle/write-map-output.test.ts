import { readdirSync, readFileSync } from "node:fs";
import { Readable } from "node:stream";
import fc from "fast-check";
import { expect, test } from "vitest";
import { bucketOfHash, hashKey } from "../../src/core/key-hash.ts";
import { RangePartitioner } from "../../src/core/partitioner.ts";
import { columnsOf } from "../../src/kernels/pair-check.ts";
import { writeMapOutput } from "../../src/shuffle/write-map-output.ts";
import { anyBatchSize, anyKey, anyLimit, anyPairs, expectCleanedUp, pairsOf, ROOMY, rig } from "../kernels/rig.ts";
import { bucketsOf, write } from "./shuffle-rig.ts";

const rows = pairsOf(20_000, (index) => [`key-${index % 7000}`, index]);

function modelBuckets(pairs, count) {
  const buckets = Array.from({ length: count }, () => []);
  for (const pair of pairs) buckets[bucketOfHash(hashKey(pair[0]), count)].push(pair);
  return buckets;
}

test("each bucket holds its records in input order, under any budget", async () => {
  const anyOptions = fc.record({
    compress: fc.boolean(),
    inlineBytes: fc.constantFrom(0, 1e6),
    batchSize: anyBatchSize,
  });
  const anyBucketing = fc.oneof(
    fc.integer({ min: 1, max: 20 }).map((buckets) => ({ kind: "hash", buckets })),
    fc.nat(400).map((bucketBytes) => ({ kind: "growingHash", minBuckets: 1, bucketBytes, maxBuckets: 128 })),
  );
  const property = fc.asyncProperty(
    anyPairs("v"),
    anyBucketing,
    anyLimit,
    anyOptions,
    async (pairs, by, limit, options) => {
      const context = rig(limit);
      const output = await write(pairs, by, context, options);
      expect(await bucketsOf(output, context)).toEqual(modelBuckets(pairs, by.buckets ?? output.offsets.length - 1));
      expect(output.records).toBe(pairs.length);
      expect(readdirSync(context.folder)).toEqual(pairs.length > 0 && options.inlineBytes === 0 ? ["map"] : []);
      expect(context.memory.usedBytes).toBe(0);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 50, endOnFailure: true });
});

test("the bytes are the same whether pairs come as records, in columns or both ways", async () => {
  const anyValue = fc.oneof(
    fc.integer(),
    fc.double(),
    fc.string(),
    fc.array(fc.double()),
    fc.record({ n: fc.integer() }),
  );
  const anyBatches = fc.array(fc.tuple(fc.array(fc.tuple(anyKey, anyValue), { maxLength: 30 }), fc.boolean()));
  const property = fc.asyncProperty(
    anyBatches,
    fc.constantFrom(1, 3, 40),
    anyLimit,
    async (batches, buckets, limit) => {
      const options = { bucketing: { kind: "hash", buckets }, url: "unused", inlineBytes: 1e9, compress: false };
      const outputOf = (form) => writeMapOutput(Readable.from(batches.map(form)), options, rig(limit));
      const expected = await outputOf(([pairs]) => pairs);
      expect(await outputOf(([pairs]) => columnsOf(pairs))).toEqual(expected);
      expect(await outputOf(([pairs, inColumns]) => (inColumns ? columnsOf(pairs) : pairs))).toEqual(expected);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 100, endOnFailure: true });
});

test.each([3, 20_000])("an output of %d buckets that is larger than memory comes out whole", async (buckets) => {
  const context = rig(1_000_000);
  const large = pairsOf(6000, (index) => [index, String(index).padEnd(1000)]);
  const output = await write(large, { kind: "hash", buckets }, context, { inlineBytes: Infinity });
  expect(context.spill.spilledBytes).toBeGreaterThan(4_000_000);
  expect(JSON.stringify(await bucketsOf(output, context))).toBe(JSON.stringify(modelBuckets(large, buckets)));
});

test.each([
  { kind: "hash", buckets: 5 },
  { kind: "growingHash", minBuckets: 2, bucketBytes: 30_000, maxBuckets: 1024 },
])("$kind bytes depend on the records alone, not on batches or other kernels", async (bucketing) => {
  const [alone, crowded] = [rig(400_000), rig(400_000)];
  crowded.memory.lease().usedBytes = 400_000;
  const first = await write(rows, bucketing, alone);
  const second = await write(rows, bucketing, crowded, { batchSize: 33 });
  expect(readFileSync(second.data).equals(readFileSync(first.data))).toBe(true);
  expect(second.checksum).toBe(first.checksum);
  expect((await write(rows.with(9, [rows[9][0], 10]), bucketing, alone)).checksum).not.toBe(first.checksum);
});

test.each([
  [1e9, 4],
  [20_000, 32],
  [100, 512],
])("growing buckets of %d bytes end as %d", async (bucketBytes, buckets) => {
  const context = rig(ROOMY);
  const output = await write(rows, { kind: "growingHash", minBuckets: 4, bucketBytes, maxBuckets: 512 }, context);
  expect(JSON.stringify(await bucketsOf(output, context))).toBe(JSON.stringify(modelBuckets(rows, buckets)));
});

test("round robin spreads any records evenly, from a start that the seed picks", async () => {
  const context = rig(ROOMY);
  const starts = new Set();
  for (let seed = 0; seed < 8; seed++) {
    const output = await write([0, "a", null, {}, [1], 5, 6], { kind: "roundRobin", buckets: 3, seed }, context);
    const buckets = await bucketsOf(output, context);
    expect(buckets.toSorted((a, b) => b.length - a.length)[0]).toEqual([0, {}, 6]);
    expect(buckets.map((bucket) => bucket.length).sort()).toEqual([2, 2, 3]);
    starts.add(buckets.findIndex((bucket) => bucket.length === 3));
  }
  expect(starts.size).toBeGreaterThan(1);
});

test("a partitioner picks the buckets", async () => {
  const context = rig(ROOMY);
  const pairs = [25, 5, 15, 6].map((key) => [key, null]);
  const output = await write(
    pairs,
    { kind: "partitioner", partitioner: new RangePartitioner([10, 20], true) },
    context,
  );
  expect((await bucketsOf(output, context)).map((bucket) => bucket.map(([key]) => key))).toEqual([[5, 6], [15], [25]]);
});

test.each([-1, 2, 0.5, Number.NaN, "1", undefined])("a partitioner that gives %s is refused", async (answer) => {
  const context = rig(20_000);
  const partitioner = { numPartitions: 2, getPartition: (key) => (key === "key-6999" ? answer : 0) };
  await expect(write(rows, { kind: "partitioner", partitioner }, context)).rejects.toThrow(
    /for the key 'key-6999'.*integer from 0 to 1/,
  );
  expectCleanedUp(context);
});

test("hashing needs pairs", async () => {
  await expect(write(["ab"], { kind: "hash", buckets: 2 }, rig(ROOMY))).rejects.toMatchObject({ code: "BAD_VALUE" });
});
