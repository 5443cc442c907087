import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import type { Context } from "hibana";
import { expect, test } from "vitest";
import { newFolder, onLambda, shareContext } from "../support/contexts.ts";

// Random programs over random files must give what they give with `optimize: false`.

let sc: Context;
let unoptimized: Context;
shareContext((context) => (sc = context));
shareContext((context) => (unoptimized = context), { optimize: false });

const SEED = Number(process.env.HIBANA_TEST_SEED ?? 1);
const PROGRAMS_PER_FORMAT = Number(process.env.HIBANA_TEST_RUNS ?? (onLambda ? 4 : 40));
const TEXTS = ["", "a", "b", "é", "\uffff", "😀"];

const orNull = (arbitrary) => fc.option(arbitrary, { nil: null, freq: 5 });
const small = fc.integer({ min: -3, max: 9 });
const row = fc.record(
  {
    n: orNull(small),
    x: orNull(
      fc.oneof(
        small.map((n) => n / 2),
        fc.constant(Number.NaN),
      ),
    ),
    s: fc.constantFrom(...TEXTS),
    at: small.map((days) => new Date(Date.UTC(2026, 0, days))),
    inner: fc.record({ a: small, b: fc.constantFrom(...TEXTS) }, { noNullPrototype: true }),
  },
  { noNullPrototype: true },
);

/** Each writes the rows to `day=` folders, and gives the function that reads them. */
const FORMATS = {
  async json(rows, folder) {
    for (const day of new Set(rows.map((each) => each.day))) {
      const lines = rows.filter((each) => each.day === day).map(({ day: _, ...rest }) => `${JSON.stringify(rest)}\n`);
      mkdirSync(join(folder, `day=${day}`));
      writeFileSync(join(folder, `day=${day}`, "a.jsonl"), lines.join(""));
    }
    return (context) => context.jsonFile(folder, { splitBytes: 700 });
  },
  async csv(rows, folder) {
    const flat = rows.map(({ inner: _, x, ...rest }) => ({ ...rest, x: Number.isNaN(x) ? null : x }));
    await sc.parallelize(flat, 1).saveAsCsvFile(folder, { partitionBy: ["day"] });
    return (context) =>
      context.csvFile(folder, { splitBytes: 400, schema: { id: "integer", n: "integer", x: "number", at: "date" } });
  },
  async parquet(rows, folder) {
    // Sorted rows in several files give statistics that rule some files out.
    const sorted = rows.toSorted((a, b) => a.n - b.n);
    for (let start = 0; start < sorted.length; start += 20) {
      const part = sc.parallelize(sorted.slice(start, start + 20), 1);
      await part.saveAsParquetFile(folder, {
        partitionBy: ["day"],
        append: true,
        types: { n: "integer", x: "number" },
      });
    }
    return (context) => context.parquetFile(folder, { splitBytes: 3000 });
  },
};

const FILTERS = [
  (k) => (r) => r.n >= k,
  (k) => (r) => r.n < k && r.s !== "a",
  (k) => (r) => r.x !== k || r.n === null,
  (k) => (r) => !(r.x > k),
  (k) =>
    ({ n, day }) =>
      day === "d1" || n > k,
  (k) => (r) => r.day.endsWith(String(k % 3)),
  (k) => (r) => r.s > TEXTS[Math.abs(k) % TEXTS.length],
  (k) =>
    (
      (from) => (r) =>
        r.at >= from
    )(new Date(Date.UTC(2026, 0, k))),
  (k) => (r) => r.inner?.a <= k,
  () => (r) => r.day !== "d0",
  () => (r) => Object.keys(r).length > 2,
];

/** Each keeps rows as rows. `reorders` means that the engine's choice of partitions decides the order. */
const PASSES = [
  { apply: (rows) => rows.map((r) => ({ ...r, n: r.id % 4 })) },
  { apply: (rows) => rows.sortBy((r) => [r.s, r.id]) },
  {
    apply: (rows) =>
      rows
        .keyBy((r) => r.s)
        .partitionBy(2)
        .values(),
  },
  { apply: (rows) => rows.repartition(2) },
  { apply: (rows) => rows.sample(false, 0.7, 5) },
  {
    apply: (rows) =>
      rows.zipWithIndex().map(([r, index]) => ({ id: r.id, day: r.day, s: r.s, n: index, inner: r.inner })),
  },
  { apply: (rows) => rows.union(rows.filter((r) => r.n > 4)) },
  { apply: (rows) => rows.cache() },
  {
    reorders: true,
    apply: (rows) => {
      const joined = rows.keyBy((r) => r.id % 11).join(rows.filter((r) => r.n === 1).keyBy((r) => r.id % 11));
      return joined.map(([, [a, b]]) => ({ id: a.id, day: b.day, s: a.s, n: b.x, inner: a.inner }));
    },
  },
  {
    reorders: true,
    apply: (rows) =>
      rows
        .keyBy((r) => r.n)
        .subtractByKey(rows.map((r) => [r.x, r]))
        .values(),
  },
];

const ENDS = [
  (rows) => rows,
  (rows) => rows.map((r) => r.id),
  (rows) => rows.map(({ s, day }) => `${s} ${day}`),
  (rows) => rows.map((r) => [r.inner?.b, r.missing, r.at]),
  (rows) => rows.map((r) => JSON.stringify(r.inner)),
  (rows) => rows.map((r) => [r.s, 1]).reduceByKey((a, b) => a + b, 2),
  (rows) => rows.map((r) => r.n).glom(),
];

const program = fc.record({
  filters: fc.array(fc.tuple(fc.nat(FILTERS.length - 1), small), { maxLength: 2 }),
  passes: fc.array(fc.nat(PASSES.length - 1), { maxLength: 2 }),
  ends: fc.array(fc.nat(ENDS.length - 1), { minLength: 1, maxLength: 2 }),
});

/** The actions share one RDD, so a later one meets what an earlier one stored. */
async function answersOf({ filters, passes, ends }, source) {
  let rows = filters.reduce((rdd, [index, k]) => rdd.filter(FILTERS[index](k)), source);
  rows = passes.reduce((rdd, index) => PASSES[index].apply(rdd), rows);
  const isOrdered = !passes.some((index) => PASSES[index].reorders);
  const answers = [];
  for (const end of ends) {
    const records = await ENDS[end](rows).collect();
    answers.push(
      isOrdered
        ? records
        : records
            .flat()
            .map((record) => JSON.stringify(record))
            .sort(),
    );
  }
  return [...answers, await rows.count()];
}

test.each(Object.keys(FORMATS))("reading less of %s changes no answer", async (format) => {
  const rows = fc.sample(row, { seed: SEED, numRuns: 60 }).map((each, id) => ({ id, ...each, day: `d${id % 3}` }));
  const read = await FORMATS[format](rows, newFolder());
  const jobsBefore = sc.jobs.length;
  const property = fc.asyncProperty(program, async (steps) => {
    expect(await answersOf(steps, read(sc))).toEqual(await answersOf(steps, read(unoptimized)));
  });
  await fc.assert(property, { seed: SEED, numRuns: PROGRAMS_PER_FORMAT, endOnFailure: true });
  const reads = sc.jobs.slice(jobsBefore).flatMap(({ stages }) => stages.flatMap(({ operators }) => operators));
  expect(reads.some((operator) => operator.reads?.includes("field"))).toBe(true);
});
