import { writerOf } from "../../formats/formats.ts";
import { fieldNotSeen } from "../../formats/write/field-errors.ts";
import { fitFields } from "../../formats/write/folder-fit.ts";
import type { KnownSchemas, SaveSpec, SaveTarget, WrittenFile, WrittenPart } from "../../plan/save.ts";
import type { SaveSettings } from "./save-options.ts";

/** `copyFolder` is a scratch folder of this save's own. */
export function saveSpec(
  settings: SaveSettings,
  target: SaveTarget,
  known: KnownSchemas,
  copyFolder: string,
): SaveSpec {
  const { format, compression, partitionBy, typedFields, delimiter, header = true, forSpreadsheet } = settings;
  const isInferred = settings.fields === undefined && writerOf(settings).columns?.areFixed === true;
  const fields = isInferred ? undefined : fitFields(settings.fields, target.fit);
  return {
    ...target,
    format,
    compression,
    partitionBy,
    typedFields,
    ...(writerOf(settings).columns?.areFixed === false && { known }),
    ...(fields && { fields }),
    ...(isInferred && { inference: { known, header: settings.header, copyFolder } }),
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
