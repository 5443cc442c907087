import type { ClassRegistry } from "../../core/class-registry.ts";
import { MB } from "../../core/units.ts";
import type { SaveSpec } from "../../plan/save.ts";
import { csvEncoder } from "../csv/encoder.ts";
import { jsonText } from "../json/text.ts";
import { objectFileEncoder } from "../object/object-file.ts";
import { isRow, notARow } from "./field-errors.ts";
import { type FileEncoder, lineEncoder } from "./file-encoder.ts";
import { typeChecker } from "./fit-schema.ts";
import { KnownTypes, NO_SCHEMAS } from "./known-types.ts";
import { textEncoder } from "./text-lines.ts";

const ROW_GROUP_BYTES = 64 * MB;
/** With `partitionBy`, several files are open at once. */
const SHARED_ROW_GROUP_BYTES = 16 * MB;
const PLAIN_CSV = { delimiter: ",", header: true, forSpreadsheet: false };

/** Gives a function that makes an encoder for each file of the save. */
export async function loadEncoder(spec: SaveSpec, classes: ClassRegistry): Promise<() => FileEncoder> {
  const isPartitioned = spec.partitionBy.length > 0;
  switch (spec.format) {
    case "text":
      return () => textEncoder(isPartitioned);
    case "json": {
      const lineOf = jsonLine(spec);
      return () => lineEncoder(lineOf, "\n");
    }
    case "csv":
      return () => csvEncoder(spec.fields, spec.csv ?? PLAIN_CSV);
    case "object":
      return () => objectFileEncoder(classes, spec.compression !== "none");
    case "parquet": {
      const { ParquetEncoder } = await import("../parquet/encoder.ts");
      const rowGroupBytes = isPartitioned ? SHARED_ROW_GROUP_BYTES : ROW_GROUP_BYTES;
      return () => new ParquetEncoder(spec.fields ?? [], spec.compression, rowGroupBytes);
    }
  }
}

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
