import { writerOf } from "../../formats/formats.ts";
import { fieldNotSeen } from "../../formats/write/field-errors.ts";
import { fitFields } from "../../formats/write/folder-fit.ts";
import type { KnownSchemas, SaveSpec, SaveTarget, SchemaSketch, WrittenFile, WrittenPart } from "../../plan/save.ts";
import { inferFields } from "./inferred-schema.ts";
import type { SaveSettings } from "./save-options.ts";

/** Tells whether `saveSpec` needs a sketch of every partition. */
export function needsSchema({ format, fields }: SaveSettings): boolean {
  return fields === undefined && writerOf({ format }).columns?.areFixed === true;
}

export function saveSpec(
  settings: SaveSettings,
  target: SaveTarget,
  known: KnownSchemas,
  sketches: readonly SchemaSketch[],
): SaveSpec {
  const { format, compression, partitionBy, typedFields, delimiter, header = true, forSpreadsheet } = settings;
  const own = needsSchema(settings) ? inferFields(sketches, known, settings) : settings.fields;
  const fields = fitFields(own, target.fit);
  return {
    ...target,
    format,
    compression,
    partitionBy,
    typedFields,
    ...(writerOf(settings).columns?.areFixed === false && { known }),
    ...(fields && { fields }),
    csv: { delimiter, header, forSpreadsheet },
  };
}

/** Gives the files to commit. A field of `partitionBy` or `types` that no record had is refused, as a likely typo. */
export function checkedFiles({ partitionBy, typedFields }: SaveSettings, parts: readonly WrittenPart[]): WrittenFile[] {
  if (parts.some((part) => part.records > 0)) {
    const partitionFieldsSeen = new Set(parts.flatMap((part) => part.partitionFieldsSeen));
    const typedFieldsSeen = new Set(parts.flatMap((part) => part.typedFieldsSeen));
    for (const name of partitionBy) if (!partitionFieldsSeen.has(name)) throw fieldNotSeen(name, "partitionBy");
    for (const { name } of typedFields) if (!typedFieldsSeen.has(name)) throw fieldNotSeen(name, "types");
  }
  return parts.flatMap((part) => part.files);
}
