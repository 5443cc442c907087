import { unwritable } from "../../formats/write/field-errors.ts";
import type { SaveSpec, SaveTarget, SchemaSketch, WrittenFile, WrittenPart } from "../../plan/save.ts";
import { inferFields } from "./inferred-schema.ts";
import type { SaveSettings } from "./save-options.ts";

/** Tells whether `saveSpec` needs a sketch of every partition. */
export function needsSchema({ format, fields }: SaveSettings): boolean {
  return fields === undefined && (format === "csv" || format === "parquet");
}

export function saveSpec(settings: SaveSettings, target: SaveTarget, sketches: readonly SchemaSketch[]): SaveSpec {
  const { format, compression, partitionBy, delimiter, header = true, forSpreadsheet } = settings;
  const fields = needsSchema(settings) ? inferFields(sketches, settings) : settings.fields;
  return {
    ...target,
    format,
    compression,
    partitionBy,
    ...(fields && { fields }),
    ...(format === "csv" && { csv: { delimiter, header, forSpreadsheet } }),
  };
}

/** Gives the files to commit. A `partitionBy` field that no record had is refused, as a likely typing error. */
export function checkedFiles({ partitionBy }: SaveSettings, parts: readonly WrittenPart[]): WrittenFile[] {
  const seen = new Set(parts.flatMap((part) => part.partitionFieldsSeen));
  const unseen = partitionBy.find((field) => !seen.has(field));
  if (unseen !== undefined && parts.some((part) => part.records > 0)) {
    throw unwritable(unseen, "it is in partitionBy, but no record has it. Check its spelling.");
  }
  return parts.flatMap((part) => part.files);
}
