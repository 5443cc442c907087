// The work here waits instead of computing, so it outlasts the limit on any machine, and cases can run side by side.
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import type { Context } from "hibana";
import { expect, test } from "vitest";
import { startService } from "../faults/service.ts";
import { lastJob, newContext, newFolder, onLambda } from "../support/contexts.ts";

const LIMIT_MS = onLambda ? 12_000 : 6000;
const RECORDS = 100;
const ALL = Array.from({ length: RECORDS }, (_, index) => index);

const block = (ms: number) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
const wait = (ms: number) => new Promise((done) => setTimeout(done, ms));

/** With its workers started and their `fetch` loaded, which on a busy machine can take as long as the limit. */
async function limitedContext() {
  const sc = await newContext({ taskTimeoutSeconds: LIMIT_MS / 1000, parallelism: 5, speculation: false });
  const { url } = await startService();
  await sc.range(0, 5, 1, 5).foreach(async () => fetch(url));
  return sc;
}

function expectEveryJobContinued(sc: Context) {
  for (const { action, attemptsFailed, stages } of sc.jobs.slice(1)) {
    const continued = stages.some(({ attempts }) => attempts.some(({ status }) => status === "continued"));
    expect({ action, attemptsFailed, continued }).toEqual({ action, attemptsFailed: 0, continued: true });
  }
}

test("a slow async map after a shuffle goes on into any action, and calls and counts each record once", async () => {
  const sc = await limitedContext();
  const { url, calls } = await startService(LIMIT_MS / RECORDS);
  const output = join(newFolder(), "out");
  const [before, after] = [sc.accumulator(0), sc.accumulator(0)];
  const slow = (name: string) =>
    sc
      .range(0, RECORDS, 1, 2)
      .map((x) => [x, x])
      .repartitionAndSortWithinPartitions(1)
      .keys()
      .filter(() => {
        before.add(1);
        return true;
      })
      .map(
        async (x) => {
          await fetch(`${url}/${name}/${x}`);
          after.add(1);
          return x;
        },
        { concurrency: 1 },
      );

  const [collected, folded, sums, counted] = await Promise.all([
    slow("collect").collect(),
    slow("fold").fold(1000, (a, b) => a + b),
    slow("shuffle")
      .map((x) => [x % 2, x])
      .reduceByKey((a, b) => a + b, 1)
      .collectAsMap(),
    slow("count").count(),
    slow("save").saveAsTextFile(output),
  ]);

  expect(collected).toEqual(ALL);
  expect([folded, sums.get(0), sums.get(1), counted]).toEqual([4950 + 2 * 1000, 2450, 2500, RECORDS]);
  expect([calls.length, new Set(calls).size, before.value, after.value]).toEqual(Array(4).fill(5 * RECORDS));
  expectEveryJobContinued(sc);
  expect(readdirSync(output)).toContain("part-00000_00001");
  expect(await sc.textFile(output).map(Number).collect()).toEqual(ALL);
});

test("a task goes on through one gzip file, a late first record, and calls that turn slow", async () => {
  const sc = await limitedContext();
  const file = join(newFolder(), "lines.gz");
  const lines = 300_000;
  writeFileSync(file, gzipSync(Array.from({ length: lines }, (_, index) => `${index}\n`).join("")));

  const fromGzip = sc.textFile(file).map((line) => {
    if (Number(line) % 1000 === 0) block((1000 * LIMIT_MS) / lines);
    return Number(line);
  });
  const startsLate = sc
    .range(0, RECORDS, 1, 1)
    .mapPartitions((records) => block(0.5 * LIMIT_MS) && records)
    .map((x) => block((0.4 * LIMIT_MS) / RECORDS) && x);
  const turnsSlow = sc.range(0, 5000, 1, 1).map(
    async (x) => {
      if (x >= 4200 && x < 4200 + RECORDS) await wait(LIMIT_MS / RECORDS);
      return x;
    },
    { concurrency: 1 },
  );

  const answers = await Promise.all([fromGzip.stats(), startsLate.collect(), turnsSlow.sum()]);
  expect(answers).toMatchObject([{ count: lines, max: lines - 1 }, ALL, (4999 * 5000) / 2]);
  expectEveryJobContinued(sc);
  expect(sc.jobs[1].recordsRead).toBe(lines);
});

test("a slow map goes on through both readings of a sort and of an inferred schema", async () => {
  const sc = await limitedContext();
  const output = join(newFolder(), "out");
  const slow = sc.range(0, RECORDS, 1, 1).map((x) => block((0.8 * LIMIT_MS) / RECORDS) && { x });
  const [sorted] = await Promise.all([slow.sortBy(({ x }) => -x, true, 2).collect(), slow.saveAsCsvFile(output)]);

  expect(sorted.map(({ x }) => x)).toEqual(ALL.toReversed());
  expectEveryJobContinued(sc);
  expect(
    await sc
      .csvFile(output)
      .map(({ x }) => Number(x))
      .collect(),
  ).toEqual(ALL);
});

test("a task that cannot go on fails at its first timeout, with the reason and what to change", async () => {
  const sc = await limitedContext();
  const one = () => sc.range(0, RECORDS, 1, 1);
  const slow = () => one().map((x) => wait(LIMIT_MS / 50).then(() => x), { concurrency: 1 });
  const loop = () => {
    for (;;);
  };
  const actions = [
    slow().mapPartitions((all) => all),
    slow().cache(),
    one().map(() => new Promise(() => {})),
    one().map(loop),
  ];

  const errors = await Promise.all(
    actions.map((rdd) => rdd.count().catch((error) => `${error.code} ${error.message}`)),
  );
  for (const error of errors)
    expect(error).toMatch(/^TOO_LARGE .*time limit of \d+ s.*more partitions.*longer timeout/);
  expect(errors[0]).toMatch(/cannot go on .* up to its mapPartitions/);
  expect(errors[1]).toMatch(/cannot go on .* stores a partition/);
  expect(sc.jobs.slice(1).map(({ attemptsFailed }) => attemptsFailed)).toEqual([1, 1, 1, 1]);
  await one().count();
  expect(lastJob(sc).status).toBe("succeeded");
});

test("a filter whose random choices cannot be seen is not repeated when its task goes on", async () => {
  const sc = await limitedContext();
  const coin = sc.perWorker(() => () => Math.random() < 0.5);
  const [tosses, heads] = [sc.accumulator(0), sc.accumulator(0)];
  const kept = await sc
    .range(0, 3 * RECORDS, 1, 1)
    .filter(() => {
      const isHeads = coin.value();
      tosses.add(1);
      heads.add(Number(isHeads));
      return isHeads;
    })
    .map(async (x) => wait(LIMIT_MS / RECORDS).then(() => x), { concurrency: 1 })
    .collect();
  expect([kept.length, new Set(kept).size, tosses.value]).toEqual([heads.value, heads.value, 3 * RECORDS]);
  expectEveryJobContinued(sc);
});

test("random choices that cannot be seen neither lose nor double the records of a task that goes on", async () => {
  const sc = await limitedContext();
  const { url, calls } = await startService(LIMIT_MS / RECORDS);
  const mixer = sc.perWorker(() => (items) => items.toSorted(() => Math.random() - 0.5));
  const sorter = sc.perWorker(() => (items) => items.toSorted((a, b) => a - b));
  const slowly = (rdd) => rdd.map(async (x) => wait(LIMIT_MS / RECORDS).then(() => x), { concurrency: 1 }).collect();
  const groups = sc.range(0, RECORDS, 5, 1).map((first) => [0, 1, 2, 3, 4].map((offset) => first + offset));
  const mixedWhole = sc.parallelize(ALL, 1).mapPartitions((all) => mixer.value(all));

  const [flattened, refusal, remedied, sorted] = await Promise.all([
    slowly(groups.flatMap((group) => mixer.value(group))),
    slowly(mixedWhole).catch((error) => `${error.code} ${error.message}`),
    slowly(mixedWhole.repartition(1)),
    sc
      .parallelize([ALL], 1)
      .flatMap((all) => sorter.value(all))
      .map(async (x) => fetch(`${url}/${x}`).then(() => x), { concurrency: 1 })
      .collect(),
  ]);
  expect(flattened.toSorted((a, b) => a - b)).toEqual(ALL);
  expect(refusal).toMatch(/^TOO_LARGE .*other records.*repartition\(n\) after the mapPartitions/);
  expect(remedied.toSorted((a, b) => a - b)).toEqual(ALL);
  expect([sorted, calls.length]).toEqual([ALL, RECORDS]);
});

test("a task that turns slow after many quick records of unread code still goes on", async () => {
  const sc = await limitedContext();
  const same = sc.perWorker(() => (records) => records);
  const [quick, all] = [100_000, 200_000];
  const sum = await sc
    .range(0, all, 1, 1)
    .mapPartitions((records) => same.value(records))
    .map((x) => (x < quick || x % 1000 > 0 || block(LIMIT_MS / RECORDS)) && x)
    .sum();
  expect(sum).toBe(((all - 1) * all) / 2);
  expectEveryJobContinued(sc);
});
