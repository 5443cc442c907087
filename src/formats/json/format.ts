import type { SaveSpec } from "../../plan/save.ts";
import type { FileFormat } from "../file-format.ts";
import { recordLimitBytes } from "../read/input-errors.ts";
import { readByLines } from "../read/line-format.ts";
import { FLAG, oneOf, TEXT_RULES } from "../read/option-rules.ts";
import { isRow, notARow } from "../write/field-errors.ts";
import { lineEncoder } from "../write/file-encoder.ts";
import { typeChecker } from "../write/fit-schema.ts";
import { KnownTypes, NO_SCHEMAS } from "../write/known-types.ts";
import { TEXT_SCALAR_TYPES } from "../write/scalar-types.ts";
import { detectJsonLayout, type JsonFileLayout } from "./layout.ts";
import { jsonRecords } from "./records.ts";
import { jsonText } from "./text.ts";

export const JSON_FORMAT: FileFormat = {
  optionRules: {
    ...TEXT_RULES,
    folderColumns: FLAG,
    layout: oneOf("lines", "array", "values"),
    decimals: oneOf("exact", "number", "string"),
  },
  hasFields: true,
  // A record that is not an object gets no fields from its folders.
  otherFolderValues: () => [undefined],

  ...readByLines<JsonFileLayout>({
    // Brackets and backslashes are found by byte, and some encodings use those bytes inside characters.
    needsUtf8: true,
    mayBeOneLine: (options) => options.layout !== "lines",
    async layoutOf(layout, content, { options }, file) {
      const json = options.layout ?? (await detectJsonLayout(content, file, recordLimitBytes(options)));
      return { ...layout, json, isSplittable: layout.isSplittable && json !== "array" };
    },
    records: (open, scan, reject, split) =>
      jsonRecords(open, scan.options, split.partitionColumns ?? [], reject, scan.fields),
  }),

  writer: {
    extension: ".json",
    options: ["schema", "types"],
    compressions: ["none", "gzip"],
    columns: { areFixed: false, areFlat: false, scalarTypes: TEXT_SCALAR_TYPES },
    callsToJson: true,
    // Arrow refuses an empty JSON file.
    omitsEmptyParts: true,
    async loadEncoder(spec) {
      const lineOf = jsonLine(spec);
      return () => lineEncoder(lineOf, "\n");
    },
  },
};

function jsonLine({ fields, known = NO_SCHEMAS }: SaveSpec): (record: unknown) => string {
  const knownTypes = KnownTypes.of(known);
  if (fields === undefined) return (record) => jsonText(record, knownTypes);
  const check = typeChecker({ kind: "struct", fields }, "");
  return (record) => {
    if (!isRow(record)) throw notARow("", record);
    check(record);
    return jsonText(record, knownTypes);
  };
}
