import { HibanaError } from "../../core/errors.ts";
import type { FileFormat } from "../file-format.ts";
import { readByLines } from "../read/line-format.ts";
import { FLAG, oneOf, type Rule, type Rules, STRINGS, TEXT_RULES, wholeNumber } from "../read/option-rules.ts";
import { SCALAR_TYPES, TEXT_SCALAR_TYPES } from "../write/scalar-types.ts";
import { CSV_DRAFTS } from "./drafts.ts";
import { csvEncoder, PLAIN_CSV } from "./encoder.ts";
import { csvSchemaOf, withKnownColumns } from "./known-columns.ts";
import { csvRecords } from "./records.ts";
import { CSV_LAYOUT, CSV_PROBES, type CsvFileLayout, type ProbedSplit } from "./split-probes.ts";
import { cellConverter, FOLDER_SPELLING, Misfit } from "./values.ts";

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

const CSV_RULES: Rules = {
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
  folderColumns: FLAG,
};

export const CSV: FileFormat = {
  optionRules: CSV_RULES,
  hasFields: true,
  prepare: withKnownColumns,
  probes: CSV_PROBES,

  otherFolderValues(options, name, text) {
    const { schema, header = true } = options;
    // Such rows are arrays.
    if (!header && !schema) return [undefined];
    if (text === null) return [];
    const type = schema && Object.hasOwn(schema, name) ? schema[name] : "string";
    const value = cellConverter(type, FOLDER_SPELLING, options)(text);
    return value instanceof Misfit ? [] : [value];
  },

  ...readByLines<CsvFileLayout>({
    ...CSV_LAYOUT,
    records(open, scan, reject, split: ProbedSplit) {
      const { path, partitionColumns = [] } = split;
      const lineState = split.start > 0 ? split.lineState : "between";
      if (lineState === undefined) throw new HibanaError("BAD_ARGUMENT", `A split of ${path} was not probed.`);
      const csvSplit = { ...open, dialect: open.layout.csv, lineState, partitionColumns };
      return csvRecords(csvSplit, scan.options, reject, scan.fields);
    },
  }),

  async declaredSchemas({ options: { schema } }) {
    return schema ? [Object.entries(schema).map(([name, type]) => ({ name, type: SCALAR_TYPES[type] }))] : [];
  },

  writer: {
    extension: ".csv",
    options: ["schema", "types", "delimiter", "header", "forSpreadsheet"],
    compressions: ["none", "gzip"],
    columns: { areFixed: true, areFlat: true, scalarTypes: TEXT_SCALAR_TYPES },
    readSchema: csvSchemaOf,
    drafts: CSV_DRAFTS,
    loadEncoder: async (spec) => () => csvEncoder(spec.fields, spec.csv ?? PLAIN_CSV),
  },
};
