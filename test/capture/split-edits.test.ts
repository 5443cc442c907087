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
