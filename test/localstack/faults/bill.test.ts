// What jobs cost, from LocalStack's side.
import { describe, expect, test } from "vitest";
import { PRICES } from "../../../src/plan/prices.ts";
import { lastJob, newContext } from "../../support/contexts.ts";
import type { RequestLog } from "../support/request-log.ts";
import { contentsOf, newDeployment } from "./cloud.ts";

const READS = ["GetObject", "HeadObject"];
const FREE = ["DeleteObject", "DeleteObjects", "AbortMultipartUpload"];

async function setUp(options = {}) {
  const { name, bucket, watch } = await newDeployment();
  const log = watch();
  return { sc: await newContext({ name, parallelism: 4, speculation: false, ...options }), log, bucket };
}

function shuffleTraffic(log: RequestLog) {
  const requests = log.s3Requests().filter(({ key }) => key.includes("/shuffle-"));
  const puts = requests.filter(({ operation }) => operation === "PutObject");
  // A read that is slow is sent twice.
  const reads = requests.filter(({ operation }) => operation === "GetObject");
  const gets = new Set(reads.map(({ key, range }) => `${key} ${range}`)).size;
  return { puts: puts.length, gets, bytes: puts.reduce((sum, { bytes }) => sum + bytes, 0), requests };
}

describe("a shuffle", () => {
  test("of M × R runs in functions, and makes M PUTs and M × R GETs", async () => {
    const { sc, log, bucket } = await setUp();
    const noise = (x: number) => Float64Array.from({ length: 128 }, (_, index) => Math.sin(x * 128 + index));
    expect(
      await sc
        .range(0, 12_000, 1, 4)
        .map((x) => [x, noise(x)])
        .partitionBy(3)
        .count(),
    ).toBe(12_000);

    const { puts, gets, requests } = shuffleTraffic(log);
    expect([log.invocations().length, puts, gets]).toEqual([4 + 3, 4, 4 * 3]);
    expect(requests.filter(({ functionName }) => !functionName)).toEqual([]);
    await sc.stop();
    expect(await contentsOf(bucket)).toEqual([]);
  });

  test("writes a map output of several upload parts' size in one PUT", async () => {
    const { sc, log } = await setUp();
    const noise = (x: number) => Float64Array.from({ length: 1024 }, (_, index) => Math.sin(x * 1024 + index));
    const pairs = sc.range(0, 12_000, 1, 1).map((x): [number, Float64Array] => [x, noise(x)]);
    const intact = pairs.partitionBy(2).filter(([x, values]) => values[1023] === Math.sin(x * 1024 + 1023));
    expect(await intact.count()).toBe(12_000);

    const { bytes, requests } = shuffleTraffic(log);
    expect(requests.map(({ operation }) => operation).filter((name) => !READS.includes(name))).toEqual(["PutObject"]);
    expect(bytes).toBeGreaterThan(90e6);
  });

  test("compresses its blocks, and its small reduce tasks share an invocation and a GET", async () => {
    const { sc, log } = await setUp();
    const pairs = sc.range(0, 16_000, 1, 4).map((x) => [x, `${x} ${"compressible ".repeat(15)}`]);
    expect(await pairs.partitionBy(16).count()).toBe(16_000);

    const { puts, gets, bytes } = shuffleTraffic(log);
    expect([lastJob(sc).tasksRun, log.invocations().length, puts, gets]).toEqual([4 + 16, 4 + 1, 4, 4]);
    expect(bytes).toBeLessThan((16_000 * 200) / 5);
  });

  test("makes no request for inlined or empty blocks", async () => {
    const { sc, log } = await setUp();
    expect(
      await sc
        .range(0, 100, 1, 4)
        .map((x) => [x, x])
        .groupByKey(4)
        .count(),
    ).toBe(100);
    expect(shuffleTraffic(log).requests).toEqual([]);

    // A function that is not deterministic keeps the reduce tasks in invocations of their own.
    const oneKey = sc
      .range(0, 16_000, 1, 2)
      .map((x) => [0, Math.sin(x)])
      .partitionBy(4);
    expect(await oneKey.map(() => Math.random()).count()).toBe(16_000);
    expect(shuffleTraffic(log)).toMatchObject({ puts: 2, gets: 2 });
  });

  test("that is wide goes through a merge level, and makes a fraction of M × R GETs", async () => {
    const { sc, log } = await setUp();
    const pairs = sc.range(0, 520_000, 1, 260).map((x): [number, number] => [x, Math.sin(x)]);
    const intact = pairs.partitionBy(260).filter(([x, value]) => value === Math.sin(x));
    expect(await intact.keys().sum()).toBe((520_000 * 519_999) / 2);

    expect(lastJob(sc).stages).toHaveLength(3);
    expect(shuffleTraffic(log).gets).toBeLessThan((260 * 260) / 10);
  }, 600_000);

  test("that is sized after a flatMap makes M PUTs and at most M × R GETs", async () => {
    const { sc, log } = await setUp();
    const rowsOf = (id: number) => Array.from({ length: 10_000 }, (_, row) => [`${id}:${row}`, Math.sin(id + row)]);
    const groups = sc.range(0, 30, 1, 3).flatMap(rowsOf).groupByKey();
    expect(await groups.count()).toBe(300_000);

    const { puts, gets } = shuffleTraffic(log);
    expect([await groups.getNumPartitions(), puts]).toEqual([4, 3]);
    expect(gets).toBeLessThanOrEqual(3 * 4);
  });

  test("of a join's small side alone is what explain prices", async () => {
    const { sc, log } = await setUp();
    const pairs = (count: number, maps: number) => sc.range(0, count, 1, maps).map((x) => [x, Math.sin(x)]);
    const joined = pairs(400_000, 3).leftOuterJoin(pairs(10_000, 2));
    expect(await joined.explain()).toContain("Estimated total: 5 invocations, 6 S3 GETs, 2 S3 PUTs");
    expect(await joined.count()).toBe(400_000);

    const { puts, requests } = shuffleTraffic(log);
    expect([log.invocations().length, puts]).toEqual([5, 2]);
    expect(requests.length).toBeGreaterThanOrEqual(2 + 6);
  });
});

test("the report counts what LocalStack saw: failed and speculative attempts, and the driver's requests", async () => {
  const { sc, log, bucket } = await setUp({ speculation: true });
  const troubled = sc.range(0, 40_000, 1, 4).mapPartitions(
    async (records, { partition, attempt, signal }) => {
      if (attempt === 0 && partition === 1) throw new Error("once");
      if (attempt === 0 && partition === 2) await new Promise((done) => signal.addEventListener("abort", done));
      return records;
    },
    { speculate: true },
  );
  await troubled
    .map((x) => [x, Math.sin(x)])
    .partitionBy(2)
    .values()
    .saveAsTextFile(`s3://${bucket}/out`);

  const job = lastJob(sc);
  const billed = log.s3Requests().filter(({ operation }) => !FREE.includes(operation));
  const s3Gets = billed.filter(({ operation }) => READS.includes(operation)).length;
  const [s3Puts, invocations] = [billed.length - s3Gets, log.invocations().length];
  expect(job).toMatchObject({ attemptsFailed: 1, invocations, s3Puts });
  expect(job.speculativeAttempts).toBeGreaterThan(0);
  // The second copy of a slow read is counted even if it is dropped before it arrives.
  expect(job.s3Gets - s3Gets).toBeOneOf([0, 1, 2, 3, 4]);
  const lambdaUsd = invocations * PRICES.invocation + job.gbSeconds * PRICES.gbSecond.arm64;
  expect(job.costUsd).toBeCloseTo(lambdaUsd + job.s3Gets * PRICES.s3Get + s3Puts * PRICES.s3Put, 12);
  // The straggler waited at least this long for its copy.
  expect(job.gbSeconds).toBeGreaterThan(2);
});

test("maxCostUsd counts invocations that have not ended, and says how to go on", async () => {
  const { sc, log } = await setUp({ maxCostUsd: 0.0001 });
  const endless = sc.range(0, 40, 1, 40).foreach(() => new Promise(() => {}));
  await expect(endless).rejects.toMatchObject({ code: "BUDGET", message: expect.stringMatching(/raise maxCostUsd/) });
  await expect(sc.range(0, 1).count()).rejects.toMatchObject({ code: "BUDGET" });
  expect([log.invocations().length, sc.jobs[0].invocations]).toEqual([4, 4]);
});
