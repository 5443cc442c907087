// How a CSV or Parquet save fits the files that it leaves in its folder.

import { isDeepStrictEqual } from "node:util";
import { HibanaError } from "../../core/errors.ts";
import { writerOf } from "../../formats/formats.ts";
import { fitFields } from "../../formats/write/folder-fit.ts";
import type { FolderFit, FolderSchema, KnownSchemas, SaveSpec, WrittenFile } from "../../plan/save.ts";
import type { Committer } from "../commit/committer.ts";
import { mergeFields } from "./folder-schema.ts";
import type { SaveSettings } from "./save-options.ts";

export interface Written {
  readonly files: readonly WrittenFile[];
  readonly spec: SaveSpec;
}

/**
 * Runs `write` with the schema to fit. Which files a save of some partitions leaves is known only once it has written,
 * and it may leave none. So it writes its own columns first, and writes again only if those prove not to fit.
 */
export async function writeToFit(
  committer: Committer,
  settings: SaveSettings,
  write: (folder: FolderSchema | undefined) => Promise<Written>,
): Promise<Written> {
  const first = await write(await committer.schemaBeside());
  if (settings.append) return first;
  const folder = await committer.schemaBeside(first.files);
  if (folder === undefined || fits(first, folder, settings)) return first;
  const second = await write(folder);
  // An RDD that is not repeatable may have chosen other folders this time.
  if (fits(second, await committer.schemaBeside(second.files), settings)) return second;
  throw new HibanaError(
    "BAD_VALUE",
    "Cannot save an RDD whose partition folders change each time it is computed. Cache it first.",
  );
}

function fits({ spec }: Written, folder: FolderSchema | undefined, settings: SaveSettings): boolean {
  try {
    return isDeepStrictEqual(spec.fields, fitFields(spec.fields, folderFit(folder, settings)));
  } catch {
    // The values may still fit the folder's types. If not, the second pass says why.
    return false;
  }
}

/** Puts the folder's types in place of the inputs', so that inference keeps them for all values that fit. */
export function adoptTypes(known: KnownSchemas, folder: FolderSchema | undefined): KnownSchemas {
  if (folder === undefined || folder.csv !== undefined) return known;
  const inputs = known.inputs.length > 0 ? known.inputs : [[]];
  return { ...known, inputs: inputs.map((fields) => mergeFields(fields, folder.fields)) };
}

export function folderFit(folder: FolderSchema | undefined, settings: SaveSettings): FolderFit | undefined {
  if (folder === undefined) return undefined;
  const { partitionBy, delimiter, header = true } = settings;
  // Some Parquet writers keep the fields of partitionBy in the files too.
  const fields = folder.csv ? folder.fields : folder.fields.filter(({ name }) => !partitionBy.includes(name));
  const declaredNames = (settings.fields ?? settings.typedFields).map(({ name }) => name);
  return { ...folder, fields, declaredNames, delimiter, header };
}

/** Describes the files that a save has written. */
export function schemaOf({ format, fields, csv }: SaveSpec): FolderSchema | undefined {
  const { columns } = writerOf({ format });
  if (!columns?.areFixed) return undefined;
  if (!columns.areFlat || csv === undefined) return fields && { fields };
  return { fields: fields ?? [], csv: { delimiter: csv.delimiter, hasHeader: csv.header && fields !== undefined } };
}
