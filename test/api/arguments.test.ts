import { inspect } from "node:util";
import { type Context, createContext } from "hibana";
import { expect, test } from "vitest";
import { newContext, shareContext } from "../support/contexts.ts";

let sc: Context;
shareContext((context) => (sc = context));

const numbers = () => sc.range(0, 4);
const pairs = () => numbers().keyBy(String);
const wrong = (value: unknown) => value as never;

test.each<[RegExp, () => unknown]>([
  [/has no option "paralelism"/, () => createContext(wrong({ paralelism: 2 }))],
  [/backend .* must be one of "local", "lambda"/, () => createContext({ backend: wrong("aws") })],
  [/parallelize's items must be an array/, () => sc.parallelize(wrong(5))],
  [/number of partitions must be a whole number from 1/, () => sc.parallelize([1], 0)],
  [/range's step must be above or below 0/, () => sc.range(0, 1, 0)],
  [/range's end must be a finite number/, () => sc.range(0, Number.POSITIVE_INFINITY)],
  [/source's read must be a function/, () => sc.source(wrong({ partitions: 1 }))],
  [/too large for its step/, () => sc.range(2 ** 53, 2 ** 53 + 4)],
  [
    /preferredLocations returns must be an array of strings/,
    () => sc.source({ partitions: 1, read: () => [1], preferredLocations: () => wrong("s3://a/") }),
  ],
  [/objectFile's options must be an object/, () => sc.objectFile("a", wrong(4))],
  [/called without its context/, () => sc.textFile.call(undefined, "a")],
  [/on's event must be one of "jobStart"/, () => sc.on(wrong("jobend"), () => {})],
  [/on's listener must be a function/, () => sc.on("jobEnd", wrong(undefined))],
  [/fractions must be \[key, fraction\] pairs/, () => pairs().sampleByKey(false, wrong([0.1]))],
  [/textFile's paths must be one path or more/, () => sc.textFile([])],
  [/map's argument must be a function/, () => numbers().map(wrong(undefined))],
  [/map's concurrency must be a whole number/, () => numbers().map(String, { concurrency: 0 })],
  [/fraction must be a number from 0 to 1/, () => numbers().sample(false, 2)],
  [/withReplacement must be true or false/, () => numbers().sample(wrong(0.5), 1)],
  [/weights must be more than 0 in sum/, () => numbers().randomSplit([0])],
  [/not a comparator/, () => numbers().sortBy(wrong((a: number, b: number) => a - b))],
  [/no index.*zipWithIndex/, () => numbers().filter((_n, index?: number) => index !== 0)],
  [/join's argument must be an RDD/, () => pairs().join(wrong([["a", 1]]))],
  [/a number of partitions or a partitioner/, () => pairs().partitionBy(wrong({ numPartitions: 2 }))],
  [/take's count must be a whole number/, () => numbers().take(-1)],
  [/two or more ascending numbers/, () => numbers().histogram([2, 1])],
  [/persist's level must be one of/, () => numbers().persist(wrong("MEMORY"))],
  [/unpersist it first/, () => numbers().persist("DISK_ONLY").persist("MEMORY_ONLY")],
  [/setCheckpointDir/, () => numbers().checkpoint()],
  [/an RDD of another context/, async () => numbers().union((await newContext()).range(0, 1))],
])("a bad argument is refused: %s", async (message, call) => {
  await expect((async () => call())()).rejects.toMatchObject({
    code: "BAD_ARGUMENT",
    message: expect.stringMatching(message),
  });
});

test("a stopped context refuses actions, and may be stopped again", async () => {
  const own = await newContext();
  const rdd = own.range(0, 4);
  await own.stop();
  await expect(rdd.count()).rejects.toThrow(/has been stopped/);
  await expect(own.stop()).resolves.toBeUndefined();
});

test("a context and an RDD print as what they are", () => {
  expect(inspect(sc)).toBe("Context (local)");
  expect(inspect(numbers().setName("ids"))).toMatch(/^Rdd ids \(range at arguments\.test\.ts:\d+\)$/);
});

test("a helper may have a second parameter, which it does not get", async () => {
  const scalerBy = (factor: number) => (n: number, offset?: number) => n * factor + (offset ?? 0);
  expect(await sc.range(1, 3).map(scalerBy(2)).collect()).toEqual([2, 4]);
});
