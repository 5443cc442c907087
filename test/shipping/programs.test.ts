import { existsSync } from "node:fs";
import { runInThisContext } from "node:vm";
import type { Context } from "hibana";
import { describe, expect, test } from "vitest";
import { shareContext } from "../support/contexts.ts";

let sc: Context;
shareContext((context) => (sc = context));

const numbers = () => sc.parallelize([1, 2, 3, 4], 2);

test("an option that a method does not have is refused", async () => {
  expect(() => sc.source({ partitions: 1, read: () => [1], maxTask: 1 })).toThrow(/no option "maxTask"/);
  await expect(numbers().foreachPartition(() => {}, { retries: 2 })).rejects.toThrow(/no option "retries"/);
  const withField = {
    partitions: 1,
    start: 7,
    read() {
      return [this.start];
    },
  };
  expect(await sc.source(withField).collect()).toEqual([7]);
});

describe("memos", () => {
  test("may be computed by a loop", async () => {
    const memo = new Map();
    const triangle = (n) => {
      if (memo.has(n)) return memo.get(n);
      let sum = 0;
      for (let i = 1; i <= n; i++) sum += i;
      memo.set(n, sum);
      return sum;
    };
    expect(await numbers().map(triangle).collect()).toEqual([1, 3, 6, 10]);
  });

  const counts = new Map();
  const table = {};
  test.each([
    (k) => {
      const before = counts.get(k);
      counts.set(k, (before ?? 0) + 1);
    },
    (k) => {
      let count = counts.get(k);
      count ??= 0;
      count++;
      counts.set(k, count);
    },
    (k) => {
      let before = table[k];
      if (!before) before = 0;
      table[k] = before + 1;
    },
  ])("are not counters that go through a local variable (%#)", (count) => {
    expect(() => numbers().map(count)).toThrow(/accumulator/);
  });
});

describe("a class with methods for the driver too", () => {
  class Job {
    context = sc;
    factor = 2;
    scale(x) {
      return x * this.factor;
    }
    size() {
      return sc.range(0, 1).count();
    }
    run() {
      return this.context
        .range(0, 4)
        .map((x) => this.scale(x))
        .sum();
    }
  }

  test("lends its other methods to workers", async () => {
    expect(await new Job().run()).toBe(12);
  });

  test("is refused if a worker calls one of those", async () => {
    const job = new Job();
    const sizes = numbers().map(() => job.size());
    await expect(sizes.collect()).rejects.toMatchObject({
      code: "CANNOT_SHIP",
      message: expect.stringMatching(/`sc`.*driver only/),
    });
  });
});

describe("instances with #fields come back to the driver", () => {
  async function centsOf(Money) {
    const collected = await numbers()
      .map((x) => new Money(x, "EUR"))
      .collect();
    expect(collected.every((money) => money instanceof Money)).toBe(true);
    return collected.map((money) => money.cents);
  }

  test("when they are frozen", async () => {
    class Money {
      #cents;
      constructor(cents) {
        this.#cents = cents;
        Object.freeze(this);
      }
      get cents() {
        return this.#cents;
      }
    }
    expect(await centsOf(Money)).toEqual([1, 2, 3, 4]);
  });

  test("when another method uses files", async () => {
    class Money {
      #cents;
      constructor(cents) {
        this.#cents = Math.round(cents);
      }
      get cents() {
        return this.#cents;
      }
      isSaved() {
        return existsSync(`${this.#cents}.json`);
      }
    }
    expect(await centsOf(Money)).toEqual([1, 2, 3, 4]);
  });

  test("when the constructor checks each argument", async () => {
    class Money {
      #cents;
      #currency;
      constructor(cents, currency) {
        if (!Number.isInteger(cents) || !/^[A-Z]{3}$/.test(currency)) throw new TypeError("Not an amount");
        this.#cents = cents;
        this.#currency = currency;
      }
      get cents() {
        return this.#currency === "EUR" ? this.#cents : 0;
      }
    }
    expect(await centsOf(Money)).toEqual([1, 2, 3, 4]);
  });

  test("but not by running a constructor that counts", async () => {
    const made = sc.accumulator(0);
    class Money {
      #cents;
      constructor(cents) {
        made.add(1);
        this.#cents = cents;
      }
      get cents() {
        return this.#cents;
      }
    }
    await expect(centsOf(Money)).rejects.toThrow(/Map the instances to plain objects/);
  });
});

test("a write to a broadcast, which code that is not strict would ignore, is refused", () => {
  const counterIn = runInThisContext("(shared) => () => ++shared.value.count");
  expect(() => numbers().map(counterIn(sc.broadcast({ count: 1 })))).toThrow(/`shared`.*read-only/);
});

test("a stack shows none of the names that shipping adds", async () => {
  const limit = { value: 0 };
  const checked = numbers().map((x) => {
    if (x > limit.value) throw new Error("too large");
    return x;
  });
  const error = await checked.count().catch((thrown) => thrown);
  expect(error.cause.stack).toContain("programs.test.ts:");
  expect(error.message + error.cause.stack).not.toMatch(/\$hibana|#script/);
});
