import { inspect } from "node:util";
import { HibanaError } from "../../core/errors.ts";
import type { FileFormat, FileScan } from "../../plan/file-scan.ts";
import { CSV_RULES } from "../csv/option-rules.ts";
import { PARQUET_RULES } from "../parquet/option-rules.ts";
import { FILE_RULES, oneOf, type Rules, TEXT_RULES } from "./option-rules.ts";

const RULES: Record<FileFormat, Rules> = {
  text: TEXT_RULES,
  wholeText: TEXT_RULES,
  binary: FILE_RULES,
  object: FILE_RULES,
  csv: CSV_RULES,
  json: { ...TEXT_RULES, layout: oneOf("lines", "array", "values"), decimals: oneOf("exact", "number", "string") },
  parquet: PARQUET_RULES,
};

/** Checks the options and copies them, so that changing them later changes no RDD. */
export function fileScan(format: FileFormat, options: unknown = {}): FileScan {
  const source = format === "wholeText" || format === "binary" ? `${format}Files` : `${format}File`;
  const refuse = (problem: string): HibanaError => new HibanaError("BAD_ARGUMENT", `${source}: ${problem}.`);
  if (typeof options !== "object" || options === null || Array.isArray(options)) {
    throw refuse(`options must be an object, such as { minPartitions: 4 }, not ${inspect(options)}`);
  }
  const rules = new Map(Object.entries(RULES[format]));
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  for (const [name, value] of given) {
    const rule = rules.get(name);
    if (!rule) throw refuse(`there is no option "${name}". The options are ${[...rules.keys()].join(", ")}`);
    if (!rule.accepts(value)) throw refuse(`${name} must be ${rule.expected}, not ${inspect(value)}`);
  }
  return { format, options: structuredClone(Object.fromEntries(given)) };
}
