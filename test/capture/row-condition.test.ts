import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { decodeValue, encodeValue } from "../../src/codec/value.ts";
import { dateAt } from "../../src/core/precise-date.ts";
import { rulesOut } from "../../src/plan/row-condition.ts";
import { COMPILERS, compile, compileAll, sample } from "./generated-functions.ts";
import { newShipper } from "./round-trip.ts";

const shipper = newShipper();

/** The condition as a worker gets it. */
function conditionOf(fn) {
  const { condition } = shipper.ship(fn, "filter");
  return decodeValue(encodeValue(condition, shipper.classes), shipper.classes);
}

function boundsOf(values) {
  const present = values.filter((value) => value !== null && value !== undefined);
  const ordered = present.filter((value) => !Number.isNaN(value.valueOf())).sort((a, b) => (a < b ? -1 : +(a > b)));
  const [mayBeNull, mayBeNaN] = [present.length < values.length, ordered.length < present.length];
  return { min: ordered[0], max: ordered.at(-1), mayBeNull, mayBeNaN, isAllNull: present.length === 0 };
}

const COLUMNS = ["n", "big", "s", "at", "flag", "maybe", "odd", "none", "inner.n"];

function knownOf(rows, folders, loosen = (bounds) => bounds) {
  return {
    folderValues: new Map(Object.entries(folders)),
    boundsOf(path) {
      const values = rows.map((row) => path.reduce((holder, name) => holder?.[name], row));
      return COLUMNS.includes(path.join(".")) ? loosen(boundsOf(values)) : undefined;
    },
  };
}

const SCOPE = `const limit = 2, month = "2026-02", from = new Date(2), range = { low: 1, high: 3 }, pattern = /^a/;
  const ids = new Set([1, 2n, "a", null]), names = ["a", "b"], weights = new Map([["a", 1]]);
  const within = (x, { low, high }) => x >= low && x < high, isSmall = (row) => row.n < limit;
  function either(a, b = true) { if (a) return a; return b; }`;

const FOLDERS = { day: "2026-01-15", hour: "03", date: new Date("2026-01-15"), missing: null };
const ROWS = [
  {
    n: 10,
    big: 10n,
    s: "kiwi",
    at: new Date("2025-01-01"),
    flag: true,
    maybe: 10,
    odd: 10,
    none: null,
    inner: { n: 10 },
  },
  {
    n: 20,
    big: 20n,
    s: "lime",
    at: new Date("2025-02-01"),
    flag: true,
    maybe: null,
    odd: Number.NaN,
    none: null,
    inner: null,
  },
];
const isRuledOut = (...fns) => rulesOut(fns.map(conditionOf), knownOf(ROWS, FOLDERS));

const RULING_OUT = [
  "(r) => r.n < limit",
  "(r) => 20 < r.n || r.n === -1",
  "({ n }) => !(n >= 10)",
  "(r) => r.big === 10",
  "(r) => r.big == '5'",
  "(r) => r.maybe > 10",
  "(r) => r.none !== null",
  "(r) => !r.flag",
  "(r) => r.inner?.n > 10",
  "(r) => r.s === 'apple'",
  "(r) => r.s.startsWith('m')",
  "(r) => names.includes(r.s) || ids.has(r.n) || [1, 30].includes(r.n)",
  "(r) => r.at < from",
  "(r) => r.at >= new Date('2025-06-01T00:00:00Z')",
  "(r) => r.at.getTime() > Date.UTC(2025, 5)",
  "(r) => within(r.n, range) || isSmall(r)",
  "(r) => { if (r.n > 5) return false; return true }",
  "(r) => { const { n } = r; const isLarge = n > 100; return r.flag ? isLarge : true }",
  "(r) => r.tags && r.tags.some((tag) => tag === 'a') && r.n > 20",
  "(r) => r.n > 20 && console.log(r)",
  "(r) => r.day.startsWith(month)",
  "(r) => Number(r.hour) > 3",
  "(r) => /-02-/.test(r.day) || r.day.replace(/-/g, '') === '20260201'",
  "(r) => { const [, m] = r.day.split('-'); return m === '02' }",
  "(r) => r.date.getUTCMonth() === 1",
  "(r) => r.missing?.startsWith('a')",
];

const PROVING_NOTHING = [
  "(r) => r.n <= 10",
  "(r) => r.maybe < 1",
  "(r) => r.odd !== 10",
  "(r) => r.big == 10",
  "(r) => r.s > 5",
  "(r) => r.inner?.n === undefined",
  "(r) => r.other > 1",
  "(r) => r.missing.startsWith('a')",
  "(r) => BigInt(r.day) > 1",
  "(r) => r.date.getMonth() === 5",
  "(r) => String(r.date) === ''",
  "(r) => r.at > new Date('2030-01-01T00:00')",
  "(r) => r.at > new Date(2030, 1)",
  "(r) => r.day.localeCompare('3') > 0",
  "(r) => r.at > new Date()",
  "(r) => r.n > Math.random() + 100",
  "(r) => { console.log(r); return false }",
  "(r) => r.n > 15 && console.log(r) && false",
  "(r) => { r.n = 100; return r.n > 50 }",
  "(r) => r.tags.some((tag) => console.log(tag)) && false",
  "(r) => r.tags.pop() && false",
  "(r) => { let n = 0; r.tags.some(() => { n = 1 }); return n }",
  "async (r) => false",
];

describe.each([...COMPILERS, "ES2019"])("a filter from %s", (compiler) => {
  const functions = compileAll(compiler, SCOPE, [...RULING_OUT, ...PROVING_NOTHING]);

  test.each(RULING_OUT)("%s rules the rows out", (source) => {
    expect(isRuledOut(functions.get(source))).toBe(true);
  });

  test.each(PROVING_NOTHING)("%s proves nothing", (source) => {
    const condition = conditionOf(functions.get(source));
    expect(condition !== undefined && rulesOut([condition], knownOf(ROWS, FOLDERS))).toBe(false);
  });
});

test("a later filter rules rows out, unless an earlier one may have effects on them", () => {
  const none = (r) => r.n > 20;
  expect(isRuledOut((r) => r.other.includes("a"), none)).toBe(true);
  expect(isRuledOut((r) => r.n < 15 || console.log(r), none)).toBe(false);
});

test("captured values are those of the moment when the filter was given", () => {
  const [wanted, from] = [[1], new Date("2030-01-01")];
  const { condition } = shipper.ship((r) => wanted.includes(r.n) || r.at > from, "filter");
  wanted.push(10);
  from.setTime(0);
  expect(rulesOut([condition], knownOf(ROWS, FOLDERS))).toBe(true);
});

test("a name that hides a global is not taken for it", () => {
  expect(isRuledOut(compile("const Number = (x) => x + 100;", "(r) => Number(r.n) > 50"))).toBe(false);
});

const FIELDS = "r.n r.n r.big r.s r.s r.at r.flag r.inner?.n r.inner r.day r.hour r.date r.other x".split(" ");
const CONSTANTS = `0 1 2 -1 1.5 2n "" "a" "ab" "b" "2" "1.5" true false null undefined NaN Infinity limit from range.low`;
const VALUE_FORMS = `Number($) ;; +$ ;; -$ ;; $.getTime() ;; $?.valueOf() ;; $?.length ;; $ + $ ;; $ - $ ;; $ ?? $ ;; typeof $
  String($) ;; new Date($) ;; $?.slice(1) ;; weights.get($) ;; either($) ;; $ || $ ;; $ && $ ;; (x = $) ;; 1 / $`;
const TEST_FORMS = `$ < $ ;; $ <= $ ;; $ > $ ;; $ >= $ ;; $ === $ ;; $ !== $ ;; $ == $ ;; $ != $ ;; $ ;; ids.has($) ;; weights.has($)
  names.includes($) ;; [0, 1n, NaN, $].includes($) ;; $.startsWith($) ;; $?.startsWith("a") ;; pattern.test($)
  within($, range) ;; isSmall(r) ;; Number.isNaN($)`;
const LOGIC_FORMS = `$ && $ ;; $ && $ ;; $ || $ ;; !$ ;; $ ? $ : $ ;; either($, $) ;; $ === false ;; $ && console.count()`;
const BODY_FORMS = `return $ ;; if ($) return $; return $ ;; if ($) x = r.s; else return false; return $ ;; const y = $; return $ && y`;

function filled(forms: string, ...parts) {
  return fc.tuple(fc.constantFrom(...forms.split(/\s*(?:;;|\n)\s*/)), ...parts).map(([form, ...texts]) => {
    return form.replace(/\$/g, () => `(${texts.shift()})`);
  });
}

const field = fc.constantFrom(...FIELDS);
const constant = fc.constantFrom(...CONSTANTS.split(" "));
const simple = fc.oneof(field, constant);
const operand = fc.oneof(field, filled(VALUE_FORMS, field, simple));
const comparison = fc.oneof(filled(TEST_FORMS, operand, constant), filled(TEST_FORMS, simple, operand));
const logic = fc.oneof(comparison, filled(LOGIC_FORMS, comparison, comparison, comparison));
const source = filled(BODY_FORMS, logic, logic, comparison).map((body) => `(r) => { let x = r.n; ${body} }`);

const orNull = (...values) => fc.constantFrom(...values, null);
const number = orNull(-1, -0, 0, 1, 1.5, 2, 3, Number.NaN, Number.POSITIVE_INFINITY);
const text = orNull("", "1", "10", "2", "a", "ab", "b", "\uffff", "😀");
const date = orNull(new Date(0), new Date(1), new Date(2), dateAt(2, 500), new Date(3), new Date(Number.NaN));
const row = fc.record({
  n: number,
  big: orNull(-1n, 0n, 1n, 2n, 3n),
  s: text,
  at: date,
  flag: orNull(true, false),
  inner: fc.option(fc.record({ n: number }, { noNullPrototype: true })),
  other: fc.oneof(number, text),
});
const rowGroup = fc.record({
  rows: fc.array(row, { minLength: 1, maxLength: 3 }),
  folders: fc.record({ day: text, hour: number, date }),
  lost: fc.constantFrom({}, {}, { min: undefined }, { max: undefined }, { mayBeNull: true }),
});

test("no row that a random filter rules out would pass it, or would have an effect", () => {
  let [ruledOutCount, effectCount] = [0, 0];
  const groups = fc.array(rowGroup, { minLength: 12, maxLength: 12 });
  const cases = sample(fc.tuple(source, groups));
  const functions = compileAll(
    "none",
    SCOPE,
    cases.map(([text]) => text),
  );
  for (const [text, samples] of cases) {
    const condition = conditionOf(functions.get(text));
    const counting = new Function("console", `${SCOPE}; return ${text}`)({ count: () => void effectCount++ });
    const passes = (record) => {
      try {
        return Boolean(counting(record));
      } catch {
        return false;
      }
    };
    for (const { rows, folders, lost } of samples) {
      const known = knownOf(rows, folders, (bounds) => ({ ...bounds, ...lost }));
      if (!condition || !rulesOut([condition], known)) continue;
      ruledOutCount++;
      expect(
        rows.filter((stored) => passes({ ...stored, ...folders })),
        text,
      ).toEqual([]);
      expect(effectCount, text).toBe(0);
    }
  }
  expect(ruledOutCount).toBeGreaterThan(cases.length * 2);
}, 120_000);
