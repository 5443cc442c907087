import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { decodeValue, encodeValue } from "../../src/codec/value.ts";
import { needsOfArgument } from "../../src/plan/dataflow.ts";
import { COMPILERS, compile, compileAll, sample } from "./generated-functions.ts";
import { newShipper } from "./round-trip.ts";

const shipper = newShipper();

/** Needs are written as objects here: `{ a: true, b: {} }`. */
const toNeeds = (needs) =>
  needs === true || new Map(Object.entries(needs).map(([name, part]) => [name, toNeeds(part)]));
const fromNeeds = (needs) =>
  needs === true || Object.fromEntries([...needs].map(([name, part]) => [name, fromNeeds(part)]));
const needsOf = (fn, result = true) => fromNeeds(needsOfArgument(shipper.ship(fn, "map"), toNeeds(result)).needs);

const SCOPE = `const key = "a", keys = { inner: "b" }, seen = (x) => JSON.stringify(x);
  const getA = (x) => x.a, pairOf = (k, v) => [k, v], helpers = { getB: ({ b }) => b };
  function last(node) { return node?.b ? last(node.b) : node; }
  const later = async (x) => x.b;`;

const UNDERSTOOD = [
  ["(r) => r.a + r.b.c", true, { a: true, b: { c: true } }],
  ["(r) => r.a?.b?.c ?? 0", true, { a: { b: { c: true } } }],
  ["({ a, b: { c = 1 } }) => a * c", true, { a: true, b: { c: true } }],
  ["(r) => { const { b } = r; const q = b; return q ? q.c : null }", true, { b: { c: true } }],
  ["(r) => r.b != null && r.b.c > 1", true, { b: { c: true } }],
  ["(r) => r[key] + r[keys.inner].c", true, { a: true, b: { c: true } }],
  ["(r) => getA(helpers.getB(r)) + 1", true, { b: { a: true } }],
  ["(r) => r.a.trim() + seen(r.b)", true, { a: true, b: true }],
  ["(r) => r.a.map((x) => x * r.b.c)", true, { a: true, b: { c: true } }],
  ["(r) => { let n = 0; for (const x of r.a) n += x; return n }", true, { a: true }],
  ["(r) => { r.b.c = 1 }", true, { b: true }],
  ["(r) => 1", true, {}],
  ["(r) => [r.k, r]", { 0: true, 1: { a: true } }, { k: true, a: true }],
  ["(r) => pairOf(r.k, r.b)", { 1: { c: true } }, { k: {}, b: { c: true } }],
  ["([k, [a, b]]) => ({ x: a, y: b.z })", { x: { c: true } }, { 0: {}, 1: { 0: { c: true }, 1: { z: {} } } }],
  ["(r) => ({ ...r, total: r.a * 2 })", { total: true, b: true }, { a: true, b: true }],
  ["({ a, ...rest }) => rest.b.c", true, { a: {}, b: { c: true } }],
  ["(r) => ({ a: 0, ...r, b: 0 })", { a: true, b: true }, { a: true }],
  ["async (r) => (await later(r)).c", true, { b: { c: true } }],
  ["(r) => later(r).then((b) => b.c)", true, { b: true }],
  ["function (r) { return r.b }", { c: true }, { b: { c: true } }],
];

const WHOLE = [
  "(r) => seen(r)",
  "(r) => Object.keys(r)",
  "(r) => r.hasOwnProperty('a')",
  "(r) => r.constructor",
  "(r) => r[r.a]",
  "(r) => 'a' in r",
  "(r) => r instanceof Object",
  "(r, other) => r === other",
  "(r) => r + ''",
  "(r) => { r.a = 1 }",
  "(r) => { [r.a] = [1] }",
  "(r) => { delete r?.a }",
  "(r) => { for (const name in r) return name }",
  "(r) => () => r",
  "(r) => ({ r, get a() { return this.r.a } })",
  "(r) => ({ r, then(resolve) { resolve(this.r.a) } })",
  "(r) => { const all = []; all.push(r) }",
  "(r) => { throw r }",
  "(...all) => all[0].a",
  "function () { return arguments[0].a }",
  "function* (r) { yield r }",
  "JSON.stringify",
];

describe.each(COMPILERS)("the needs of code from %s", (compiler) => {
  const functions = compileAll(compiler, SCOPE, [...UNDERSTOOD.map(([source]) => source), ...WHOLE]);

  test.each(UNDERSTOOD)("%s", (source, result, expected) => {
    expect(needsOf(functions.get(source), result)).toEqual(expected);
  });

  test.each(WHOLE)("%s needs the whole record", (source) => {
    expect(needsOf(functions.get(source), {})).toBe(true);
  });
});

test("names the line that needs a whole record, also in a helper", () => {
  const line = Number(/:(\d+):\d+\)?$/.exec(new Error().stack.split("\n")[1])[1]);
  const show = (value) => {
    return JSON.stringify(value);
  };
  const shipped = shipper.ship((r) => r.a + show(r), "map");
  expect(needsOfArgument(shipped, true).wholeAt()).toBe(`dataflow.test.ts:${line + 2}`);
  expect(
    needsOfArgument(
      shipper.ship((r) => r, "map"),
      true,
    ).wholeAt?.(),
  ).toBeUndefined();
  expect(decodeValue(encodeValue(shipped.dataflow, shipper.classes), shipper.classes)).toEqual({
    reads: true,
    flows: [],
  });
});

test("takes a captured key as it was when the function was given", () => {
  const by = (key) => (r) => r[key];
  expect([needsOf(by("a")), needsOf(by("b"))]).toEqual([{ a: true }, { b: true }]);
});

test("does not trust a variable that the function fills", () => {
  const fn = compile("let key;", "(r) => { key ??= 'a'; return r[key] }");
  expect(needsOf(fn)).toBe(true);
});

const NAMES = ["a", "b", "c", "0", "1"];
const name = fc.constantFrom("a", "b", "c");

/** Each `$` in a form stands for an expression, and each `#` for a field's name. */
const FORMS =
  `($)?.# ;; ($)?.# ;; ($)?.#?.# ;; ($).# ;; ($)?.[0] ;; ($)?.[1] ;; ($)?.[key] ;; ($)?.[keys.inner] ;; ($)?.[$]
  [$, $] ;; [...[$], $] ;; [$, $][1] ;; ({ #: $, #: $ }) ;; ({ ...$, #: $ }) ;; ({ #: $, ...$ }) ;; ({ ...$, ...$ })
  ({ [key]: $ }) ;; ({ ["" + "a"]: $ }) ;; ({ c: $, get a() { return this.c?.b } }) ;; ({ __proto__: $ }).a
  ($ ? $ : $) ;; ($ && $) ;; ($ || $) ;; ($ ?? $) ;; ($, $) ;; !$ ;; typeof $ ;; ($ == null) ;; ($ === $) ;; ($ + "")
  seen($) ;; Object.keys($ ?? 0) ;; ("a" in Object($)) ;; ($)?.hasOwnProperty("a") ;; ($)?.constructor?.name
  getA($ ?? 0) ;; helpers.getB($ ?? 0) ;; pairOf($, $) ;; pairOf(...[$], $) ;; last($) ;; [$].map((v) => v?.# ?? $)
  (x = $) ;; (y = $) ;; (x ??= $) ;; ({ #: x, #: y = $ } = $ ?? 0) ;; ([x, y] = [$, $]) ;; ({ #: y, ...x } = $ ?? 0)
  ([, ...x] = [$, $]) ;; (() => $)() ;; (Object(x).# = $)`.split(/\s*(?:;;|\n)\s*/);

const expression = fc.memo((depth) => {
  const leaf = fc.constantFrom("r", "r", "r.a", "r.b", "r.c", "x", "y", "1", "null");
  if (depth <= 1) return leaf;
  const inner = expression();
  const form = fc.tuple(fc.constantFrom(...FORMS), fc.tuple(inner, inner, inner), fc.tuple(name, name));
  const filled = form.map(([text, parts, names]) => {
    const [waiting, fields] = [[...parts], [...names]];
    return text.replace(/[$#]/g, (mark) => (mark === "$" ? `(${waiting.pop()})` : fields.pop()));
  });
  return fc.oneof(leaf, { arbitrary: filled, weight: 4 });
});

const source = fc
  .tuple(
    fc.constantFrom("(r) => { let x, y;", "(r) => { let { a: x, b: y = r } = r;", "function (r, y = r.b) { var x = r;"),
    fc.constantFrom("", "$;", "if ($) return y;", "for (let i = 0; i < 2; i++) x = $;", "try { $ } catch { y = x }"),
    expression(3),
    expression(4),
  )
  .map(
    ([head, statement, first, result]) => `${head} ${statement.replace("$", () => `(${first})`)} return ${result} }`,
  );

const value = fc.memo((depth) => {
  const scalar = fc.constantFrom(0, 1, 2, "a", "b", "", null);
  if (depth <= 1) return scalar;
  const inner = value();
  const object = fc.record({ a: inner, b: inner, c: inner }, { requiredKeys: ["a"], noNullPrototype: true });
  return fc.oneof(scalar, { arbitrary: object, weight: 4 }, fc.tuple(inner, inner));
});
const record = fc.record({ a: value(3), b: value(3), c: value(3) }, { noNullPrototype: true });

const resultNeeds = fc.memo((depth) =>
  depth <= 1 ? fc.constant(true) : fc.oneof(fc.constant(true), fc.dictionary(fc.constantFrom(...NAMES), resultNeeds())),
);

function cutDown(whole, needs, touched) {
  if (needs === true || whole?.constructor !== Object) return whole;
  const guard = {};
  const cut = Object.create(guard);
  for (const [field, part] of Object.entries(whole)) {
    if (needs.has(field)) cut[field] = cutDown(part, needs.get(field), touched);
    else Object.defineProperty(guard, field, { get: () => touched.push(field) });
  }
  return cut;
}

/** All that a caller with these needs can see. */
function observe(result, needs, depth = 0) {
  if (typeof result !== "object" || result === null) return typeof result === "function" ? "function" : result;
  if (depth > 8) return "deep";
  const fields = needs === true ? Object.keys(result) : [...needs.keys()];
  return fields.map((field) => [field, observe(result[field], needs === true || needs.get(field), depth + 1)]);
}

function outcome(fn, argument, needs) {
  try {
    return observe(fn(argument), needs);
  } catch {
    return "throws";
  }
}

test("a random function gives the same result for a record that is cut down to its needs", () => {
  let cutCount = 0;
  const records = fc.array(record, { minLength: 5, maxLength: 5 });
  const cases = sample(fc.tuple(source, resultNeeds(3).map(toNeeds), records));
  const functions = compileAll(
    "none",
    SCOPE,
    cases.map(([text]) => text),
  );
  for (const [text, wanted, wholes] of cases) {
    const fn = functions.get(text);
    const { needs } = needsOfArgument(shipper.ship(fn, "map"), wanted);
    if (needs !== true) cutCount++;
    for (const whole of wholes) {
      const expected = outcome(fn, structuredClone(whole), wanted);
      if (expected === "throws") continue;
      const touched = [];
      expect(outcome(fn, cutDown(structuredClone(whole), needs, touched), wanted), text).toEqual(expected);
      expect(touched, text).toEqual([]);
    }
  }
  expect(cutCount).toBeGreaterThan(cases.length / 4);
}, 120_000);
