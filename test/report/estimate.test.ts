import { expect, test } from "vitest";
import { EstimatedStatistics } from "../../src/driver/statistics/estimated.ts";
import { partitionBy } from "../../src/operators/keyed.ts";
import { PlanBuilder } from "../../src/operators/plan-builder.ts";
import { Decisions } from "../../src/plan/decisions.ts";
import { PRICES } from "../../src/plan/prices.ts";
import { Planner } from "../../src/planner/planner.ts";
import { planText } from "../../src/report/explain/plan-text.ts";
import { OutputTable } from "../../src/scheduler/output-table.ts";

const MB = 1024 * 1024;
const builder = new PlanBuilder({ operator: "partitionBy", site: () => "job.ts:1" }, new Decisions());

/** As a context on Lambda would. */
function explain(node) {
  const decisions = new Decisions(builder.decisions);
  const statistics = new EstimatedStatistics();
  const economy = { parallelism: 1000, billsRequests: true, usdPerInvocationSecond: 2 * PRICES.gbSecond.arm64 };
  const platform = {
    backend: "lambda",
    memoryGb: 2,
    usdPerGbSecond: PRICES.gbSecond.arm64,
    sharedInvocationBytes: 4 * MB,
  };
  const planner = new Planner(decisions, statistics, { economy });
  return planText(
    { planner, decisions, preparations: statistics.preparations, stored: new OutputTable(), platform },
    node,
  );
}

function shuffle(partitions: number, estimatedBytes: number) {
  const source = builder.node({ operation: { kind: "source", type: "items" }, size: { partitions, estimatedBytes } });
  return partitionBy(builder, source, { kind: "hash", automatic: false, numPartitions: partitions });
}

test("a shuffle costs a PUT for each map task and a GET for each pair", async () => {
  // Each stage: 10 invocations of 0.1 s and 10 s for 300 MB, at 2 GB.
  const text = await explain(shuffle(10, 300 * MB));
  expect(text).toContain("Estimated total: 20 invocations, 100 S3 GETs, 10 S3 PUTs, 44.0 GB-seconds, $0.00068");
  expect(text).toContain("These are estimates");
});

test("a tiny shuffle makes no requests, and its reducers share an invocation", async () => {
  expect(await explain(shuffle(10, 1000))).toContain("total: 11 invocations, 0 S3 GETs, 0 S3 PUTs");
});

test("a wide shuffle is priced with its merge level, and the plan is left as it was", async () => {
  const wide = shuffle(10_000, 640_000 * MB);
  const [, gets, puts] =
    /total: .* (\d+) S3 GETs, (\d+) S3 PUTs/.exec((await explain(wide)).replace(/,(?=\d)/g, "")) ?? [];
  // In one level it would be 100 million GETs and 10,000 PUTs.
  expect(Number(gets)).toBeLessThanOrEqual(2_000_000);
  expect(Number(puts)).toBeGreaterThan(10_000);
  expect(builder.decisions.shuffles.get(wide)).toBeUndefined();
});
