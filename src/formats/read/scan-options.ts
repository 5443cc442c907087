import { inspect } from "node:util";
import { HibanaError } from "../../core/errors.ts";
import { MB } from "../../core/units.ts";
import type { FileFormat, FileScan, ScanOptions } from "../../plan/file-scan.ts";
import { encodingNamed } from "./text-decoding.ts";

interface Rule {
  readonly expected: string;
  accepts(value: unknown): boolean;
}

type Rules = { readonly [Name in keyof ScanOptions]?: Rule };

/** A record becomes one string, and V8's strings end near 512 MiB. */
const LARGEST_RECORD_BYTES = 500 * MB;

function oneOf(...choices: unknown[]): Rule {
  return {
    expected: choices.map((choice) => JSON.stringify(choice)).join(" or "),
    accepts: (value) => choices.includes(value),
  };
}

function wholeNumber(least: number, most: number = Number.POSITIVE_INFINITY): Rule {
  return {
    expected: `a whole number from ${least}${Number.isFinite(most) ? ` to ${most}` : " up"}`,
    accepts: (value) => Number.isSafeInteger(value) && (value as number) >= least && (value as number) <= most,
  };
}

function isEncoding(label: unknown): boolean {
  try {
    return typeof label === "string" && Boolean(encodingNamed(label));
  } catch {
    return false;
  }
}

const FLAG = oneOf(true, false);
const CSV_TYPE = oneOf("string", "number", "integer", "bigint", "boolean", "date");
const STRINGS: Rule = {
  expected: "an array of strings",
  accepts: (value) => Array.isArray(value) && value.every((item) => typeof item === "string"),
};
const MARKER: Rule = {
  expected: "one or more characters other than a quote or a line end",
  accepts: (value) => typeof value === "string" && /^[^"\r\n]+$/.test(value),
};
const SCHEMA: Rule = {
  expected: `an object that gives columns the type ${CSV_TYPE.expected}`,
  accepts: (value) =>
    Object.prototype.toString.call(value) === "[object Object]" &&
    Object.values(value as object).every(CSV_TYPE.accepts),
};

const FILE_RULES: Rules = { splitBytes: wholeNumber(1), minPartitions: wholeNumber(1), withPath: FLAG };
const TEXT_RULES: Rules = {
  ...FILE_RULES,
  encoding: {
    expected: 'the name of a text encoding, such as "windows-1252" or "utf-16le"',
    accepts: isEncoding,
  },
  onInvalidBytes: oneOf("fail", "replace"),
  onBadRecord: oneOf("fail", "skip"),
  maxRecordBytes: wholeNumber(1, LARGEST_RECORD_BYTES),
};

const RULES: Record<FileFormat, Rules> = {
  text: TEXT_RULES,
  wholeText: TEXT_RULES,
  binary: FILE_RULES,
  object: FILE_RULES,
  csv: {
    ...TEXT_RULES,
    header: FLAG,
    delimiter: MARKER,
    skipLines: wholeNumber(0),
    comment: MARKER,
    schema: SCHEMA,
    decimal: oneOf(".", ","),
    dateOrder: oneOf("dmy", "mdy", "ymd"),
    nullValues: STRINGS,
    emptyRows: oneOf("skip", "keep"),
    onShortRow: oneOf("fail", "pad"),
    escape: oneOf('"', "\\"),
  },
  json: { ...TEXT_RULES, layout: oneOf("lines", "array", "values"), decimals: oneOf("exact", "number") },
  parquet: {
    ...FILE_RULES,
    columns: STRINGS,
    onInvalidBytes: TEXT_RULES.onInvalidBytes,
    decimals: oneOf("exact", "number"),
    timestamps: oneOf("exact", "date", "string"),
  },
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
