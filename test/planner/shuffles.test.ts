import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { avalanche, bucketOfHash } from "../../src/core/key-hash.ts";
import { lineageOf } from "../../src/plan/lineage.ts";
import { type PhysicalNode, partitionCount } from "../../src/plan/physical-node.ts";
import type { ShuffleSink } from "../../src/plan/sink.ts";
import { mapStageOf } from "../../src/plan/stage.ts";
import {
  chooseLevels,
  earlyShuffle,
  hashPartitionsFor,
  levelsOf,
  mergeShape,
  partitionsFor,
} from "../../src/planner/shuffles.ts";
import { OutputTable } from "../../src/scheduler/output-table.ts";
import { shuffleData } from "../../src/scheduler/shuffle-blocks.ts";
import { source, through } from "../simulation/nodes.ts";
import { bucketsOf, type Row } from "../simulation/rows.ts";

const MB = 2 ** 20;
const onS3 = { parallelism: 1000, billsRequests: true, usdPerInvocationSecond: 0.000023 };
const onDisk = { parallelism: 8, billsRequests: false, usdPerInvocationSecond: 0 };

const shufflesBehind = (node: PhysicalNode) => lineageOf(node).filter(({ operation }) => operation.kind === "shuffle");

/** Moves rows through the exchange's shuffles, by the ranges that the scheduler gives their readers. */
function move(exchange: PhysicalNode, rowsPerMap: number) {
  const table = new OutputTable();
  const shuffles = shufflesBehind(exchange);
  let id = 0;
  let partitions = Array.from({ length: partitionCount(shuffles[0].inputs[0]) }, () =>
    Array.from({ length: rowsPerMap }, (): Row => ({ id: id++, key: avalanche(id) >>> 0, seals: [] })),
  );
  let reads = 0;
  for (const shuffle of shuffles) {
    const outputs = table.mapOutputsOf(shuffle);
    const objects = partitions.map((rows, map) => {
      const buckets = bucketsOf(rows, mapStageOf(shuffle).sink as ShuffleSink, map);
      const offsets = new Float64Array(buckets.length + 1);
      for (const [bucket, { length }] of buckets.entries()) offsets[bucket + 1] = offsets[bucket] + length;
      outputs.commit(map, [{ kind: "map", data: "url", offsets, records: 0, rawBytes: 0, checksum: 0 }], 0);
      return buckets.flat();
    });
    partitions = Array.from({ length: partitionCount(shuffle) }, (_, partition) => {
      const { blocks, ranges } = shuffleData(shuffle, partition, outputs);
      reads += blocks.length;
      const belongs = ({ key }: Row) => bucketOfHash(key, ranges) === partition % ranges;
      return blocks.flatMap(({ map, start, end, needsFilter }) =>
        objects[map].slice(start, end).filter((row) => !needsFilter || belongs(row)),
      );
    });
  }
  return { partitions, reads };
}

function expectEveryKeyAtHome(partitions: Row[][], rows: number) {
  const isAtHome = (each: Row[], partition: number) =>
    each.every(({ key }) => bucketOfHash(key, partitions.length) === partition);
  expect(partitions.every(isAtHome)).toBe(true);
  expect(partitions.flatMap((each) => each.map(({ id }) => id)).sort((a, b) => a - b)).toEqual([...Array(rows).keys()]);
}

function lowered(maps: number, partitions: number, bytes: number, economy = onS3) {
  return through(source(maps), chooseLevels(maps, { by: "hash", partitions }, bytes, economy));
}

describe("a merge level", () => {
  const count = fc.integer({ min: 1, max: 70 });

  test("takes every key to its partition, in map order, for any counts", () => {
    const property = fc.property(count, count, count, (maps, partitions, tasks) => {
      const exchange = through(source(maps), levelsOf({ by: "hash", partitions }, mergeShape(maps, partitions, tasks)));
      const moved = move(exchange, 10).partitions;
      expectEveryKeyAtHome(moved, maps * 10);
      expect(moved).toEqual(move(lowered(maps, partitions, 0), 10).partitions);
    });
    fc.assert(property, { seed: 1, numRuns: 50 });
  });

  test("takes every key to its partition from buckets that were written before the count was known", () => {
    const counts = fc.oneof(
      count,
      fc.integer({ min: 0, max: 10 }).map((power) => 2 ** power),
    );
    const property = fc.property(count, counts, (maps, partitions) => {
      const routing = { by: "growingHash", minBuckets: 2, maxBuckets: 8, bucketBytes: 3 } as const;
      const early = { ...earlyShuffle(maps, onS3), operation: { kind: "shuffle", routing } } as const;
      const exchange = through(source(maps), chooseLevels(maps, { by: "hash", partitions }, 0, onS3, early));
      expectEveryKeyAtHome(move(exchange, 10).partitions, maps * 10);
    });
    fc.assert(property, { seed: 1, numRuns: 40 });
  });
});

describe("requests", () => {
  const levels = (exchange: PhysicalNode) => shufflesBehind(exchange).length;

  test("a direct shuffle reads each block once, and no empty one", () => {
    expect(move(lowered(6, 4, 100 * MB), 200).reads).toBe(24);
    expect(move(lowered(6, 4, 100 * MB), 1).reads).toBe(6);
  });

  test("a merge level is added only where it costs less than the reads that it saves", () => {
    expect(levels(lowered(100, 100, 1000 * MB))).toBe(1);
    expect(levels(lowered(1000, 1000, 64_000 * MB))).toBe(2);
    expect(levels(lowered(1000, 1000, 1_000_000 * MB))).toBe(1);
    expect(levels(lowered(1000, 1000, 64_000 * MB, onDisk))).toBe(1);
  });

  test("it cuts P² reads to about 2P√P", () => {
    expect(move(lowered(256, 256, 256 * MB, { ...onS3, usdPerInvocationSecond: 0 }), 200).reads).toBeCloseTo(
      2 * 256 * 16,
      -1,
    );
  });

  test("it bounds the offsets that the driver holds, on any store", () => {
    const [{ operation }] = shufflesBehind(lowered(10_000, 10_000, 640_000 * MB, onDisk));
    expect(operation).toMatchObject({ merge: { ranges: 50, width: 200, groups: 50 } });
  });
});

test("counts follow the size, and partitions are larger where reads are billed", () => {
  expect(partitionsFor(0, 0, onS3)).toBe(1);
  expect(partitionsFor(100 * MB, 4, onDisk)).toBe(8);
  expect(partitionsFor(640_000 * MB, 5000, onDisk)).toBe(10_000);
  expect(partitionsFor(640_000 * MB, 5000, onS3)).toBe(5000);
  expect(hashPartitionsFor(640_000 * MB, 5000, 512, onS3)).toBe(8192);
});
