// Never run: types.test.ts has tsc check it. `toEqualTypeOf` tells `any` from every other type.
import { expectTypeOf } from "vitest";
import { type Context, type CsvSaveOptions, HashPartitioner, RangePartitioner, type Rdd } from "../../src/index.ts";

declare const sc: Context;
declare const recordOf: <T>(rdd: Rdd<T>) => T;
declare const words: Rdd<string>;
declare const names: Rdd<[string, string]>;

// Pairs need no cast.
const ones = words.map((word) => [word, 1]);
const counts = ones.reduceByKey((a, b) => a + b, new HashPartitioner(2));
expectTypeOf(recordOf(counts)).toEqualTypeOf<[string, number]>();
expectTypeOf(recordOf(sc.parallelize([["a", 1]]))).toEqualTypeOf<[string, number]>();
const flattened = words.flatMap((word) => [[word, 1]]);
expectTypeOf(recordOf(flattened)).toEqualTypeOf<[string, number]>();
expectTypeOf(recordOf(words.flatMap((line) => line.match(/\w+/g) ?? []))).toEqualTypeOf<string>();
const partitioned = words.mapPartitions((all) => all.map((word) => [word, 1]));
expectTypeOf(recordOf(partitioned)).toEqualTypeOf<[string, number]>();
const awaited = words.map(async (word) => [word, 1]);
expectTypeOf(recordOf(awaited)).toEqualTypeOf<[string, number]>();
const compound = words.map((word) => [[word, 1], true]);
expectTypeOf(recordOf(compound)).toExtend<[unknown[], boolean]>();
expectTypeOf(recordOf(ones.mapValues((n) => [n, "x"]))).toEqualTypeOf<[string, [number, string]]>();
expectTypeOf(recordOf(words.groupBy((word) => word.length))).toEqualTypeOf<[number, string[]]>();
expectTypeOf(
  recordOf(
    ones.aggregateByKey(
      "",
      (text, n) => text + n,
      (a, b) => a + b,
    ),
  ),
).toEqualTypeOf<[string, string]>();
expectTypeOf(recordOf(ones.partitionBy(new RangePartitioner(["m"])).keys())).toEqualTypeOf<string>();
expectTypeOf(recordOf(words.union(ones.values()).filter((x) => typeof x === "number"))).toEqualTypeOf<number>();
expectTypeOf(recordOf(words.cache().setName("words").zipWithIndex())).toEqualTypeOf<[string, number]>();

const nested = ones.union(words.flatMap((word) => [[word, 1]])).join(words.map(async (word) => [word, true]));
expectTypeOf(recordOf(nested)).toEqualTypeOf<[string, [number, boolean]]>();

// @ts-expect-error: not pairs
words.reduceByKey((a) => a);
// @ts-expect-error: not pairs
words.map((word) => [word, 1, 2]).groupByKey();
// @ts-expect-error: not pairs
words.map((word) => word.split(",")).join(names);
// @ts-expect-error: the keys differ
words.keyBy((word) => word.length).join(names);
// @ts-expect-error: not numbers
words.sum();
// @ts-expect-error: a combining function cannot be async
ones.reduceByKey(async (a, b) => a + b);
// @ts-expect-error: a function gets no index
words.map((word, index: number) => word + index);

// Outer joins type their missing side.
expectTypeOf(recordOf(counts.join(names))).toEqualTypeOf<[string, [number, string]]>();
expectTypeOf(recordOf(counts.leftOuterJoin(names))).toEqualTypeOf<[string, [number, string | undefined]]>();
expectTypeOf(recordOf(counts.rightOuterJoin(names))).toEqualTypeOf<[string, [number | undefined, string]]>();
expectTypeOf(recordOf(counts.fullOuterJoin(names))).toEqualTypeOf<[string, [number | undefined, string | undefined]]>();
expectTypeOf(recordOf(counts.groupWith(names, counts))).toEqualTypeOf<[string, [number[], string[], number[]]]>();

// Actions.
expectTypeOf(counts.collectAsMap()).toEqualTypeOf<Promise<Map<string, number>>>();
expectTypeOf(counts.lookup("a")).toEqualTypeOf<Promise<number[]>>();
expectTypeOf(counts.values().sum()).toEqualTypeOf<Promise<number>>();
expectTypeOf(counts.values().fold(0, (a, b) => a + b)).toEqualTypeOf<Promise<number>>();
expectTypeOf(counts.takeOrdered(1, ([, count]) => -count)).toEqualTypeOf<Promise<[string, number][]>>();

// Sources.
expectTypeOf(recordOf(sc.textFile("a"))).toEqualTypeOf<string>();
expectTypeOf(recordOf(sc.textFile("a", { withPath: true }))).toEqualTypeOf<[path: string, record: string]>();
expectTypeOf(recordOf(sc.csvFile("a"))).toEqualTypeOf<Record<string, string>>();
expectTypeOf(recordOf(sc.csvFile("a", { header: false }))).toEqualTypeOf<string[]>();
expectTypeOf(recordOf(sc.csvFile("a", { nullValues: ["NA"] }))).toEqualTypeOf<Record<string, string | null>>();
expectTypeOf(recordOf(sc.csvFile("a", { header: false, escape: "\\" }))).toEqualTypeOf<(string | null)[]>();
expectTypeOf(recordOf(sc.csvFile("a", { schema: { a: "string" }, nullValues: [""] })).a).toEqualTypeOf<string | null>();
const [path, row] = recordOf(sc.csvFile("a", { schema: { age: "number", name: "string" }, withPath: true }));
expectTypeOf(path).toEqualTypeOf<string>();
expectTypeOf(row.age).toEqualTypeOf<number | null>();
expectTypeOf(row.name).toEqualTypeOf<string>();
expectTypeOf(row.other).toEqualTypeOf<string>();
// @ts-expect-error: not a column type
sc.csvFile("a", { schema: { age: "int" } });
expectTypeOf(recordOf(sc.jsonFile("a"))).toEqualTypeOf<Record<string, unknown>>();
expectTypeOf(recordOf(sc.parquetFile<{ id: bigint }>("a", { withPath: true }))).toEqualTypeOf<
  [string, { id: bigint }]
>();
expectTypeOf(recordOf(sc.objectFile("a"))).toEqualTypeOf<unknown>();
const numbered = sc.source({
  partitions: 3,
  async *read(partition) {
    yield partition;
  },
});
expectTypeOf(recordOf(numbered)).toEqualTypeOf<number>();
const described = sc.source({ partitions: ["a"], read: (name) => [[name, 1]] });
expectTypeOf(recordOf(described)).toEqualTypeOf<[string, number]>();

// Shared variables.
const total = sc.accumulator(0);
total.add(5);
expectTypeOf(total.value).toEqualTypeOf<number>();
// @ts-expect-error: not a number
total.add("5");
// @ts-expect-error: read-only
total.value = 1;
expectTypeOf(sc.accumulator<string[]>([], (a, b) => a.concat(b)).value).toEqualTypeOf<string[]>();
expectTypeOf(sc.broadcast(new Map([[1, "a"]])).value).toEqualTypeOf<Map<number, string>>();
expectTypeOf(
  sc.perWorker(
    async () => 1,
    (value) => value.toFixed(),
  ).value,
).toEqualTypeOf<Promise<number>>();

// Options name only a record's fields.
type Order = { id: bigint; day: Date; cents: number };
declare const orders: Rdd<Order>;
declare const chosen: string[];
expectTypeOf(recordOf(sc.parquetFile("a"))).toEqualTypeOf<Record<string, unknown>>();
expectTypeOf(recordOf(sc.parquetFile("a", { columns: ["id"] }))).toEqualTypeOf<{ id: unknown }>();
expectTypeOf(recordOf(sc.parquetFile("a", { columns: chosen }))).toEqualTypeOf<Record<string, unknown>>();
expectTypeOf(recordOf(sc.parquetFile<Order, "id">("a", { columns: ["id"] }))).toEqualTypeOf<{ id: bigint }>();
// @ts-expect-error: not a field
sc.parquetFile<Order>("a", { columns: ["idd"] });
orders.saveAsParquetFile("a", { partitionBy: ["day", "id"], types: { day: "day" }, compression: "snappy" });
orders.saveAsCsvFile("a", { partitionBy: chosen });
orders.saveAsCsvFile("a", {} as CsvSaveOptions);
sc.jsonFile("a").saveAsJsonFile("a", { partitionBy: ["day"], types: { day: "day" } });
sc.csvFile("a", { schema: { n: "number" } }).saveAsJsonFile("a", { partitionBy: ["day"] });
sc.objectFile("a").saveAsJsonFile("a", { partitionBy: ["day"] });
export const saveAll = <Row>(rows: Rdd<Row>) => rows.saveAsJsonFile("a", { overwrite: true });
export const saveDays = <Row extends Order>(rows: Rdd<Row>) => rows.saveAsJsonFile("a", { partitionBy: ["day"] });
// @ts-expect-error: not a field
orders.saveAsParquetFile("a", { partitionBy: ["dya"] });
// @ts-expect-error: not a field
orders.saveAsJsonFile("a", { types: { dya: "day" } });

// Numbers and bigints are the same keys.
const byId = orders.keyBy(({ id }) => id);
const byLength = words.keyBy((word) => word.length);
expectTypeOf(recordOf(byId.join(byLength))).toEqualTypeOf<[bigint | number, [Order, string]]>();
expectTypeOf(recordOf(byLength.subtractByKey(byId))).toEqualTypeOf<[number, string]>();

// Analysis and calls.
expectTypeOf(recordOf(counts.quantilesByKey([0.5, 0.9]))).toEqualTypeOf<[string, [number, number]]>();
const tried = words.tryMap(async (word) => [word, 1], { retryIf: (error) => error.status === 429 });
expectTypeOf(recordOf(tried.ok)).toEqualTypeOf<[string, number]>();
expectTypeOf(recordOf(tried.failed).record).toEqualTypeOf<string>();
