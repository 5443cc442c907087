import { quickFields } from "./quick-fields.ts";

const { split: builtInSplit } = String.prototype;

/** Past this, the call's fixed cost no longer matters. */
const LONGEST_LINE_CHARS = 1024;

/**
 * Stands in for `text.split(separator)` in shipped code. V8 leaves optimized code for each such call, so short lines
 * are cut at one character here, and every other case goes to the method.
 */
function quickSplit(text: string, separator: string): string[] {
  const isLine = typeof text === "string" && text.length <= LONGEST_LINE_CHARS && text.split === builtInSplit;
  if (!isLine || typeof separator !== "string" || separator.length !== 1) return text.split(separator);
  let end = text.indexOf(separator);
  if (end === -1) return [text];
  // Begun with a string, the array never changes its kind, and V8 can push to it without a call.
  const fields = [text.substring(0, end)];
  while (end !== -1) {
    const start = end + 1;
    end = text.indexOf(separator, start);
    const field = text.substring(start, end === -1 ? text.length : end);
    fields.push(field);
  }
  return fields;
}

/** What rewritten calls use. `result` keeps a call a call: V8 gives other columns to errors after a parenthesis. */
export const splitHook: object = {
  split: quickSplit,
  fields: quickFields,
  result: (fields: unknown): unknown => fields,
};
