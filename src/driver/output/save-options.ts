import { HibanaError } from "../../core/errors.ts";
import { writerOf } from "../../formats/formats.ts";
import { isRow } from "../../formats/write/field-errors.ts";
import type { AnySaveOptions, CsvSaveOptions, Field, ParquetCompression, SaveFormat } from "../../plan/save.ts";
import { parseSchema } from "./declared-schema.ts";

/** A save's options, checked and with their defaults. */
export interface SaveSettings {
  readonly format: SaveFormat;
  readonly append: boolean;
  readonly overwrite: boolean | "all";
  readonly compression: ParquetCompression;
  readonly partitionBy: readonly string[];
  readonly targetFileBytes: number | undefined;
  /** The declared columns, without those of `partitionBy`. */
  readonly fields: readonly Field[] | undefined;
  /** The columns of the `types` option. */
  readonly typedFields: readonly Field[];
  readonly delimiter: string;
  readonly header: boolean | undefined;
  readonly forSpreadsheet: boolean;
}

const COMMON_OPTIONS = ["append", "overwrite", "compression", "partitionBy", "targetFileBytes"];

export function checkSaveOptions(format: SaveFormat, given: AnySaveOptions): SaveSettings {
  if (!isRow(given)) throw badOption("A save's options must be an object, such as { overwrite: true }.");
  const { options: ownOptions, compressions } = writerOf({ format });
  const optionNames = [...COMMON_OPTIONS, ...ownOptions];
  for (const [name, value] of Object.entries(given)) {
    if (value !== undefined && !optionNames.includes(name)) {
      throw badOption(`A save in the ${format} format has no option "${name}". It takes ${optionNames.join(", ")}.`);
    }
  }
  const options = given as CsvSaveOptions;
  const partitionBy = checkPartitionBy(options.partitionBy ?? []);
  if (options.schema !== undefined && options.types !== undefined) {
    throw badOption("A save takes schema, which names every column, or types, which names some. Give only one.");
  }
  const declared = options.schema === undefined ? undefined : parseSchema("schema", options.schema, format);
  const fields = declared?.filter(({ name }) => !partitionBy.includes(name));
  if (fields?.length === 0) throw badOption("The schema needs a column that is not in partitionBy.");
  const append = oneOf("append", options.append, [false, true]);
  const overwrite = oneOf("overwrite", options.overwrite, [false, true, "all"]);
  if (append && overwrite)
    throw badOption("A save takes append, which keeps earlier files, or overwrite. Give only one.");
  return {
    format,
    append,
    overwrite,
    compression: oneOf("compression", options.compression, compressions),
    partitionBy,
    targetFileBytes: checkTargetFileBytes(options.targetFileBytes),
    fields,
    typedFields: options.types === undefined ? [] : parseSchema("types", options.types, format),
    delimiter: checkDelimiter(options.delimiter ?? ","),
    header: oneOf("header", options.header, [undefined, true, false]),
    forSpreadsheet: oneOf("forSpreadsheet", options.forSpreadsheet, [false, true]),
  };
}

/** The first choice is the default. */
function oneOf<const T>(name: string, value: T | undefined, choices: readonly T[]): T {
  if (value === undefined) return choices[0];
  if (choices.includes(value)) return value;
  const listed = choices.filter((choice) => choice !== undefined).map((choice) => JSON.stringify(choice));
  throw badOption(`The option ${name} must be one of ${listed.join(", ")}.`);
}

function checkPartitionBy(fields: readonly string[]): string[] {
  const isValid = Array.isArray(fields) && fields.every((field) => typeof field === "string" && field !== "");
  if (isValid && new Set(fields).size === fields.length) return [...fields];
  throw badOption('partitionBy must be an array of different field names, such as ["day"].');
}

function checkTargetFileBytes(bytes: number | undefined): number | undefined {
  if (bytes === undefined || (Number.isSafeInteger(bytes) && bytes >= 0)) return bytes;
  throw badOption("targetFileBytes must be a whole number of bytes, such as 128 * 2 ** 20, or 0 to join no outputs.");
}

function checkDelimiter(delimiter: string): string {
  if (typeof delimiter === "string" && /^[^"\r\n\p{Surrogate}]$/u.test(delimiter)) return delimiter;
  throw badOption("The delimiter must be one character, and not a quote or a line break.");
}

function badOption(message: string): HibanaError {
  return new HibanaError("BAD_ARGUMENT", message);
}
