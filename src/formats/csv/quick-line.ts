// Code that is generated for a save's columns, and spells the cells that need no quotes. The encoder has the rules.
import { LRUCache } from "lru-cache";
import { runCompiled } from "../../codec/generated-code.ts";
import type { Field, LeafType } from "../../plan/save.ts";
import { type QuickKind, quickTest, shapeTest } from "../write/quick-tests.ts";
import { bigintText } from "../write/scalar-text.ts";
import { dayText, instantText } from "../write/times.ts";
import { mayPassForRows } from "./quote-faults.ts";

/** No number, date or plain text holds one of these. */
const USUAL_DELIMITERS = [",", ";", "\t", "|"];
/** V8 would not optimise the code for more columns. */
const MOST_COLUMNS = 200;
// biome-ignore lint/suspicious/noControlCharactersInRegex: the encoder quotes Ctrl-A
const PLAIN_TEXT = /^(?![\s#+\-@＝＋－＠])[^"\r\n,;\t|\x01=\ud800-\udfff]+(?<!\s)$/;
const HELPERS = { PLAIN_TEXT, bigintText, dayText, instantText, mayPassForRows };

const ANY_TESTS: Record<QuickKind, string> = {
  string: 'typeof value === "string"',
  boolean: 'typeof value === "boolean"',
  number: 'typeof value === "number"',
  bigint: 'typeof value === "bigint"',
  date: "value instanceof Date && !Number.isNaN(value.getTime())",
};

/** Checks and spells a value that is not null. */
type CellOf = (value: unknown, column: number) => string;
type QuickLine = (record: unknown, cellOf: CellOf) => string | undefined;

const quickLines = new LRUCache<string, QuickLine>({ max: 8 });

/** Gives a function that gives a record's line, or nothing if a rule about whole rows may apply to it. */
export function quickLineFor(
  fields: readonly Field[],
  { delimiter }: { readonly delimiter: string },
  cellOf: CellOf,
): ((record: unknown) => string | undefined) | undefined {
  if (fields.length < 2 || fields.length > MOST_COLUMNS || !USUAL_DELIMITERS.includes(delimiter)) return undefined;
  const key = JSON.stringify([fields, delimiter]);
  const quickLine = quickLines.get(key) ?? compileQuickLine(fields, delimiter);
  quickLines.set(key, quickLine);
  return (record) => quickLine(record, cellOf);
}

function compileQuickLine(fields: readonly Field[], delimiter: string): QuickLine {
  const statements = fields.map(({ name, type }, column) => {
    const cases = quickCases(type as LeafType, delimiter).map(([test, text]) => `if (${test}) line += ${text}; else`);
    return `value = record[${JSON.stringify(name)}];
      if (value === null || value === undefined) {} else ${cases.join(" ")}
      if (typeof value === "string" && mayPassForRows(value, ${JSON.stringify(delimiter)})) return undefined;
      else line += cellOf(value, ${column});`;
  });
  const source = `const hasShape = ${shapeTest(fields.map(({ name }) => name))};
    return (record, cellOf) => {
      if (!hasShape(record)) return undefined;
      let value, line = "";
      ${statements.join(`\nline += ${JSON.stringify(delimiter)};\n`)}
      return line.length < ${fields.length} ? undefined : line;
    };`;
  return runCompiled(HELPERS, source);
}

/** Gives pairs of a test of `value` and an expression for its cell. */
function quickCases(type: LeafType, delimiter: string): [test: string, text: string][] {
  if (type.kind === "decimal") return [];
  const is = (kind: QuickKind): string => (type.kind === "any" ? ANY_TESTS[kind] : quickTest(type, kind));
  const isUnambiguous = delimiter === ";" ? "Number.isInteger(value)" : "true";
  return [
    [`${is("string")} && PLAIN_TEXT.test(value)`, "value"],
    [`${is("number")} && ${isUnambiguous} && !Object.is(value, -0)`, "value"],
    [is("bigint"), "bigintText(value)"],
    [is("boolean"), "value"],
    [is("date"), type.kind === "day" ? "dayText(value)" : "instantText(value)"],
  ];
}
