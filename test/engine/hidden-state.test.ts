// biome-ignore-all lint/suspicious/noAssignInExpressions: These are the ways in which people write memos.
// State that no check can see never passes from one task to the next, and a memo never gives another key's value.
import type { Context } from "hibana";
import _ from "lodash";
import { LRUCache } from "lru-cache";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { shareContext } from "../support/contexts.ts";

let sc: Context;
shareContext((context) => (sc = context), { parallelism: 1 });

const one = <T>(...records: T[]) => sc.parallelize(records, 1);
const threeTimes = async (rdd) => [await rdd.collect(), await rdd.collect(), await rdd.collect()];

describe("each task starts with its own library object", () => {
  const makers = {
    after: () => {
      const fromThird = _.after(3, () => true);
      return () => !fromThird();
    },
    before: () => {
      const firstTwo = _.before(3, (x) => x);
      return (x) => firstTwo(x) === x;
    },
    "in an async function": () => {
      const fromThird = _.after(3, () => true);
      return async () => !fromThird();
    },
    "a cache of what was seen, behind a helper": () => {
      const seen = new LRUCache({ max: 9 });
      const note = (x) => _.invoke(seen, "set", x, true).size;
      return (x) => note(x) < 3;
    },
    "one that is made from another": () => {
      const fromThird = _.after(3, () => true);
      const tools = { isEarly: _.negate(fromThird) };
      return () => tools.isEarly();
    },
    "one that changes what it is made from": () => {
      const list = [];
      const add = _.partial(_.invoke, list, "push");
      return (x) => add(x) < 3;
    },
    "in a class": () => {
      const fromThird = _.after(3, () => true);
      class Gate {
        isOpen() {
          return !fromThird();
        }
      }
      return () => new Gate().isOpen();
    },
    "in a property": () => {
      const fromThird = _.after(3, () => true);
      const tools = Object.freeze({ fromThird });
      return () => !!fromThird && !Object.values(tools)[0]();
    },
    "in an array": () => {
      const fromThird = _.after(3, () => true);
      const tests = [fromThird];
      return () => !!fromThird && !_.first(tests)();
    },
    "in a Map": () => {
      const fromThird = _.after(3, () => true);
      const tests = new Map([["a", fromThird]]);
      return () => !!fromThird && !tests.get("a")();
    },
    "in a Set": () => {
      const fromThird = _.after(3, () => true);
      const tests = new Set([fromThird]);
      return () => !!fromThird && ![...tests][0]();
    },
    "in a #field": () => {
      const fromThird = _.after(3, () => true);
      class Gate {
        #test;
        constructor(test) {
          this.#test = test;
        }
        isOpen() {
          return !this.#test();
        }
      }
      const gate = new Gate(fromThird);
      return () => !!fromThird && gate.isOpen();
    },
    "in a bound argument": () => {
      const fromThird = _.after(3, () => true);
      const isEarly = ((test) => !test()).bind(null, fromThird);
      return () => !!fromThird && isEarly();
    },
    "in a memo of lodash's": () => {
      const gateOf = _.memoize((calls) => _.after(calls, () => true));
      return () => !gateOf(3)();
    },
    "behind a function that lodash remembers": () => {
      const tools = _.once(() => {
        const fromThird = _.after(3, () => true);
        return { isEarly: () => !fromThird() };
      });
      return () => tools().isEarly();
    },
    "in a promise that lodash remembers": () => {
      const gate = _.once(async () => _.after(3, () => true));
      return async () => !(await gate())();
    },
    "one whose callback hands a capture to a library": () => {
      const list = [];
      const add = _.negate((x) => _.invoke(list, "push", x) >= 3);
      return (x) => add(x);
    },
    "made on first use":
      (fromThird = undefined) =>
      () =>
        !(fromThird ??= _.after(3, () => true))(),
  };
  test.each(Object.entries(makers))("%s", async (_name, make) => {
    const kept = sc.range(0, 8, 1, 2).filter(make());
    expect(await threeTimes(kept)).toEqual(Array(3).fill([0, 1, 4, 5]));
  });

  test("which is the same one wherever the function finds it", async () => {
    const Name = z.string();
    const schemas = new Map([["name", Name]]);
    const same = sc.range(0, 2, 1, 2).map(() => Name.safeParse("a").success && schemas.get("name") === Name);
    expect(await threeTimes(same)).toEqual(Array(3).fill([true, true]));
  });
});

describe("what is proven to be unchanged is not made again for each task", () => {
  // The package's counter outlasts tasks, and nothing can see that these functions use it.
  test("a true memo of lodash's", async () => {
    const stampOf = _.memoize((key) => _.invoke(_, "uniqueId", key));
    const stamps = sc.range(0, 6, 1, 6).map(() => [process.pid, stampOf("a")]);
    const pids = await stamps.distinct().keys().collect();
    expect(pids).toEqual([...new Set(pids)]);
  });

  test("the data that a declaration captures", async () => {
    const codes = new Set(["a", "b"]);
    const copies = sc.perWorker(() => new Set());
    const Code = z.string().transform(() => codes);
    const counts = sc.range(0, 6, 1, 6).map(() => copies.value.add(Code.parse("a")).size);
    expect(await counts.max()).toBe(1);
  });
});

test("a task that only reads the clock does not sum up all the records of unread code", async () => {
  // Only the checksum looks at a field that is named by a symbol.
  const newSpy = sc.perWorker(() => () => {
    const getOwnPropertyDescriptor = (row, key) => {
      row.isSeen ||= key === Symbol.species;
      return Reflect.getOwnPropertyDescriptor(row, key);
    };
    return new Proxy({ isSeen: false, [Symbol.species]: 0 }, { getOwnPropertyDescriptor });
  });
  const rows = sc.range(0, 100_000, 1, 1).mapPartitions((all) => all.map(() => newSpy.value()));
  expect(await rows.map((row) => (Date.now() > 0 && row.isSeen ? 1 : 0)).sum()).toBeLessThan(50_000);
});

test("a record's own uniqueId is not lodash's", async () => {
  const rows = one(1).map((n) => [{ uniqueId: () => n }]);
  const ids = rows.map((list) => [_(list).first().uniqueId(), _.chain(list).first().value().uniqueId()]);
  expect(await ids.collect()).toEqual([[1, 1]]);
});

test("lodash's uniqueId is refused", () => {
  const { uniqueId: nextId } = _;
  const chains = [(x) => _(x).uniqueId(), (x) => _.chain(x).trim().uniqueId().value()];
  for (const fn of [() => _.uniqueId("row"), () => nextId(), ...chains]) {
    expect(() => one(1).map(fn)).toThrow(/ids would repeat.*zipWithUniqueId/s);
  }
});

test("a later function's change to what a library memoized is refused", async () => {
  const defaultsOf = _.memoize((kind) => ({ kind, count: 0 }));
  const rows = one("a", "a").map((kind) => defaultsOf(kind));
  await expect(rows.map((row) => ++row.count).collect()).rejects.toThrow(/`defaultsOf`.*changed after it was stored/);
  expect(await rows.map((row) => ({ ...row, count: row.count + 1 }).count).collect()).toEqual([1, 1]);
});

test("so is one to what a memo inside a declaration holds", async () => {
  const tools = { defaultsOf: _.memoize((kind) => ({ kind, count: 0 })) };
  const counts = one("a", "a").map((kind) => ++Object.values(tools)[0](kind).count);
  await expect(counts.collect()).rejects.toThrow(/`tools`.*changed after it was stored/);
});

test("a change that a failed attempt left is not seen by the next", async () => {
  const state = { isOn: false };
  const toggled = one(1, 2).mapPartitions((records, { attempt }) =>
    records.map((x) => {
      const { isOn } = _.update(state, "isOn", (was) => !was);
      if (attempt === 0) throw new Error(`Not ${x}`);
      return isOn;
    }),
  );
  expect(await threeTimes(toggled)).toEqual(Array(3).fill([true, false]));
});

describe("keys that turn into the same text each get their own value", () => {
  const keys = [1, "1", 1n, [1], null, "null", undefined, { a: 1 }, { a: 2 }, new Map([[1, 2]]), "1", 1, { a: 1 }];
  const show = (x) => `${typeof x} ${x?.a} ${x?.size}`;
  const makers = {
    "??=":
      (memo = {}) =>
      (x) =>
        (memo[x] ??= show(x)),
    in:
      (memo = {}) =>
      (x) =>
        x in memo ? memo[x] : (memo[x] = show(x)),
    "in a table of tables":
      (memo = {}) =>
      (x, y = x) => {
        memo[x] ??= {};
        return (memo[x][y] ??= show(x));
      },
    "in a helper":
      (memo = {}, fill = (table, x) => (table[x] ??= show(x))) =>
      (x) =>
        fill(memo, x),
    String:
      (memo = new Map()) =>
      (x) => {
        if (!memo.has(String(x))) memo.set(String(x), show(x));
        return memo.get(String(x));
      },
    "a template":
      (memo = new Map()) =>
      (x) => {
        const key = `kind:${x}`;
        if (!memo.has(key)) memo.set(key, show(x));
        return memo.get(key);
      },
    "lodash's resolver": () => {
      const memo = _.memoize(show, (x) => `${x}`);
      return (x) => memo(x);
    },
  };
  test.each(Object.entries(makers))("%s", async (_name, make) => {
    expect(await sc.parallelize(keys, 1).map(make()).collect()).toEqual(keys.map(show));
  });

  test("JSON", async () => {
    const memo = {};
    const text = (x) => {
      const key = JSON.stringify({
        x, // A key may take several lines.
      });
      return (memo[key] ??= String(x));
    };
    const texts = one(null, undefined, Number.NaN, 1 / 0).map((x) => text(x));
    expect(await texts.collect()).toEqual(["null", "undefined", "NaN", "Infinity"]);
  });

  test("or are refused, if the key has another use", async () => {
    const memo = {};
    const labelOf = (x) => {
      const key = `k${x}`;
      return [key, (memo[key] ??= typeof x)];
    };
    await expect(one(1, "1").map(labelOf).collect()).rejects.toThrow(/`memo`.*same text for different parts/);
  });

  test("while the entries that a table began with serve any key", async () => {
    const memo = { 0: 0, 1: 1 };
    const fibonacci = (n) => (memo[n] ??= fibonacci(n - 1) + fibonacci(n - 2));
    expect(await one("10", 10, "1").map(fibonacci).collect()).toEqual([55, 55, 1]);
  });

  test("and a record's own fields keep their names", async () => {
    const fill = (byKey, x) => {
      const list = (byKey[x] ??= []);
      list.push(x);
      return byKey;
    };
    expect(await one(1, "1").aggregate({}, fill, (a, b) => ({ ...a, ...b }))).toEqual({ 1: [1, "1"] });
  });
});

describe("a miss that throws leaves nothing behind", () => {
  const parse = (text) => JSON.parse(text);
  const makers = {
    "in a map":
      (memo = new Map()) =>
      (text) => {
        if (memo.has(text)) return memo.get(text);
        const list = [];
        memo.set(text, list);
        for (const part of text.split(" ")) list.push(parse(part));
        return list;
      },
    "in an object":
      (memo = {}) =>
      (text) => {
        if (!memo[text]) {
          memo[text] = [];
          for (const part of text.split(" ")) memo[text].push(parse(part));
        }
        return memo[text];
      },
  };
  test.each(Object.entries(makers))("%s", async (_name, make) => {
    const { ok, failed } = one("1 x", "1 2", "1 x", "1 2").tryMap(make());
    expect([await ok.collect(), await failed.count()]).toEqual([Array(2).fill([1, 2]), 2]);
  });

  test("in a variable, for the next attempt", async () => {
    let table: unknown[];
    const sizeOfTable = () => {
      if (!table) {
        table = [];
        for (const text of ["1", "x"]) table.push(parse(text));
      }
      return table.length;
    };
    await expect(one(1).map(sizeOfTable).collect()).rejects.toMatchObject({ code: "TASK_FAILED" });
  });

  test("nor does a promise that fails, for the next attempt", async () => {
    const memo = new Map();
    const service = sc.perWorker(() => ({ isDown: false }));
    const load = async (x) => (service.value.isDown ? Promise.reject(new Error("Down")) : x * 2);
    const lookUp = (x) => {
      if (!memo.has(x)) memo.set(x, load(x));
      return memo.get(x);
    };
    const doubled = one(1, 2).mapPartitions((records, { attempt }) => {
      service.value.isDown = attempt === 0;
      return Promise.all(records.map(lookUp));
    });
    expect(await doubled.collect()).toEqual([2, 4]);
  });

  test("and lodash's once, which would give undefined, is refused", async () => {
    const settings = _.once(() => parse("x"));
    const { ok } = one(1, 2).tryMap(() => settings());
    await expect(ok.collect()).rejects.toThrow(/`settings`.*threw at its only call/);
  });
});

test("a memo that other calls would find half built is refused", () => {
  let table: unknown[];
  const sizeOfTable = async () => {
    if (!table) {
      table = [];
      table.push(await Promise.resolve(1));
    }
    return table.length;
  };
  expect(() => one(1, 2).map(sizeOfTable)).toThrow(/`table`/);
});

test("a sort keeps the other properties of a pair", async () => {
  const matches = sc.parallelize(["b", "a"], 2).map((text) => `-${text}`.match(/(?<letter>\w)/));
  const sorted = await matches.sortByKey().collect();
  expect(sorted.map(({ groups, index }) => `${groups.letter}${index}`)).toEqual(["a1", "b1"]);
});
