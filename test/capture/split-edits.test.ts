import { runInThisContext } from "node:vm";
import fc from "fast-check";
import { expect, test } from "vitest";
import { factsOf } from "../../src/capture/syntax/function-facts.ts";
import { splitEdits } from "../../src/capture/syntax/split-edits.ts";
import { newShipper, roundTrip } from "./round-trip.ts";

const compiled = (text) => new Function(`return ${text}`)();

function outcomeOf(call) {
  try {
    return { value: call() };
  } catch (error) {
    return { error: `${error.name}: ${error.message}` };
  }
}

const REWRITTEN = [
  '(line) => line.split(" ")',
  "(line) => line.split(`\\n`).map((field) => field.split('\\u2028'))",
  "(line, separator) => line.split(separator)",
  '(line) => (line).trim()\n.toLowerCase()["split"](",",)',
  '(line) => line.split(",")[1].trim()',
  '(line) => { const all = []\nline.split(",").forEach((field) => all.push(field))\nreturn all }',
  '(line) => { return line.split(",").length + 1 }',
];
const LEFT = [
  '(line) => line?.split(",").length',
  '(line) => line.split(",", 2)',
  "(line) => line.split(/,/)",
  '(line) => line.split(",").mapp()',
  '(line) => line.text.split(",")',
];

test.each([...REWRITTEN, ...LEFT])("%j gives on a worker what it gives on the driver", async (text) => {
  const [original, shipped] = [compiled(text), await roundTrip(compiled(text))];
  expect(String(shipped) !== text).toBe(REWRITTEN.includes(text));

  const textOf = (maxLength) => fc.string({ unit: fc.constantFrom(..." ,\n\u2028aÉ🔥", "\ud83d"), maxLength });
  const odd = fc.constantFrom(null, undefined, 7, [], /,/, new String("a,b"), { split: (...all) => all }, { split: 1 });
  const receivers = fc.oneof(textOf(30), odd, fc.constant("a, ".repeat(500)));
  fc.assert(
    fc.property(receivers, fc.oneof(textOf(2), odd), (line, separator) => {
      expect(outcomeOf(() => shipped(line, separator))).toEqual(outcomeOf(() => original(line, separator)));
    }),
    { seed: 1, numRuns: 400 },
  );
});

/** The functions, each with the count, texts and numbers that its call is given. */
const FIELD_USES = [
  ['(line) => { const f = line.split(","); return [Number(f[1]), f[3]] }', "4,8,2"],
  ['(line) => { const f = line.split(","); return [+f[0], f[0], Number(f[2], 1)] }', "3,1,4"],
  ['(line) => { const f = line.split(","); return f.length < 3 ? null : Number(f[1]) }', "-1,0,2"],
  [
    '(line) => { let f = line.split(","); return [f[1], ...[0, 1, 2, 35, "length"].map((at) => Number(f[at]))] }',
    "-1,2,-3",
  ],
  [
    '(line) => { const f = line.split(","); return [Number(f[31]), f[33], Number(f[30])] }',
    "34,-2147483648,1073741824",
  ],
  ['(line) => { const f = line.split(","); return [f[1e9], f["1"], f[0.5]] }', "-1,-1,0"],
  ['(line) => { const [a, , b, c = 7, [d] = ""] = line.split(","); return [a, Number(b), Number(c), d] }', "5,25,4"],
  ['(line) => { let [a] = line.split(","); a += "!"; return Number(a) }', "1,1,0"],
  ['(line) => { const [] = line.split(","); return 1 }', "0,0,0"],
  ['(line) => line.split(",").map(Number)', "-1,0,-1"],
  ['(line) => Number(line.trim().split(",")[2])', "3,0,4"],
  ['(line) => { const Number = String; return Number(line.split(",")[0]) }', "1,1,0"],
  ['(line) => parseInt(line.split(",")[0], 10) + -line.split(",")[0]', "1,1,0"],
  ['(line) => { const f = line.split(","); return [Number(f[0]), f] }'],
  ['(line) => { const f = line.split(","); return [Number(f[0]), f["jo" + "in"]()] }'],
  ['(line) => { const f = line.split(","); return [Number(f[0]), (f?.join)()] }'],
  ['(line) => { const f = line.split(","); f[0] += 1; return Number(f[0]) }'],
  ['(line) => { const f = line.split(","); f.length = 3; return Number(f[2]) }'],
  ['(line) => { let f = line.split(","); f = [...f]; return Number(f[0]) }'],
  ['(line) => { const [a, ...rest] = line.split(","); return [Number(a), rest] }'],
  ['(line) => { const { 1: a } = line.split(","); return a }'],
  ['(line) => line.split(",").map(String)'],
  ['(line) => Number(line.split(".")[0]) + Number(line.split("-")[0]) + Number(line.split("1")[0])'],
];

test.each(FIELD_USES)("%j is given only the fields that it uses, and cannot tell", async (text, uses) => {
  const [original, shipped] = [compiled(text), await roundTrip(compiled(text))];
  expect(/\.fields\(.*?"\\u002c",(.*?)\)/.exec(String(shipped))?.[1]).toBe(uses);

  const field = fc.oneof(
    fc.string({ unit: fc.constantFrom(..."0019--.. ex+é٣"), maxLength: 4 }),
    fc.stringMatching(/^-?\d{0,17}\.?\d{0,17}$/),
    fc.constantFrom("-0", "-0.0", "1e3", "0x10", "Infinity", "4294967296"),
  );
  fc.assert(
    fc.property(fc.array(field, { maxLength: 40, size: "max" }), (fields) => {
      const line = fields.join();
      expect(outcomeOf(() => shipped(line))).toStrictEqual(outcomeOf(() => original(line)));
    }),
    { seed: 1, numRuns: 200 },
  );
});

test("a captured function named Number is given text", async () => {
  const shipped = await roundTrip(
    compiled('((Number) => (line) => Number(line.split(",")[0]))((field) => typeof field)'),
  );
  expect(shipped("1,2")).toBe("string");
});

test("a global, which may be a getter, is read once", () => {
  const { tree, rewritable } = factsOf('(line) => [text.split(" "), line.split(separator)]');
  expect(splitEdits(tree, rewritable, [])).toEqual([]);
  expect(splitEdits(tree, rewritable, ["separator"])).toHaveLength(2);
});

test("classes are rewritten too", async () => {
  class Row {
    static header = ((line) => line.split(","))("a,b");
    names = ((line) => line.split(","))("c,d");
    cut(line) {
      return line.split(",");
    }
  }
  const shipped = await roundTrip(() => [Row.header, new Row().names, new Row().cut("e,f")].flat());
  expect(shipped()).toEqual([..."abcdef"]);
});

test("an error has the line and column that it has on the driver", async () => {
  const shipper = newShipper();
  const text = '(line) => line.split(",")[1].split(";").length + line.split(" ")[1].length';
  const original = runInThisContext(text, { filename: "/program.js" });
  const shipped = await roundTrip(original, shipper);
  const placeOf = (fn, line) => {
    try {
      return fn(line);
    } catch (error) {
      return /program\.js:\d+:\d+/.exec(shipper.mapStack(error.stack))[0];
    }
  };
  for (const line of [null, 7, "a", "a,b"]) expect(placeOf(shipped, line)).toBe(placeOf(original, line));
});

test("the rewriting leaves a function's hash as it was released", () => {
  expect(newShipper().ship(compiled('(line) => line.split(" ")'), "map").hash).toBe("723a64109c90f76881bfe1aee558ee36");
});
