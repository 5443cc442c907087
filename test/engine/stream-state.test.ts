import { existsSync, mkdirSync, readdirSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import type { Context, Rdd, WindowOptions } from "hibana";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { newContext, newFolder, onLambda, shareContext } from "../support/contexts.ts";

let sc: Context;
shareContext((context) => {
  sc = context;
});

type Body = Parameters<Context["stream"]>[1];
type Batch = Parameters<Body>[0];
type Triple = [string, number, number];

const add = (a, b) => a + b;
const sorted = <T>(records: T[]) => records.toSorted((a, b) => (JSON.stringify(a) < JSON.stringify(b) ? -1 : 1));
const plain = ({ key, start, end, value }) => [key, +start, +end, value];

/** A stream over files of JSON lines, which arrive in the order in which they are added. */
function newStream(context = sc) {
  const folder = newFolder();
  const [dir, input] = [join(folder, "stream"), join(folder, "in")];
  mkdirSync(input);
  let files = 0;
  return {
    dir,
    input,
    add(...records: unknown[]) {
      const path = join(input, `${String(++files).padStart(4, "0")}.json`);
      writeFileSync(path, records.map((record) => `${JSON.stringify(record)}\n`).join(""));
      utimesSync(path, files, files);
    },
    run: <T = never>(body: (batch: Batch, records: Rdd<T>) => unknown, options = {}) =>
      context.stream({ dir, input, ...options }, async (batch) => {
        await body(batch, context.jsonFile<T>(batch.files, { layout: "lines" }));
      }),
    state: async (name: string) => sorted(await context.streamState(dir, name).collect()),
    stateFiles: () => readdirSync(join(dir, "state")).map((name) => join(dir, "state", name)),
  };
}

/** Runs one pass of a windowed sum. */
async function windowPass(stream: ReturnType<typeof newStream>, windows: WindowOptions, options = {}) {
  const [closed, late]: unknown[][] = [[], []];
  const { lateRecords } = await stream.run<Triple>(async (batch, triples) => {
    const result = batch.reduceByWindow("sums", triples, add, windows);
    closed.push(...(await result.closed.collect()).map(plain));
    late.push(...(await result.late.collect()));
  }, options);
  expect(lateRecords).toBe(late.length);
  return { closed: sorted(closed), late: sorted(late) };
}

describe("every batch size gives the answer of the plain batch job", () => {
  const triple = fc.tuple(
    fc.constantFrom("a", "b", "c"),
    fc.integer({ min: -20, max: 90 }),
    fc.integer({ min: -3, max: 9 }),
  );
  const inputs = fc.array(fc.array(triple, { minLength: 1, maxLength: 8 }), { minLength: 3, maxLength: 4 });
  const WINDOWS = { tumbling: { size: 10 }, sliding: { size: 10, slide: 4 }, sessions: { gap: 7 } };
  const LATENESS = 15;

  function plainWindows(triples: Rdd<Triple>, { size = 0, slide = size, gap = 0 }) {
    if (!gap) {
      const starts = Array.from({ length: 60 }, (_, index) => (index - 10) * slide);
      return triples
        .flatMap(([key, time, value]) =>
          starts.filter((start) => start <= time && time < start + size).map((start) => [[key, start], value]),
        )
        .map((pair) => pair as [[string, number], number])
        .reduceByKey(add)
        .map(([[key, start], value]) => [key, start, start + size, value]);
    }
    return triples
      .keyBy(([key]) => key)
      .groupByKey()
      .flatMap(([key, group]) => {
        const sessions: [string, number, number, number][] = [];
        for (const [, time, value] of group.toSorted((a, b) => a[1] - b[1])) {
          const last = sessions.at(-1);
          if (last && time < last[2]) last.splice(2, 2, time + gap, last[3] + value);
          else sessions.push([key, time, time + gap, value]);
        }
        return sessions;
      });
  }

  async function plainAnswer(triples: Rdd<Triple>) {
    const pairs = triples.map(([key, , value]): [string, number] => [key, value]);
    const watermark = Math.max(...(await triples.map(([, time]) => time).collect())) - LATENESS;
    const firsts = triples.keyBy(([key, , value]) => ({ key, value })).reduceByKey((first) => first);
    const answer: Record<string, unknown> = {
      sums: sorted(await pairs.reduceByKey(add).collect()),
      lists: sorted(await pairs.groupByKey().collect()),
      firsts: sorted(await firsts.values().collect()),
    };
    for (const [name, windows] of Object.entries(WINDOWS)) {
      const all = sorted(await plainWindows(triples, windows).collect());
      const hasClosed = ([, , end]: unknown[]) => Number(end) <= watermark;
      answer[name] = { closed: all.filter(hasClosed), open: all.filter((window) => !hasClosed(window)) };
    }
    return answer;
  }

  async function streamedAnswer(stream: ReturnType<typeof newStream>, maxFiles: number) {
    const given: Record<string, unknown[]> = { firsts: [], tumbling: [], sliding: [], sessions: [] };
    const body = async (batch: Batch, triples: Rdd<Triple>) => {
      const pairs = triples.map(([key, , value]): [string, number] => [key, value]);
      batch.reduceByKey("sums", pairs, add);
      batch.updateStateByKey("lists", pairs, (values, previous: number[] = []) => [...previous, ...values]);
      given.firsts.push(
        ...(await batch.dropDuplicates("seen", triples, ([key, , value]) => ({ key, value })).collect()),
      );
      for (const [name, windows] of Object.entries(WINDOWS)) {
        const { closed } = batch.reduceByWindow(name, triples, add, { ...windows, lateness: LATENESS });
        given[name].push(...(await closed.collect()).map(plain));
      }
    };
    expect(await stream.run(body, { maxFiles })).toMatchObject({ lateRecords: 0 });
    const answer: Record<string, unknown> = {
      sums: await stream.state("sums"),
      lists: await stream.state("lists"),
      firsts: sorted(given.firsts),
    };
    for (const name of Object.keys(WINDOWS)) {
      const open = (await stream.state(name)).map(([key, window]) => plain({ key, ...(window as object) } as never));
      answer[name] = { closed: sorted(given[name]), open: sorted(open) };
    }
    return answer;
  }

  test("for totals, lists, duplicates and each kind of window", async () => {
    const property = fc.asyncProperty(inputs, async (files) => {
      const stream = newStream();
      for (const records of files) stream.add(...records);
      const expected = await plainAnswer(sc.jsonFile<Triple>(stream.input, { layout: "lines" }));
      for (let maxFiles = onLambda ? 2 : 1; maxFiles <= (onLambda ? 2 : files.length); maxFiles++) {
        rmSync(stream.dir, { recursive: true, force: true });
        expect(await streamedAnswer(stream, maxFiles)).toEqual(expected);
      }
    });
    await fc.assert(property, { seed: 15, numRuns: onLambda ? 1 : 3, endOnFailure: true });
  });
});

describe("keyed state", () => {
  test("is updated once, and agrees with every action, even if its function is random and a task fails", async () => {
    const stream = newStream();
    const marker = join(newFolder(), "failed");
    const seen: unknown[][] = [];
    const body = async (batch: Batch, keys: Rdd<number>) => {
      const pairs = keys.map((key): [number, number] => [key, Math.random()]);
      const totals = batch.updateStateByKey("draws", pairs, (values, previous: number[] = [], key) => {
        previous.push(values[0] + Math.random());
        // The first attempt fails after it has changed the state in its worker's memory.
        if (key === 2 && values.length === 2 && !existsSync(marker)) {
          writeFileSync(marker, "");
          throw new Error("try again");
        }
        return previous;
      });
      const [first, second] = await Promise.all([totals.collect(), totals.collect()]);
      seen.push(sorted(first), sorted(second), sorted(await totals.collect()));
    };
    stream.add(1, 2);
    stream.add(1, 2, 2);
    await stream.run(body, { maxFiles: 1 });
    const state = await stream.state("draws");
    expect(state.map(([, draws]) => (draws as number[]).length)).toEqual([2, 2]);
    expect(existsSync(marker)).toBe(true);
    expect(seen.slice(3)).toEqual([state, state, state]);
  });

  test("compares keys by value, and keeps any record, also for another context", async () => {
    class Tally {
      #days = new Set<bigint>();
      constructor(day: bigint) {
        this.#days.add(day);
      }
      merge(other: Tally) {
        for (const day of other.#days) this.#days.add(day);
        return this;
      }
      get days() {
        return [...this.#days];
      }
    }
    const body = (batch: Batch, days: Rdd<number>) => {
      const keyOf = (day: number) => (day % 2 ? { at: new Date(5), id: 1n } : { id: 1, at: new Date(5) });
      const pairs = days.map((day): [object, Tally] => [keyOf(day), new Tally(BigInt(day))]);
      batch.reduceByKey("days", pairs, (a, b) => a.merge(b));
    };
    const stream = newStream();
    stream.add(1);
    stream.add(2);
    await stream.run(body, { maxFiles: 1 });
    stream.add(3);
    const other = await newContext();
    const { dir, input } = stream;
    await other.stream({ dir, input }, (batch) => body(batch, other.jsonFile(batch.files, { layout: "lines" })));
    const reader = await newContext();
    const state = await reader.streamState<object, Tally>(dir, "days", { classes: [Tally] }).collect();
    expect(state.map(([key, tally]) => [key, tally.days])).toEqual([[{ at: new Date(5), id: 1n }, [1n, 2n, 3n]]]);
  });

  test("forgets the keys that no batch has touched for keepFor, for good", async () => {
    onTestFinished(() => void vi.restoreAllMocks());
    const stream = newStream();
    const realNow = Date.now;
    async function passAt(seconds: number, keys: string[], options: object = { keepFor: "100s" }) {
      vi.spyOn(Date, "now").mockImplementation(() => realNow() + seconds * 1000);
      stream.add(...keys);
      let fresh: string[] = [];
      await stream.run<string>(async (batch, records) => {
        batch.reduceByKey(
          "counts",
          records.map((key): [string, number] => [key, 1]),
          add,
          options,
        );
        fresh = await batch.dropDuplicates("seen", records, (key) => key, options).collect();
      });
      return [fresh.join(""), (await stream.state("counts")).flat().join("")];
    }
    expect(await passAt(0, ["a", "b", "c"])).toEqual(["abc", "a1b1c1"]);
    expect(await passAt(60, ["a"])).toEqual(["", "a2b1c1"]);
    expect(await passAt(130, ["a", "b"])).toEqual(["b", "a3b1"]);
    expect(await passAt(130, ["c"], {})).toEqual(["c", "a3b1c1"]);
  });

  test("keeps a name that is left out, and refuses one that is used for something else", async () => {
    const stream = newStream();
    const pairsOf = (triples: Rdd<Triple>) => triples.map(([key, , value]): [string, number] => [key, value]);
    stream.add(["a", 1, 1]);
    await stream.run<Triple>((batch, triples) => {
      batch.reduceByKey("old", pairsOf(triples), add);
      batch.reduceByWindow("hourly", triples, add, { size: "1h", lateness: 0 });
    });
    stream.add(["a", 2, 2]);
    await expect(stream.run((batch, triples) => batch.dropDuplicates("old", triples, String))).rejects.toThrow(
      /"old".* made by reduceByKey.* used by dropDuplicates.* another name/,
    );
    await expect(windowsNamed("hourly", { size: "30m", lateness: 0 })).rejects.toThrow(/size "1h".*size "30m"/);
    await expect(windowsNamed("new", { size: "1h", gap: "1m", lateness: 0 })).rejects.toThrow(/either size/);
    await expect(windowsNamed("new", { size: "1h", slide: "2h", lateness: 0 })).rejects.toThrow(/slide/);
    await expect(windowsNamed("new", { size: "1h" })).rejects.toThrow(/lateness/);
    const twice = stream.run<Triple>((batch, triples) =>
      [1, 2].map(() => batch.reduceByKey("new", pairsOf(triples), add)),
    );
    await expect(twice).rejects.toThrow(/"new" is used twice/);

    await stream.run<Triple>((batch, triples) => batch.reduceByKey("new", pairsOf(triples), add));
    expect([await stream.state("old"), await stream.state("new")]).toEqual([[["a", 1]], [["a", 2]]]);
    await expect(stream.state("typo")).rejects.toThrow(/no state named "typo".*"old", "hourly", "new"/);

    function windowsNamed(name: string, options: object) {
      return stream.run<Triple>((batch, triples) => batch.reduceByWindow(name, triples, add, options as WindowOptions));
    }
  });

  test("outgrows a worker, and writes little for a small change", async () => {
    const KEYS = onLambda ? 40_000 : 150_000;
    const context = onLambda ? sc : await newContext({ workerMemoryMb: 256 });
    const padding = onLambda ? 10 : 1000;
    const stream = newStream(context);
    const body = (batch: Batch, ranges: Rdd<[number, number]>) => {
      const pairs = ranges.flatMap(function* ([first, end]): Generator<[number, string]> {
        for (let key = first; key < end; key++) yield [key, `${key}`.padEnd(padding, "x")];
      });
      batch.reduceByKey("texts", pairs, (a) => `${a}!`);
    };
    const partitions = () =>
      context
        .streamState(stream.dir, "texts")
        .partitions()
        .then(({ length }) => length);
    const bytesOf = (paths: string[]) => paths.reduce((sum, path) => sum + statSync(path).size, 0);
    stream.add([0, 100]);
    await stream.run(body);
    expect(await partitions()).toBe(1);
    stream.add([0, KEYS / 2]);
    stream.add([KEYS / 2, KEYS]);
    await stream.run(body, { maxFiles: 1 });
    if (!onLambda) expect(await partitions()).toBeGreaterThan(8);

    const large = stream.stateFiles();
    const [largeBytes, batches] = [bytesOf(large), 3];
    for (let batch = 0; batch < batches; batch++) stream.add([0, 10]);
    await stream.run(body, { maxFiles: 1 });
    const added = stream.stateFiles().filter((path) => !large.includes(path));
    expect(bytesOf(added)).toBeLessThan(largeBytes / 100);
    const extras = context.streamState<number, string>(stream.dir, "texts").map(([, text]) => text.length - padding);
    expect([...(await extras.countByValue())].sort()).toEqual(
      [
        [0, KEYS - 100],
        [1, 90],
        [1 + batches, 10],
      ].sort(),
    );
  });

  test("keeps a few files, and refuses to go on once one is lost", async () => {
    const stream = newStream();
    const count = (batch: Batch, keys: Rdd<string>) =>
      batch.reduceByKey(
        "counts",
        keys.map((key) => [key, 1] as const),
        add,
      );
    for (let batch = 0; batch < 6; batch++) stream.add("a");
    await stream.run(count, { maxFiles: 1 });
    expect(stream.stateFiles().length).toBeLessThanOrEqual(4);
    for (const path of stream.stateFiles()) rmSync(path);
    stream.add("b");
    await expect(stream.run(count)).rejects.toMatchObject({ code: "CORRUPT" });
    await expect(stream.state("counts")).rejects.toMatchObject({ code: "CORRUPT" });
  });
});

describe("windows", () => {
  test("a triple goes to those of its sliding windows that are open, and is late only if none is", async () => {
    const [stream, windows] = [newStream(), { size: 10, slide: 5, lateness: 0 }];
    stream.add(["a", 7, 1], ["a", 12, 2]);
    expect(await windowPass(stream, windows)).toEqual({ closed: [["a", 0, 10, 1]], late: [] });
    stream.add(["a", 4, 4], ["a", 6, 8], ["b", 15, 16]);
    expect(await windowPass(stream, windows)).toEqual({ closed: [["a", 5, 15, 11]], late: [["a", 4, 4]] });
  });

  test("a flush closes every window, and none is given again", async () => {
    const [stream, windows] = [newStream(), { size: 10, lateness: 100 }];
    stream.add(["a", 1, 1], ["a", 12, 2]);
    expect((await windowPass(stream, windows, { flush: true })).closed).toHaveLength(2);
    stream.add(["a", 19, 4], ["a", 20, 8]);
    expect(await windowPass(stream, windows, { flush: true })).toEqual({
      closed: [["a", 20, 30, 8]],
      late: [["a", 19, 4]],
    });
  });

  test.each([[[17, 9]], [[9, 17]]])(
    "an old triple joins a session that was open before its pass, in the order %j",
    async (times) => {
      const [stream, windows] = [newStream(), { gap: 10, lateness: 0 }];
      stream.add(["a", 20, 1], ["a", 29, 1], ["a", 38, 1]);
      await windowPass(stream, windows);
      for (const time of times) stream.add(["a", time, 4]);
      expect(await windowPass(stream, windows, { maxFiles: 1, flush: true })).toEqual({
        closed: [["a", 17, 48, 7]],
        late: [["a", 9, 4]],
      });
    },
  );

  test("windows that share a triple's value each get their own", async () => {
    const stream = newStream();
    stream.add(["a", 7, 1], ["a", 12, 2], ["a", 2, 3]);
    const body = async (batch: Batch, triples: Rdd<Triple>) => {
      const lists = triples.map(([key, time, value]): [string, Date, number[]] => [key, new Date(time), [value]]);
      const join = (a: number[], b: number[]) => (a.push(...b) ? a : a);
      const { closed } = batch.reduceByWindow("lists", lists, join, { size: 10, slide: 5, lateness: 0 });
      expect(sorted(await closed.map(({ value }) => value.join("")).collect())).toEqual(["12", "13", "2", "3"]);
    };
    expect(await stream.run(body, { flush: true })).toMatchObject({ batches: 1 });
  });

  test.each([
    [["a", "2026-01-01", 1], /must be a valid Date.*new Date\(text\)/],
    [["a", 1.7e18, 1], /milliseconds since 1970/],
    [["a", 1], /\[key, time, value\] triples/],
  ])("%j is refused", async (record, message) => {
    const stream = newStream();
    stream.add(record);
    await expect(windowPass(stream, { size: 10, lateness: 0 })).rejects.toThrow(message);
  });
});
