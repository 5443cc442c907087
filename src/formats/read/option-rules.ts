import { inspect } from "node:util";
import { HibanaError } from "../../core/errors.ts";
import { MB } from "../../core/units.ts";
import type { ScanOptions } from "../../plan/file-scan.ts";
import { encodingNamed } from "./text-decoding.ts";

export interface Rule {
  readonly expected: string;
  accepts(value: unknown): boolean;
}

export type Rules = { readonly [Name in keyof ScanOptions]?: Rule };

/** A record becomes one string, and V8's strings end near 512 MiB. */
const LARGEST_RECORD_BYTES = 500 * MB;

export function oneOf(...choices: unknown[]): Rule {
  return {
    expected: choices.map((choice) => JSON.stringify(choice)).join(" or "),
    accepts: (value) => choices.includes(value),
  };
}

export function wholeNumber(least: number, most: number = Number.POSITIVE_INFINITY): Rule {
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

function namesFolder(option: unknown): boolean {
  const { saveTo, ...others } = Object(option);
  return typeof saveTo === "string" && saveTo !== "" && Object.keys(others).length === 0;
}

export const FLAG = oneOf(true, false);
export const STRINGS: Rule = {
  expected: "an array of strings",
  accepts: (value) => Array.isArray(value) && value.every((item) => typeof item === "string"),
};
export const FILE_RULES: Rules = {
  splitBytes: wholeNumber(1),
  minPartitions: wholeNumber(1),
  withPath: FLAG,
  rawFiles: FLAG,
};
export const TEXT_RULES: Rules = {
  ...FILE_RULES,
  encoding: {
    expected: 'the name of a text encoding, such as "windows-1252" or "utf-16le"',
    accepts: isEncoding,
  },
  onInvalidBytes: oneOf("fail", "replace"),
  forceText: FLAG,
  lineEnd: oneOf("\n", "\r"),
  onBadRecord: {
    expected: '"fail", "skip" or { saveTo: folder }',
    accepts: (value) => value === "fail" || value === "skip" || namesFolder(value),
  },
  maxRecordBytes: wholeNumber(1, LARGEST_RECORD_BYTES),
};

/** Gives a copy of the options, without those that are undefined. `source` names the method that took them. */
export function checkedOptions(source: string, options: unknown, allowed: Rules): ScanOptions {
  const refuse = (problem: string): HibanaError => new HibanaError("BAD_ARGUMENT", `${source}: ${problem}.`);
  if (typeof options !== "object" || options === null || Array.isArray(options)) {
    throw refuse(`options must be an object, such as { minPartitions: 4 }, not ${inspect(options)}`);
  }
  const rules = new Map(Object.entries(allowed));
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  for (const [name, value] of given) {
    const rule = rules.get(name);
    if (!rule) throw refuse(`there is no option "${name}". The options are ${[...rules.keys()].join(", ")}`);
    if (!rule.accepts(value)) throw refuse(`${name} must be ${rule.expected}, not ${inspect(value)}`);
  }
  return structuredClone(Object.fromEntries(given));
}
