import { HibanaError } from "../../core/errors.ts";
import type { CsvSchema, CsvType } from "../../plan/csv-options.ts";
import { badInput, quoted, quotedList } from "../read/input-errors.ts";
import { comparableName } from "./header.ts";
import type { CsvHead } from "./sample.ts";

export interface CsvColumn {
  readonly name: string;
  readonly type: CsvType;
}

const MOST_COLUMNS = 100_000;

/** A header's columns, under the schema's spelling and types where it names them. Every name comes out different. */
export function columnsOf(header: readonly string[], schema: CsvSchema, { path, isSavedPart }: CsvHead): CsvColumn[] {
  if (header.length > MOST_COLUMNS) {
    const problem = `its header has over ${MOST_COLUMNS} columns. To read its rows as arrays, set header: false and no schema.`;
    throw new HibanaError("TOO_LARGE", `Cannot read ${path}: ${problem}`);
  }
  const typed = new Map<number, CsvColumn>();
  // A save writes its fields' names as they are, the empty one too.
  const names = isSavedPart && new Set(header).size === header.length ? header : distinctNames(header);
  const exact = new Map(names.map((name, index) => [name, index]));
  const comparable = names.map(comparableName);
  for (const [name, type] of Object.entries(schema)) {
    const wanted = comparableName(name);
    const index = exact.get(name) ?? comparable.indexOf(wanted);
    if (index < 0) {
      const problem = `schema names ${quoted(name)}, which is not among the header's columns: ${quotedList(names)}.`;
      throw badInput(
        path,
        `${problem} Correct the schema; or, if this row is data, set header: false and name every column in order.`,
      );
    }
    if ((!exact.has(name) && comparable.lastIndexOf(wanted) !== index) || typed.has(index)) {
      const problem = `schema names ${quoted(name)}, which is not exactly one of the header's columns: ${quotedList(names)}.`;
      throw badInput(path, `${problem} Spell each name in the schema as it is here.`);
    }
    typed.set(index, { name, type });
  }
  return names.map((name, index) => typed.get(index) ?? { name, type: "string" });
}

/** The schema's columns that an older file lacks. Its header must hold no name that the newer files do not know. */
export function absentColumnsOf(header: readonly string[], schema: CsvSchema, known: readonly string[] = []): string[] {
  const present = new Set(distinctNames(header).map(comparableName));
  const knownNames = new Set(known.map(comparableName));
  if (![...present].every((name) => knownNames.has(name))) return [];
  return Object.keys(schema).filter((name) => !present.has(comparableName(name)));
}

/** An empty name becomes `_c3`, by its position from 0 as in Spark. A second `id` becomes `id_2`. */
function distinctNames(header: readonly string[]): string[] {
  const taken = new Set(header);
  const lastSuffix = new Map<string, number>();
  return header.map((given, index) => {
    const stem = given === "" ? `_c${index}` : given;
    let suffix = lastSuffix.get(stem) ?? 0;
    let name = stem;
    if (suffix === 0 && (given !== "" || !taken.has(stem))) suffix = 1;
    else {
      do name = `${stem}_${Math.max(++suffix, 2)}`;
      while (taken.has(name));
    }
    lastSuffix.set(stem, suffix);
    taken.add(name);
    return name;
  });
}
