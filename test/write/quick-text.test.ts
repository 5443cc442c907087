import fc from "fast-check";
import { expect, test } from "vitest";
import { csvEncoder } from "../../src/formats/csv/encoder.ts";
import { jsonText } from "../../src/formats/json/text.ts";
import { TEXT_SCALAR_TYPES } from "../../src/formats/write/scalar-types.ts";
import { instantText } from "../../src/formats/write/times.ts";

const RUNS = { seed: 14, numRuns: 3000 };
const awkward = fc.constantFrom(...'",;\t|\r\n\x01\0 \\#=+-@＝\ufeff\u2028é🚀aaaaa11', "sep=", "\ud800");
const text = fc.string({ unit: awkward, maxLength: 4 });

test("a date is spelled as toISOString spells it", () => {
  const property = fc.property(fc.date({ noInvalidDate: true }), (date) => instantText(date) === date.toISOString());
  fc.assert(property, RUNS);
});

test("JSON beside a bigint is spelled as JSON.stringify spells it", () => {
  const value = fc.oneof(text, fc.integer(), fc.constantFrom(null, undefined, true), fc.date({ noInvalidDate: true }));
  const property = fc.property(fc.dictionary(text, value, { maxKeys: 3 }), fc.bigInt(), (row, big) => {
    expect(jsonText([big, row])).toBe(`[${big},${JSON.stringify(row)}]`);
  });
  fc.assert(property, RUNS);
});

test("a CSV row is spelled alike by generated code and by the rules, which get the rows that are arrays", () => {
  const types = [{ kind: "decimal", precision: 5, scale: 3 }, ...Object.values(TEXT_SCALAR_TYPES).filter(Boolean)];
  const type = fc.oneof({ arbitrary: fc.constant({ kind: "any" }), weight: 3 }, fc.constantFrom(...types));
  const odd = fc.constantFrom(null, -0, 1.234, true, new Date(0), new Date(Number.NaN), []);
  const value = fc.oneof({ arbitrary: text, weight: 4 }, odd, fc.integer(), fc.double(), fc.bigInt(), fc.date());
  const dialects = fc.record({ delimiter: fc.constantFrom(...",;\t|"), forSpreadsheet: fc.boolean() });
  const property = fc.property(type, value, value, dialects, (type, a, b, dialect) => {
    const fields = [
      { name: "a", type },
      { name: "b", type: { kind: "any" } },
    ];
    const lineOf = (record) => {
      try {
        return String(csvEncoder(fields, { ...dialect, header: true }).encode([record]));
      } catch (error) {
        return error.message;
      }
    };
    expect(lineOf({ a, b })).toBe(lineOf([a, b]));
  });
  fc.assert(property, RUNS);
});
