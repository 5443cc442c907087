// A `name=value` folder vouches for one field of every record below it: the field holds the folder's text, or a value
// that the text spells. Reads check this, so a filter that none of those values passes rules out the whole folder.
import { inspect } from "node:util";
import type { Batch } from "../../core/batches.ts";
import { dateAt, extraNanosecondsOf } from "../../core/precise-date.ts";
import type { FileScan, FileSplit, PartitionColumns } from "../../plan/file-scan.ts";
import { rulesOut } from "../../plan/row-condition.ts";
import { formatOf } from "../formats.ts";
import { badInput, quoted } from "./input-errors.ts";

/** Whether it is proven that no record below folders with these values passes a scan's filters. */
export type FolderTest = (columns: PartitionColumns) => boolean;

const NUMBER = /^([+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|-?Infinity|NaN)$/;
const INTEGER = /^[+-]?\d+$/;
const BOOLEAN = /^(true|false)$/i;
const DATE = /^((?:\d{4}|[+-]\d{6})-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d)?(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d)?)?$/;

export function hasFolderColumns(scan: FileScan): boolean {
  return formatOf(scan).hasFields && scan.options.folderColumns !== false;
}

/** Gives nothing if the scan has no conditions. */
export function folderTestOf(scan: FileScan): FolderTest | undefined {
  const { conditions = [] } = scan;
  if (conditions.length === 0 || !hasFolderColumns(scan)) return undefined;
  const answers = new Map<string, boolean>();
  return (columns) => {
    if (columns.length === 0) return false;
    const possibleValuesOf = (name: string): unknown[] | undefined => {
      const column = columns.find(([other]) => other === name);
      const values = column && possibleValues(scan, ...column);
      return values?.includes(undefined) && isBuiltIn(name) ? undefined : values;
    };
    const key = JSON.stringify(columns);
    const answer = answers.get(key) ?? rulesOut(conditions, { folderValues: new Map(), possibleValuesOf });
    answers.set(key, answer);
    return answer;
  };
}

/** A record that was not given such a field, as an array is not, may still have a property of that name. */
function isBuiltIn(name: string): boolean {
  return INTEGER.test(name) || [[], "", 0].some((value) => name in Object(value));
}

/** Refuses a record whose own field contradicts its folder. Fields that the job does not read are not looked at. */
export function checkFolderValues(scan: FileScan, { path, partitionColumns = [] }: FileSplit, records: Batch): void {
  const { fields = true } = scan;
  for (const [name, text] of partitionColumns) {
    if (fields !== true && !fields.has(name)) continue;
    let allowed: unknown[] | undefined;
    let lastAgreed: unknown = text;
    for (const record of records) {
      const value = (record as Record<string, unknown> | null)?.[name];
      if (value === lastAgreed || !hasField(record, name)) continue;
      allowed ??= possibleValues(scan, name, text);
      if (!allowed.some((other) => isSame(value, other))) {
        const shown = inspect(value, { depth: 0, maxArrayLength: 3, maxStringLength: 60, breakLength: Infinity });
        throw badInput(
          path,
          `a record's own field ${quoted(name)} is ${shown}, but its folder says ${text === null ? text : quoted(text)}. ` +
            "Correct one of them, or set folderColumns: false to ignore folder names.",
        );
      }
      // Zero equals its negative, which the folder may not spell.
      if (value !== 0) lastAgreed = value;
    }
  }
}

function hasField(record: unknown, name: string): boolean {
  return typeof record === "object" && record !== null && !Array.isArray(record) && Object.hasOwn(record, name);
}

function isSame(a: unknown, b: unknown): boolean {
  if (!(a instanceof Date && b instanceof Date)) return Object.is(a, b);
  return a.getTime() === b.getTime() && extraNanosecondsOf(a) === extraNanosecondsOf(b);
}

function possibleValues(scan: FileScan, name: string, text: string | null): unknown[] {
  return [...valuesSpeltBy(text), ...(formatOf(scan).otherFolderValues?.(scan.options, name, text) ?? [])];
}

/** The text comes first, and the plainest of its other values last. */
export function valuesSpeltBy(text: string | null): unknown[] {
  // Writers put empty strings in the folder for null too.
  if (text === null) return [null, ""];
  if (BOOLEAN.test(text)) return [text, text.toLowerCase() === "true"];
  if (NUMBER.test(text)) {
    const number = Number(text);
    if (INTEGER.test(text)) return [text, number, BigInt(text)];
    return Number.isSafeInteger(number) ? [text, number, BigInt(number)] : [text, number];
  }
  const date = dateSpeltBy(text);
  return date ? [text, date] : [text];
}

/** A time with no zone is taken as UTC, as the readers take it. */
function dateSpeltBy(text: string): Date | undefined {
  const [, day, time = "00:00", seconds = ":00", fraction = "", zone = "Z"] = DATE.exec(text) ?? [];
  if (day === undefined) return undefined;
  const digits = fraction.padEnd(9, "0");
  const epochMs = Date.parse(`${day}T${time}${seconds}.${digits.slice(0, 3)}${zone}`);
  return Number.isNaN(epochMs) ? undefined : dateAt(epochMs, Number(digits.slice(3)));
}
