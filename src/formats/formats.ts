import { HibanaError } from "../core/errors.ts";
import type { FileScan } from "../plan/file-scan.ts";
import { CSV } from "./csv/format.ts";
import type { FileFormat, FormatWriter } from "./file-format.ts";
import { JSON_FORMAT } from "./json/format.ts";
import { OBJECT } from "./object/format.ts";
import { PARQUET } from "./parquet/format.ts";
import { checkedOptions } from "./read/option-rules.ts";
import { TEXT } from "./text/format.ts";
import { BINARY, WHOLE_TEXT } from "./text/whole-files.ts";

/** Every format, by the name that plans carry to workers. */
const FORMATS = {
  text: TEXT,
  csv: CSV,
  json: JSON_FORMAT,
  parquet: PARQUET,
  object: OBJECT,
  wholeText: WHOLE_TEXT,
  binary: BINARY,
} satisfies Record<string, FileFormat>;

export type FormatName = keyof typeof FORMATS;

/** The format of a scan or a save. */
export function formatOf({ format }: { readonly format: string }): FileFormat {
  return FORMATS[format as FormatName];
}

export function writerOf(save: { readonly format: string }): FormatWriter {
  const { writer } = formatOf(save);
  if (!writer) throw new HibanaError("BAD_ARGUMENT", `The ${save.format} format can only be read.`);
  return writer;
}

/** Checks a source's options and copies them, so that changing them later changes no RDD. */
export function fileScan(format: FormatName, options: unknown = {}): FileScan {
  const { optionRules, givesWholeFiles } = FORMATS[format];
  return { format, options: checkedOptions(`${format}${givesWholeFiles ? "Files" : "File"}`, options, optionRules) };
}
