import fc from "fast-check";
import { expect, test } from "vitest";
import { roundTrip } from "./round-trip.ts";

const compiled = (text) => new Function(`return ${text}`)();
const contentsOf = (object) => [
  Object.getPrototypeOf(object),
  Reflect.ownKeys(object).map((key) => [key, Object.getOwnPropertyDescriptor(object, key)]),
];

test.each([
  "(row) => ({ ...row, a: 1 })",
  "(row) => ({ ...(0, row), a: 1, 'b\"\\n': 2, 0: 3 })",
  "(row, other) => ({ ...row, ...other })",
  "(row, other) => { return{ /* , */ ...(row) /* , */ // ,\n, c: { ...other, b: 1, b: 2 }, 0: 1,} }",
  "(row) => { const own = { b: 1 }; return { ...own, a: own.b++, c: row } }",
  "(row) => ({ ...row, toString: 1 })",
  "(row, other) => ({ ...row, a: { ...row, a: 1 } < { ...other, b: 1 } })",
  "(row, other) => ({ ... /* first */ { ...row, b: 1 }, ['a' + 1]: { ...other, a: 2 } })",
  "(row) => ({ ...row, __proto__: null, a: 1 })",
  '(row) => { const text = "x,y"; return { ...text.split(","), a: row } }',
])("%j gives on a worker what it gives on the driver", async (text) => {
  const [original, shipped] = [compiled(text), await roundTrip(compiled(text))];
  expect(String(shipped)).not.toBe(text);
  const rows = fc.oneof(
    fc.dictionary(fc.constantFrom("a", "b", "c", "0", "__proto__"), fc.integer()),
    fc.constantFrom(null, undefined, 7, "ab", [1], { [Symbol("key")]: 1 }, Object.freeze({ a: 0 })),
  );
  fc.assert(
    fc.property(rows, rows, (row, other) => {
      expect(contentsOf(shipped(row, other))).toEqual(contentsOf(original(row, other)));
    }),
    { seed: 1, numRuns: 200 },
  );
});

test("a literal that has often met one shape still gives the same for any other", async () => {
  const text = "(row) => ({ ...row, total: 1, b: 2, 7: 3 })";
  const [original, shipped] = [compiled(text), await roundTrip(compiled(text))];
  const usual = () => JSON.parse('{ "a": 1.5, "b": "x", "__proto__": null }');
  const others = [
    usual(),
    Object.assign(usual(), { [Symbol("key")]: 1 }),
    Object.assign(usual(), { c: 1 }),
    Object.defineProperty(usual(), "b", { enumerable: false }),
    Object.defineProperty(usual(), "a", { get: () => 9 }),
    Object.setPrototypeOf({ a: 1, b: 2 }, JSON.parse('{ "__proto__": 3 }')),
    { b: "x", a: 1.5 },
    { a: 1 },
  ];
  for (let count = 0; count < 2000; count++) shipped(usual());
  expect(others.map((row) => contentsOf(shipped(row)))).toEqual(others.map((row) => contentsOf(original(row))));
});

test("getters and proxies are asked what they would be, even if they spread too", async () => {
  const original = compiled("(row) => ({ ...row, a: 1 })");
  const observe = (extend) => {
    const asked = [];
    const traps = new Proxy({}, { get: (_, trap) => void asked.push(trap) });
    const withGetter = (fields) => ({
      ...fields,
      get inner() {
        asked.push("inner");
        return extend({ c: 2 });
      },
    });
    return [[new Proxy({ a: 0 }, traps), withGetter({ a: 0 }), withGetter({})].map(extend), asked];
  };
  expect(observe(await roundTrip(original))).toEqual(observe(original));
});
