import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { fileScan } from "../../src/formats/formats.ts";
import { planSplits } from "../../src/formats/read/plan-splits.ts";
import { failure, fileOf, folderOf, plan, read } from "./reading.ts";

const MIB = 1024 * 1024;

/** Plans files of these sizes, which all begin as plain text does. */
async function planSizes(sizes, options = {}, defaults = { parallelism: 4, maxSplitBytes: 128 * MIB }) {
  let requests = 0;
  const store = {
    async *stream(_url, { start, end }) {
      requests++;
      yield Buffer.alloc(end - start, "a\n");
    },
  };
  const files = sizes.map((bytes, index) => ({
    path: `/${index}`,
    url: `/${index}`,
    bytes,
    version: "1",
    partitionColumns: [],
  }));
  const partitions = await planSplits(fileScan("text", options), files, { store }, defaults);
  const bytes = partitions.map((splits) => splits.reduce((sum, { start, end }) => sum + end - start, 0));
  return { partitions, bytes, requests };
}

describe("partitions", () => {
  test.each([
    [2, 8],
    [4, 16],
    [6, 16],
    [8, 16],
    [20, 40],
  ])("where requests are billed, %i rounds of the usual size make %i", async (rounds, count) => {
    const defaults = { parallelism: 4, maxSplitBytes: 128 * MIB, billsRequests: true };
    expect((await planSizes([rounds * 4 * 127 * MIB], {}, defaults)).partitions).toHaveLength(count);
  });

  test("cover every file once, in order, within splitBytes and up to minPartitions", async () => {
    const sizes = fc.array(fc.nat(300), { maxLength: 12 });
    const options = fc.record(
      { splitBytes: fc.integer({ min: 1, max: 200 }), minPartitions: fc.integer({ min: 1, max: 9 }) },
      { requiredKeys: [] },
    );
    const property = fc.asyncProperty(sizes, options, async (sizes, options) => {
      const { partitions, bytes } = await planSizes(sizes, options);
      const reached = [];
      for (const { path, start, end } of partitions.flat()) {
        if (start === 0) reached.push(0);
        expect([path, start]).toEqual([`/${reached.length - 1}`, reached.at(-1)]);
        reached[reached.length - 1] = end;
      }
      expect(reached).toEqual(sizes);
      expect(Math.max(0, ...bytes)).toBeLessThanOrEqual(options.splitBytes ?? Number.POSITIVE_INFINITY);
      const total = sizes.reduce((sum, size) => sum + size, 0);
      expect(partitions.length).toBeGreaterThanOrEqual(Math.min(options.minPartitions ?? 1, total));
    });
    await fc.assert(property, { seed: 2, numRuns: 400 });
  });

  test("pack 10,000 tiny files into a few, without looking into any", async () => {
    const { partitions, requests } = await planSizes(Array(10_000).fill(50));
    expect([partitions.length, requests]).toEqual([4, 0]);
  });

  test("give each core an equal share, in whole rounds", async () => {
    const { bytes } = await planSizes([200 * MIB, 200 * MIB, 200 * MIB]);
    expect(bytes.map((size) => Math.round(size / MIB))).toEqual(Array(8).fill(75));
  });

  test("are not tiny unless asked", async () => {
    expect((await planSizes([MIB])).bytes).toEqual([MIB]);
    expect((await planSizes([MIB], { minPartitions: 4 })).bytes).toEqual(Array(4).fill(MIB / 4));
    expect((await planSizes([10], { splitBytes: 4 })).bytes).toEqual([4, 4, 2]);
  });

  test("never hold part of a compressed file", async () => {
    const { partitions } = await plan("text", fileOf("no-suffix", gzipSync("a\n".repeat(999))), { splitBytes: 1 });
    expect(partitions).toHaveLength(1);
  });

  test("reach minPartitions with whole files of unequal sizes", async () => {
    const folder = folderOf({ a: "x".repeat(1_000_000), b: "1", c: "2", d: "3" });
    expect((await plan("binary", folder, { minPartitions: 4 })).partitions).toHaveLength(4);
  });

  test("past a million are refused", async () => {
    await expect(planSizes([100 * MIB], { splitBytes: 1 })).rejects.toMatchObject(failure("TOO_LARGE", /splitBytes/));
  });
});

describe("options", () => {
  test.each([
    ["text", 4, /minPartitions: 4/],
    ["text", { delimiter: "," }, /textFile: there is no option "delimiter"/],
    ["text", { splitBytes: 0 }, /splitBytes must be a whole number from 1/],
    ["text", { encoding: "klingon" }, /encoding must be/],
    ["json", { onBadRecord: "ignore" }, /"fail", "skip" or \{ saveTo/],
    ["csv", { delimiter: '"' }, /delimiter must be/],
    ["csv", { schema: { age: "int" } }, /"integer"/],
    ["parquet", { columns: "a" }, /array of strings/],
    ["binary", { constructor: 1 }, /binaryFiles: there is no option/],
  ])("%s refuses %j", (format, options, message) => {
    expect(() => fileScan(format, options)).toThrow(expect.objectContaining(failure("BAD_ARGUMENT", message)));
  });

  test("are copied, and undefined ones left out", () => {
    const columns = ["a"];
    const scan = fileScan("parquet", { columns, splitBytes: undefined });
    columns.push("b");
    expect(scan).toStrictEqual({ format: "parquet", options: { columns: ["a"] } });
  });
});

test.each([
  ["latest.log", "2026/a.log"],
  ["latest", "2026"],
])("a file that the link %s gives twice is refused, and each remedy works", async (link, target) => {
  const folder = folderOf({ "2026/a.log": "a\n", "2026/b.log": "b\n" });
  symlinkSync(target, join(folder, link));
  await expect(read("text", folder)).rejects.toThrow(/a link makes it the same file as .*2026.a\.log/);
  expect(await read("text", join(folder, "2*"))).toEqual(["a", "b"]);
  expect((await read("text", folder, { rawFiles: true })).slice(0, 3)).toEqual(["a", "b", "a"]);
  expect((await read("text", join(folder, link)))[0]).toBe("a");
});
