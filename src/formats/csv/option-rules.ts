import { FLAG, oneOf, type Rule, type Rules, STRINGS, TEXT_RULES, wholeNumber } from "../read/option-rules.ts";

const CSV_TYPE = oneOf(
  "string",
  "number",
  "integer",
  "bigint",
  "boolean",
  "date",
  "day",
  "timestamp(us)",
  "timestamp(ns)",
);
const MARKER: Rule = {
  expected: "one or more characters other than a quote or a line end",
  accepts: (value) => typeof value === "string" && /^[^"\r\n]+$/.test(value),
};
const QUOTE: Rule = {
  expected: "false, or one character other than a letter of ASCII, digit, space, backslash, comma, semicolon or bar",
  accepts: (value) => value === false || (typeof value === "string" && /^[^a-z\d\s\\,;|]$/i.test(value)),
};
const SCHEMA: Rule = {
  expected: `an object that gives columns the type ${CSV_TYPE.expected}`,
  accepts: (value) =>
    Object.prototype.toString.call(value) === "[object Object]" &&
    Object.values(value as object).every(CSV_TYPE.accepts),
};

export const CSV_RULES: Rules = {
  ...TEXT_RULES,
  header: FLAG,
  delimiter: MARKER,
  skipLines: wholeNumber(0),
  comment: MARKER,
  schema: SCHEMA,
  decimal: oneOf(".", ","),
  decimals: oneOf("exact", "number"),
  dateOrder: oneOf("dmy", "mdy", "ymd"),
  nullValues: STRINGS,
  emptyRows: oneOf("skip", "keep"),
  onShortRow: oneOf("fail", "pad"),
  quote: QUOTE,
  escape: oneOf('"', "\\"),
  escapeUnquoted: FLAG,
  multiLine: FLAG,
};
