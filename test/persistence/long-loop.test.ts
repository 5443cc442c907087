import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import type { Context, Rdd } from "hibana";
import { expect, test } from "vitest";
import { lastJob, newContext, newFolder } from "../support/contexts.ts";
import { add, eventually, filesIn } from "./observe.ts";

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc");

const KEYS = 1000;
/** Four automatic checkpoints' worth: what is kept for each iteration shows long before. */
const ITERATIONS = 70;
type State = Rdd<[number, number]>;

/** Each key's value moves to another key, and grows by one. Outputs are too large to ride in replies. */
function step(sc: Context, state: State, ones: State, partitions?: number): State {
  const shift = sc.broadcast(7);
  return state
    .join(ones)
    .map(([key, [value, one]]): [number, number] => [(key + shift.value) % KEYS, value + one])
    .reduceByKey(add, partitions);
}

const filled = (sc: Context, value: number): State => sc.range(0, KEYS, 1, 1).map((key) => [key, value]);

/** The driver frees on its own only now and then, so the test asks for the collection that it would. */
function expectAtMostStored(workDir: string, pattern: RegExp, files: number) {
  return eventually(() => {
    collectGarbage();
    expect(filesIn(workDir, pattern).length).toBeLessThanOrEqual(files);
  });
}

test.each([
  { actionInEach: true, cached: false, partitions: undefined },
  { actionInEach: true, cached: true, partitions: 1 },
  { actionInEach: false, cached: false, partitions: 1 },
  { actionInEach: false, cached: true, partitions: undefined },
])("a loop keeps its stages and stored objects bounded: %o", async ({ actionInEach, cached, partitions }) => {
  const workDir = newFolder();
  const sc = await newContext({ workDir, parallelism: 1 });
  const ones = filled(sc, 1).partitionBy(1);
  let state = filled(sc, 0.5);
  for (let iteration = 0; iteration < ITERATIONS; iteration++) {
    state = step(sc, state, ones, partitions);
    if (cached) state.persist("DISK_ONLY_2");
    if (actionInEach) await state.count();
  }
  expect(await state.values().sum()).toBe(KEYS * (ITERATIONS + 0.5));
  const tasks = sc.jobs.reduce((sum, job) => sum + job.tasksRun, 0);
  expect(tasks).toBeLessThan(ITERATIONS * 3.2);
  await expectAtMostStored(workDir, /^shuffle-/, 20);
  await expectAtMostStored(workDir, /^(rdd|part)-/, 20);
  // Workers hear of dropped RDDs with their next task.
  expect(await state.count()).toBe(KEYS);
  expect(filesIn(workDir, /^block-/).length).toBeLessThanOrEqual(20);
});

test("the driver frees what is behind a cut without being asked", async () => {
  const workDir = newFolder();
  const sc = await newContext({ workDir, parallelism: 1 });
  const ones = filled(sc, 1).partitionBy(1);
  let state = filled(sc, 0.5);
  const advance = () => {
    state = step(sc, state, ones, 1);
    return state.count();
  };
  await advance();
  await advance();
  const early = filesIn(workDir, /^shuffle-/)
    .sort()
    .at(-1) as string;
  for (let iteration = 0; iteration < 1000 && filesIn(workDir).includes(early); iteration++) await advance();
  expect(filesIn(workDir)).not.toContain(early);
});

test("a loop of broadcast joins lets go of its lineage too", async () => {
  const workDir = newFolder();
  const sc = await newContext({ workDir, parallelism: 1 });
  sc.setCheckpointDir(newFolder());
  let state = sc.range(0, 20_000, 1, 1).map((key): [number, string] => [key, `${key}`.padEnd(40)]);
  for (let iteration = 0; iteration < 8; iteration++) {
    const joined = state.leftOuterJoin(filled(sc, iteration + 0.5)).mapValues(([text]) => text);
    await joined.checkpoint().count();
    state = joined.map((pair) => pair);
  }
  expect(lastJob(sc).shufflesRun).toBe(1);
  await expectAtMostStored(workDir, /^shuffle-/, 2);
  expect(await state.count()).toBe(20_000);
});

test("a loop that joins an RDD with itself, with no shuffle, is cut too", async () => {
  const sc = await newContext({ parallelism: 1 });
  let state = filled(sc, 1).partitionBy(1);
  for (let iteration = 0; iteration < 40; iteration++) state = state.join(state).mapValues(([a, b]) => a + b);
  expect(await state.lookup(5)).toEqual([2 ** 40]);
  expect(lastJob(sc).stages.map(({ kind }) => kind)).toEqual(["map", "store", "result"]);
});

test("a chain of unions is not copied", async () => {
  const sc = await newContext({ parallelism: 1 });
  const days = Array.from({ length: 50 }, (_, day) => sc.parallelize([day], 1));
  expect(await days.reduce((all, day) => all.union(day)).sum()).toBe(1225);
  expect(lastJob(sc).tasksRun).toBe(50);
});

test("records that cannot be stored, or autoCheckpoint: false, leave the lineage whole", async () => {
  for (const autoCheckpoint of [true, false]) {
    const sc = await newContext({ parallelism: 1, autoCheckpoint });
    const first = sc.range(0, 1, 1, 1).map((n) => ({ n, tag: autoCheckpoint ? Symbol() : "" }));
    const chain = [first];
    for (let index = 0; index < 40; index++) {
      chain.push(chain[index].map((row) => ({ ...row, n: row.n + 1 })).persist("MEMORY_ONLY"));
    }
    expect(await chain[40].map(({ n }) => n).sum()).toBe(40);
    for (const rdd of chain.slice(1)) expect(await rdd.dependencies()).toHaveLength(1);
  }
});
