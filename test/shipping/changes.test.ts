import { randomFillSync } from "node:crypto";
import { S3Client } from "@aws-sdk/client-s3";
import type { Context } from "hibana";
import _ from "lodash";
import { describe, expect, test } from "vitest";
import { shareContext } from "../support/contexts.ts";

let sc: Context;
shareContext((context) => (sc = context));

const numbers = () => sc.parallelize([1, 2, 3, 4, 5, 6], 2);

async function refusalOf(fn) {
  const error = await (async () => numbers().map(fn).collect())().catch((thrown) => thrown);
  expect(error).toMatchObject({ code: "CANNOT_SHIP" });
  return error.message;
}

describe("a change that only running the code shows fails the task", () => {
  test("made by a library", async () => {
    const state = { deep: { hunter2: {} } };
    const note = (x) => _.merge(state, { deep: { hunter2: { x } } });
    const message = await refusalOf((x) => note(x));
    expect(message).toMatch(/`note → state`, which it changes.*accumulator/);
    expect(message).not.toContain("hunter2");
  });

  test("through a variable that is assigned twice", async () => {
    const [evens, odds] = [[], []];
    const sort = (x) => {
      let list = evens;
      if (x % 2) list = odds;
      return list.push(x);
    };
    expect(await refusalOf(sort)).toMatch(/`(evens|odds)`/);
  });

  test("by a method that is passed on", async () => {
    const seen = new Set();
    expect(await refusalOf((x) => [x].forEach(seen.add, seen))).toContain("`seen`");
  });

  test("to bytes", async () => {
    const bytes = new Uint8Array(16);
    expect(await refusalOf(() => randomFillSync(bytes)[0])).toContain("`bytes`");
  });

  test("to a #field", async () => {
    class Ticket {
      #last = 0;
      get next() {
        return ++this.#last;
      }
    }
    const tickets = new Ticket();
    expect(await refusalOf(() => tickets.next)).toContain("`tickets`");
  });

  test("deep in a large table", async () => {
    const rows = Array.from({ length: 20_000 }, (_, id) => ({ id }));
    expect(await refusalOf((x) => _.set(rows, "19999.id", x).length)).toContain("`rows`");
  });

  test("in the last of 100,000 objects, by a later task", async () => {
    const counters = Array.from({ length: 100_000 }, () => ({ n: 0 }));
    const bump = (x) => x === 6 && _.update(counters[99_999], "n", (n) => n + 1);
    expect(await refusalOf(bump)).toContain("`counters`");
  });

  test("to a date, a map and a buffer that a library is handed", async () => {
    const [date, map, buffer] = [new Date(0), new Map(), Buffer.alloc(4)];
    expect(await refusalOf((x) => _.invoke(date, "setTime", x))).toContain("`date`");
    expect(await refusalOf((x) => _.invoke(map, "set", x, x).size)).toContain("`map`");
    expect(await refusalOf((x) => _.fill(buffer, x)[0])).toContain("`buffer`");
  });

  test("to a broadcast, by a library that ignores a failed write", async () => {
    const table = sc.broadcast([{ n: 0 }]);
    const bump = (row) => _.update(row, "n", (n) => n + 1).n;
    expect(await refusalOf(() => bump(table.value[0]))).toMatch(/`table`.*read-only/);
    expect(
      await numbers()
        .map(() => _.get(table.value, "0.n"))
        .sum(),
    ).toBe(0);
  });

  test("to the position of a pattern in a broadcast", async () => {
    const rules = sc.broadcast({ digit: /\d/g });
    expect(await refusalOf((x) => rules.value.digit.test(String(x)))).toMatch(/`rules`.*g or y flag/);
  });

  test("by a later function, to a captured object that became a record", async () => {
    const one = { count: 1 };
    const pairs = numbers().map((x) => [x % 2, one]);
    const changed = pairs.mapValues((value) => Object.assign(value, { count: value.count + 1 }));
    await expect(changed.collect()).rejects.toThrow(/`one`/);
    // A combiner is given a copy.
    const counts = pairs.reduceByKey((a, b) => Object.assign(a, { count: a.count + b.count }));
    expect(await counts.values().collect()).toEqual([{ count: 3 }, { count: 3 }]);
  });

  test("to a pattern's position", async () => {
    const digit = /\d/g;
    expect(await refusalOf((x) => digit.test(String(x)))).toMatch(/`digit`.*g or y flag/);
  });

  test("to a class's statics, which the next job finds as they were", async () => {
    class Registry {
      static all = {};
      id = 0;
      static note(x) {
        return _.set(Registry.all, `k${x}`, true);
      }
    }
    expect(await refusalOf((x) => Registry.note(x))).toContain("`Registry.all`");
    const sizes = numbers().map(() => Object.keys(Registry.all).length);
    expect(await sizes.sum()).toBe(0);
  });
});

describe("what may change", () => {
  test("a client, which serves all of a worker's tasks and so keeps its connections", async () => {
    const credentials = { accessKeyId: "test", secretAccessKey: "test" };
    const s3 = new S3Client({ region: "us-east-1", endpoint: "http://127.0.0.1:9", credentials });
    const met = sc.perWorker(() => new Set());
    const clients = sc.range(0, 200, 1, 200).map(() => met.value.add(s3).size);
    expect(await clients.max()).toBe(1);
  });

  test("a zero", async () => {
    const merged = await numbers().aggregate(
      {},
      (all, x) => _.set(all, `k${x % 2}`, true),
      (a, b) => _.merge(a, b),
    );
    expect(merged).toEqual({ k0: true, k1: true });
  });

  test("fields that instances fill lazily", async () => {
    class Square {
      #area;
      side;
      powers = new Map();
      constructor(side) {
        this.side = side;
      }
      get area() {
        this.#area ??= this.side ** 2;
        return this.#area;
      }
      power(n) {
        if (!this.powers.has(n)) this.powers.set(n, this.side ** n);
        return this.powers.get(n);
      }
    }
    const squares = Array.from({ length: 1000 }, (_, side) => new Square(side));
    const sums = numbers().map((x) => squares[x * 100].area + squares[x * 100].power(1));
    expect(await sums.sum()).toBe(912_100);
  });

  test("a memo inside other data", async () => {
    const tables = { factorials: new Map([[0, 1]]) };
    const factorial = (n) => {
      if (!tables.factorials.has(n)) tables.factorials.set(n, n * factorial(n - 1));
      return tables.factorials.get(n);
    };
    expect(await numbers().map(factorial).collect()).toEqual([1, 2, 6, 24, 120, 720]);
  });

  test("a pattern whose position the code sets", async () => {
    const digit = /\d/g;
    const hasDigit = (x) => {
      digit.lastIndex = 0;
      return digit.test(String(x));
    };
    expect(await numbers().filter(hasDigit).count()).toBe(6);
  });
});
