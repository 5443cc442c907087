import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Context, PreciseDate } from "hibana";
import { expect, test } from "vitest";
import { lastJob, newFolder, shareContext } from "../support/contexts.ts";

let sc: Context;
let unoptimized: Context;
shareContext((context) => (sc = context));
shareContext((context) => (unoptimized = context), { optimize: false });

const NOTE = "x".repeat(200);

/** Three days of 100 orders each, in `day=` folders. */
function orders(damagedDay?: number) {
  const folder = newFolder();
  for (const day of [1, 2, 3]) {
    const rows = Array.from({ length: 100 }, (_, n) => ({ id: day * 100 + n, user: n % 7, note: `${n}${NOTE}` }));
    mkdirSync(join(folder, `day=d${day}`));
    const text = day === damagedDay ? "not JSON\n" : rows.map((row) => `${JSON.stringify(row)}\n`).join("");
    writeFileSync(join(folder, `day=d${day}`, "a.jsonl"), text);
  }
  return folder;
}

const readsOfLastJob = () =>
  lastJob(sc).stages.flatMap(({ operators }) => operators.flatMap(({ reads }) => reads ?? []));

test("each action reads its own fields of one source, and says which", async () => {
  const rows = sc.jsonFile(orders());
  const ids = rows.filter((row) => row.user === 0).map((row) => row.id);
  expect(await ids.explain()).toContain("reads fields id, user");
  expect([await ids.count(), readsOfLastJob()]).toEqual([45, ["fields id, user"]]);
  expect([await rows.count(), readsOfLastJob()]).toEqual([300, ["no fields"]]);
  expect(await rows.map((row) => Object.keys(row).length).first()).toBe(4);
  expect(readsOfLastJob()).toEqual([expect.stringMatching(/^whole records, which .*reading-less.test.ts:\d+ needs$/)]);
});

test("a cached RDD is read whole, whatever the first action needs", async () => {
  const rows = sc.jsonFile(orders()).cache();
  expect(await rows.map((row) => row.id).max()).toBe(399);
  expect(await rows.first()).toEqual({ id: 100, user: 0, note: `0${NOTE}`, day: "d1" });
  expect(lastJob(sc).bytesRead).toBe(0);
});

test("a shuffle carries only what is needed, and is used again only where that is enough", async () => {
  const sorted = sc.jsonFile(orders()).sortBy((row) => -row.id);
  expect(await sorted.map((row) => row.user).take(2)).toEqual([1, 0]);
  const partialBytes = lastJob(sc).shuffleBytesWritten;
  expect([await sorted.map((row) => row.id).first(), lastJob(sc).shufflesRun]).toEqual([399, 1]);
  expect([await sorted.map((row) => row.user + row.id).first(), lastJob(sc).shufflesRun]).toEqual([400, 0]);
  expect(await sorted.first()).toEqual({ id: 399, user: 1, note: `99${NOTE}`, day: "d3" });
  expect(lastJob(sc).shuffleBytesWritten).toBeGreaterThan(partialBytes);
  expect([await sorted.count(), lastJob(sc).shufflesRun]).toEqual([300, 0]);
});

test("needs pass through the values of a join", async () => {
  const users = sc.range(0, 7).map((id) => [id, { name: `user ${id}` }]);
  const joined = sc
    .jsonFile(orders())
    .keyBy((row) => row.user)
    .join(users);
  const labels = await joined.map(([, [order, user]]) => `${order.id} ${user.name}`).collect();
  expect([labels.length, labels.sort()[0]]).toEqual([300, "100 user 0"]);
  expect(readsOfLastJob()).toEqual(["fields id, user"]);
});

test("a shuffle behind a function with effects is whole, so no later action repeats them", async () => {
  const sorted = sc
    .jsonFile(orders())
    .keyBy((row) => row.id + Math.random() / 2)
    .partitionBy(2);
  await sorted.map(([, row]) => row.user).collect();
  expect([(await sorted.collect()).length, lastJob(sc).shufflesRun]).toEqual([300, 0]);
});

test("folders that a filter rules out are not read, and cost no task", async () => {
  const second = sc.jsonFile(orders(1), { splitBytes: 30_000 }).filter((row) => row.day === "d2");
  expect([await second.count(), lastJob(sc).tasksRun]).toEqual([100, 1]);
  expect(
    await second
      .map((row) => [row.user, 1])
      .reduceByKey((a, b) => a + b)
      .lookup(0),
  ).toEqual([15]);
});

test("what can tell partitions apart sees the same ones, even after an action that could not", async () => {
  const folder = orders();
  const seenIn = async (context: Context) => {
    const late = context.jsonFile(folder, { splitBytes: 10_000 }).filter((row) => row.day > "d1");
    const ids = late.map((row) => row.id);
    const added = context.accumulator(0);
    const counting = late.map(() => added.add(1));
    await Promise.all([ids.collect(), counting.count()]);
    await counting.glom().count();
    const seen = [ids.glom(), ids.sample(false, 0.3, 1), ids.zipWithUniqueId(), ids.repartition(3)];
    const folded = await ids.fold(1, (a, b) => a + b);
    return [
      await ids.getNumPartitions(),
      folded,
      added.value,
      ...(await Promise.all(seen.map((rdd) => rdd.collect()))),
    ];
  };
  expect(await seenIn(sc)).toEqual(await seenIn(unoptimized));
});

test("actions that run at once on one join, while it is being cached, each get their own fields", async () => {
  const folder = orders();
  const answersOf = async (context: Context, partitions?: number) => {
    const rows = context.jsonFile(folder).filter((row) => row.day !== "d2");
    const joined = rows
      .keyBy((row) => row.id)
      .join(
        context.jsonFile(folder).keyBy((row) => row.id),
        partitions,
      );
    const users = () => joined.map(([, [left]]) => left.user).sum();
    const notes = () => joined.map(([, [, right]]) => right.note.length).sum();
    const early = [users(), notes(), joined.count()];
    await early[2];
    const during = users();
    joined.cache();
    const whole = () => joined.sortByKey().collect();
    const answers = await Promise.all([...early, during, notes(), whole()]);
    await joined.unpersist();
    return [...answers, await users(), await whole()];
  };
  for (const partitions of [undefined, 3]) {
    expect(await answersOf(sc, partitions)).toEqual(await answersOf(unoptimized, partitions));
  }
});

test("row groups are skipped by the digits below a millisecond just as the filter goes by them", async () => {
  const folder = join(newFolder(), "times");
  const times = [100n, 200n, 300n, 400n].map((us) =>
    PreciseDate.fromEpochNanoseconds(1_767_225_600_000_000_000n + us * 1000n),
  );
  await sc
    .parallelize(times, 4)
    .map((at) => ({ at }))
    .saveAsParquetFile(folder, { schema: { at: "timestamp(us)" } });
  const [third, whole] = [times[2], new Date("2026-01-01")];
  const ms = whole.getTime();
  const filters = [
    (row) => row.at >= third,
    (row) => row.at < third,
    (row) => row.at > whole,
    (row) => row.at <= whole,
    (row) => row.at.getTime() === ms,
    (row) => +row.at > ms,
  ];
  for (const context of [unoptimized, sc]) {
    const counts = [];
    for (const filter of filters) counts.push(await context.parquetFile(folder).filter(filter).count());
    expect(counts).toEqual([2, 2, 4, 0, 4, 4]);
  }
  await sc.parquetFile(folder).filter(filters[2]).filter(filters[3]).count();
  expect(lastJob(sc).rowGroupsSkipped).toBe(4);
});
