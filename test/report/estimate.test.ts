import { expect, test } from "vitest";
import type { Engine } from "../../src/driver/engine.ts";
import { planNode } from "../../src/plan/plan-node.ts";
import { PRICES } from "../../src/plan/prices.ts";
import { explain } from "../../src/report/explain.ts";
import { OutputTable } from "../../src/scheduler/output-table.ts";

const MB = 1024 * 1024;
const origin = { operator: "partitionBy", site: () => "job.ts:1" };

/** All that `explain` asks of an engine on Lambda. */
const engine = {
  backend: {
    platform: { backend: "lambda", memoryGb: 2, usdPerGbSecond: PRICES.gbSecond.arm64, sharedInvocationBytes: 4 * MB },
  },
  dispatcher: { table: new OutputTable() },
  economy: { parallelism: 1000, billsRequests: true, usdPerInvocationSecond: 2 * PRICES.gbSecond.arm64 },
} as Engine;

function shuffle(partitions: number, estimatedBytes: number) {
  const source = planNode({
    origin,
    operation: { kind: "source", type: "items" },
    size: { partitions, estimatedBytes },
  });
  const partitioning = { kind: "hash", automatic: false, numPartitions: partitions } as const;
  return planNode({ origin, operation: { kind: "exchange" }, inputs: [source], partitioning });
}

test("a shuffle costs a PUT for each map task and a GET for each pair", async () => {
  // Each stage: 10 invocations of 0.1 s and 10 s for 300 MB, at 2 GB.
  const text = await explain(engine, shuffle(10, 300 * MB));
  expect(text).toContain("Estimated total: 20 invocations, 100 S3 GETs, 10 S3 PUTs, 44.0 GB-seconds, $0.00068");
  expect(text).toContain("These are estimates");
});

test("a tiny shuffle makes no requests, and its reducers share an invocation", async () => {
  expect(await explain(engine, shuffle(10, 1000))).toContain("total: 11 invocations, 0 S3 GETs, 0 S3 PUTs");
});

test("a wide shuffle is priced with its merge level, and the plan is left as it was", async () => {
  const wide = shuffle(10_000, 640_000 * MB);
  const [, gets, puts] =
    /total: .* (\d+) S3 GETs, (\d+) S3 PUTs/.exec((await explain(engine, wide)).replace(/,(?=\d)/g, "")) ?? [];
  // In one level it would be 100 million GETs and 10,000 PUTs.
  expect(Number(gets)).toBeLessThanOrEqual(2_000_000);
  expect(Number(puts)).toBeGreaterThan(10_000);
  expect([wide.size, wide.inputs[0].operation.kind]).toEqual([undefined, "source"]);
});
