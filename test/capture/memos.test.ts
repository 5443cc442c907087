// biome-ignore-all lint/suspicious/noAssignInExpressions: These are the ways in which people write memos.
import _ from "lodash";
import { LRUCache } from "lru-cache";
import { describe, expect, test } from "vitest";
import { bundlePackages } from "../../src/capture/package-bundle.ts";
import { newShipper, noHandles, realmWith } from "./round-trip.ts";

const bundles = new Map();

/** Runs the function on 1, 2, 1, 2 as one task does, with the check that follows a task. */
async function runTask(fn) {
  const shipper = newShipper();
  const shipped = shipper.ship(fn, "map");
  const key = shipped.packages.map((module) => module.key).join();
  if (key && !bundles.has(key)) bundles.set(key, (await bundlePackages(shipped.packages)).code);
  const realm = realmWith(shipper, shipped.classIds, bundles.get(key));
  const revived = realm.reviveWatched(shipped, noHandles) as (x: number) => unknown;
  const results = [];
  for (const x of [1, 2, 1, 2]) results.push(await revived(x));
  realm.refuseChanges([shipped]);
  return results;
}

const twice = (x) => x * 2;

describe("a true memo gives what its function gives", () => {
  test.each(
    Object.entries({
      "has, set, get":
        (memo = new Map()) =>
        (x) => {
          if (!memo.has(x)) memo.set(x, twice(x));
          return memo.get(x);
        },
      "an early return":
        (memo = new Map()) =>
        (x) => {
          if (memo.has(x)) return memo.get(x);
          const value = twice(x);
          memo.set(x, value);
          return value;
        },
      "one look-up":
        (memo = new Map()) =>
        (x) => {
          let found = memo.get(x);
          if (found === undefined) {
            found = { n: twice(x) };
            memo.set(x, found);
          }
          return found.n;
        },
      "one look-up and an early return":
        (memo = new Map()) =>
        (x) => {
          const hit = memo.get(x);
          if (hit) return hit;
          const made = twice(x);
          memo.set(x, made);
          return made;
        },
      "a return in the miss":
        (memo = new Map()) =>
        (x) => {
          if (!memo.has(x)) {
            const made = twice(x);
            memo.set(x, made);
            return made;
          }
          return memo.get(x);
        },
      "a fallback that is put back":
        (memo = new Map()) =>
        (x) => {
          const value = memo.get(x) ?? twice(x);
          memo.set(x, value);
          return value;
        },
      "set, then get":
        (memo = new Map()) =>
        (x) =>
          memo.get(x) ?? memo.set(x, twice(x)).get(x),
      "??= on an object":
        (memo = {}) =>
        (x) =>
          (memo[x] ??= twice(x)),
      "|| on an array":
        (memo = []) =>
        (x) =>
          memo[x] || (memo[x] = twice(x)),
      in:
        (memo = {}) =>
        (x) =>
          x in memo ? memo[x] : (memo[x] = twice(x)),
      "a returned assignment":
        (memo = {}) =>
        (x) => {
          if (memo[x] !== undefined) return memo[x];
          return (memo[x] = twice(x));
        },
      "a key of two parts":
        (memo = new Map()) =>
        (x, by = 2) => {
          const key = `${x}:${by}`;
          if (!memo.has(key)) memo.set(key, x * by);
          return memo.get(key);
        },
      "a promise":
        (memo = new Map()) =>
        (x) => {
          if (!memo.has(x)) memo.set(x, Promise.resolve(twice(x)));
          return memo.get(x);
        },
      "a memoize of one's own":
        (memo = new Map(), f = twice) =>
        (...args) => {
          const key = JSON.stringify(args);
          if (!memo.has(key)) memo.set(key, f(...args));
          return memo.get(key);
        },
      "a table that a helper fills":
        (memo = {}, fill = (table, x) => (table[x] ??= twice(x))) =>
        (x) =>
          fill(memo, x),
      "a lazy table that is built in steps":
        (table = undefined) =>
        (x) => {
          if (!table) {
            table = new Map();
            for (const n of [1, 2]) table.set(n, twice(n));
          }
          return table.get(x);
        },
      "a lazily made memo":
        (memo = undefined) =>
        (x) => {
          memo ??= new Map();
          if (!memo.has(x)) memo.set(x, twice(x));
          return memo.get(x);
        },
      "a lazy property":
        (state = { list: null }) =>
        (x) =>
          (state.list ??= [0, 2, 4])[x],
      "a lazy library object":
        (format = undefined) =>
        (x) =>
          Number((format ??= new Intl.NumberFormat("en")).format(twice(x))),
      "a method that fills a field for another": () => {
        class Table {
          rows;
          load() {
            if (!this.rows) this.rows = [0, 2, 4];
          }
          forget() {
            this.rows = undefined;
          }
          at(x) {
            this.load();
            return this.rows[x];
          }
        }
        const table = new Table();
        return (x) => table.at(x);
      },
      "lodash's memoize": () => {
        const memo = _.memoize(
          (x, by) => x * by,
          (x, by) => `${x}:${by}`,
        );
        return (x) => memo(x, 2);
      },
    }),
  )("%s", async (_name, make) => {
    expect(await runTask(make())).toEqual([2, 4, 2, 4]);
  });
});

describe("state that passes for a memo is refused by name", () => {
  test.each(
    Object.entries({
      "a map of what was seen":
        (kept = new Map()) =>
        (x) => {
          if (kept.get(x)) return false;
          kept.set(x, x);
          return true;
        },
      "an object of what was seen":
        (kept = {}) =>
        (x) => {
          if (kept[x]) return null;
          kept[x] = x;
          return kept[x];
        },
      "an array of what was seen":
        (kept = []) =>
        (x) => {
          const before = kept[x];
          kept[x] ??= twice(x);
          return before;
        },
      "a flag set by a miss":
        (kept = new Map()) =>
        (x) => {
          let isNew = false;
          if (!kept.has(x)) {
            kept.set(x, twice(x));
            isNew = true;
          }
          return [isNew, kept.get(x)];
        },
      "a kept test":
        (kept = new Map()) =>
        (x) => {
          const had = kept.has(x);
          if (!had) kept.set(x, twice(x));
          return [had, kept.get(x)];
        },
      "a list that a miss adds to":
        (kept = new Map()) =>
        (x) => {
          const out = [];
          if (!kept.has(x)) {
            kept.set(x, twice(x));
            out.push(kept.get(x));
          }
          return out;
        },
      "results that are meant for the driver":
        (kept = new Map()) =>
        (x) => {
          if (!kept.has(x)) kept.set(x, twice(x));
        },
      "a lazily made counter":
        (
          kept = undefined,
          counter = (n = 0) =>
            () =>
              n++,
        ) =>
        () =>
          (kept ??= counter())(),
      "a lazily made iterator":
        (kept = undefined) =>
        () =>
          (kept ??= [1, 2, 3, 4].values()).next().value,
      "a lazily made global pattern":
        (kept = undefined) =>
        (x) =>
          (kept ??= /\d/g).test(String(x)),
      "a lazy property that a helper is shown":
        (kept = { value: null }, peek = (state) => state.value) =>
        () => [peek(kept), (kept.value ??= twice(1))],
      "a table that a helper is shown":
        (kept = { table: {} }, size = (state) => Object.keys(state.table).length) =>
        (x) => [(kept.table[x] ??= twice(x)), size(kept)],
      "the cache of lodash's memoize": () => {
        const kept = _.memoize(twice);
        return (x) => [kept.cache.has(x), kept(x)];
      },
      "another key":
        (kept = {}) =>
        (x) => [(kept[x] ??= twice(x)), kept[x + 1]],
      "its keys":
        (kept = {}) =>
        (x) => [(kept[x] ??= twice(x)), Object.keys(kept).length],
      "its size, in a helper":
        (kept = new Map(), size = () => kept.size) =>
        (x) => {
          if (!kept.has(x)) kept.set(x, twice(x));
          return kept.get(x) + size();
        },
      "two functions on one table":
        (kept = {}, a = (x) => (kept[x] ??= x + 1), b = (x) => (kept[x] ??= x + 2)) =>
        (x) =>
          x > 1 ? a(1) : b(1),
      "a key that loses its parts":
        (kept = {}) =>
        (x, y = 3 - x) =>
          (kept[x + y] ??= x - y),
      "a value from outside the key":
        (kept = {}) =>
        (x) =>
          (kept[x > 0] ??= x),
      "a random value":
        (kept = {}, draw = () => Math.random()) =>
        (x) =>
          (kept[x] ??= draw()),
      "the time of the first call":
        (kept = undefined) =>
        () =>
          (kept ??= Date.now()),
      "whether a lazy variable is set":
        (kept = undefined) =>
        () => {
          const isFirst = !kept;
          kept ??= twice(1);
          return isFirst;
        },
      "two values for a lazy variable":
        (kept = undefined) =>
        (x) =>
          x > 1 ? (kept ??= twice(1)) : (kept ??= twice(2)),
      "a value that is changed afterwards":
        (kept = {}, listOf = (x) => (kept[x] ??= [])) =>
        (x) =>
          listOf(x).push(x),
      "a value that a library changes":
        (kept = {}) =>
        (x) =>
          _.update((kept[x] ??= { n: 0 }), "n", (n) => n + 1).n,
      "a lazy value that is changed afterwards":
        (kept = undefined, get = () => (kept ??= { n: 0 })) =>
        () =>
          get().n++,
      "a lazy field that another method tests": () => {
        class Once {
          #value;
          get isSet() {
            return this.#value !== undefined;
          }
          get value() {
            return (this.#value ??= twice(1));
          }
        }
        const kept = new Once();
        return () => [kept.isSet, kept.value];
      },
      "lodash's memoize with two arguments": () => {
        const kept = _.memoize((a, b) => a + b);
        return (x) => kept(0, x);
      },
      "lodash's once with an argument": () => {
        const kept = _.once((a) => a);
        return (x) => kept(x);
      },
      "a value of lodash's memoize that is changed": () => {
        const kept = _.memoize((a) => [a]);
        return (x) => kept(x).push(x);
      },
      "a library's cache of what was seen": () => {
        const kept = new LRUCache({ max: 9 });
        return (x) => !kept.has(x) && !!kept.set(x, x);
      },
      "a pattern that ends where it began":
        (kept = /\d/g) =>
        (x) =>
          kept.test(String(x)),
    }),
  )("%s", async (_name, make) => {
    await expect(runTask(make())).rejects.toMatchObject({
      code: "CANNOT_SHIP",
      message: expect.stringMatching(/`[^`]*kept[^`]*`/),
    });
  });
});
