import { type CsvHead, syntaxOf } from "./sample.ts";
import type { CsvSyntax } from "./syntax.ts";

// CloudFront, IIS, Exchange and Zeek name their columns in a "#Fields" line among the directives at the top of a log.

const FIELDS_LINE = /^#fields(?::[ \t]*|\t)(.*)$/gim;
const FIRST_ROW = /^[^#\r\n].*$/m;

export interface FieldsLine {
  readonly names: string[];
  readonly syntax: CsvSyntax;
  /** Where the first row starts. */
  readonly end: number;
}

/** The columns and the syntax of a log that starts with directives, one of which names the fields. */
export function fieldsLineOf(head: CsvHead): FieldsLine | undefined {
  const { text, options } = head;
  if (!text.startsWith("#") || (options.comment ?? "#") !== "#") return undefined;
  const row = FIRST_ROW.exec(text);
  const list = Array.from(text.slice(0, row?.index).matchAll(FIELDS_LINE)).at(-1)?.[1];
  if (list === undefined) return undefined;
  const names = namesIn(list);
  const found = row?.[0].includes("\t") ? "\t" : list.includes(",") ? "," : " ";
  const delimiter = options.delimiter ?? found;
  // Logs with tabs never quote, and a request may put a quote anywhere.
  const { quote = delimiter === "\t" ? false : '"', multiLine = delimiter === "," } = options;
  return {
    names,
    end: row?.index ?? text.length,
    syntax: { ...syntaxOf(head, delimiter), quote, multiLine, comment: "#" },
  };
}

/** Where in these lines a directive gives other names, as IIS writes after its settings change; or -1. */
export function indexOfOtherFields(text: string, names: readonly string[]): number {
  for (const match of text.matchAll(FIELDS_LINE)) {
    if (namesIn(match[1]).join() !== names.join()) return match.index;
  }
  return -1;
}

function namesIn(list: string): string[] {
  return list.trim().split(list.includes(",") ? /\s*,\s*/ : /\s+/);
}
