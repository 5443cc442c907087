import { ALL_FIELDS, LAST_FIELD_BIT } from "../plan/shipped-graph.ts";
import { decimalAt, lastDecimal } from "./quick-number.ts";

const { split: builtInSplit } = String.prototype;

/** Most lines have as many fields as the one before. After a very wide line, that would waste room. */
let expectedCount = 1;
const MOST_EXPECTED = 256;

/**
 * Stands in for `text.split(separator)` where the driver has found every use of the result: see `FieldUses`. A field
 * that is not used is left empty, and one of `numbers` that is a short decimal is given as its number. The separator is
 * one character, which no such decimal holds.
 */
export function quickFields(text: string, separator: string, count: number, texts: number, numbers: number): unknown[] {
  if (text.split !== builtInSplit) return text.split(separator);
  const { length } = text;
  const separatorCode = separator.charCodeAt(0);
  const fields = new Array<unknown>(count === ALL_FIELDS ? expectedCount : count);
  // Begun with a string, the array never changes its kind.
  fields[0] = "";
  let found = 0;
  for (let start = 0, end = 0; start <= length && found !== count; start = end + 1, found++) {
    const bit = 1 << Math.min(found, LAST_FIELD_BIT);
    if (numbers & bit) {
      const decimal = decimalAt(text, start);
      end = lastDecimal.end;
      if (!Number.isNaN(decimal) && (end === length || text.charCodeAt(end) === separatorCode)) {
        fields[found] = decimal;
        continue;
      }
    }
    end = text.indexOf(separator, start);
    if (end === -1) end = length;
    fields[found] = (texts | numbers) & bit ? text.substring(start, end) : "";
  }
  if (fields.length !== found) fields.length = found;
  if (count === ALL_FIELDS) expectedCount = Math.min(found, MOST_EXPECTED);
  return fields;
}
