import { MB } from "../../core/units.ts";
import type { JsonOptions } from "../../plan/file-options.ts";
import type { FileBytes } from "./file-bytes.ts";
import { badInput } from "./input-errors.ts";
import { ValueScanner } from "./json-scanner.ts";
import { HEAD_BYTES, type TextContent } from "./text-content.ts";

export type JsonLayout = NonNullable<JsonOptions["layout"]>;

const LINES_EXTENSION = /\.(jsonl|ndjson|jsonlines)(\.\w+)?$/i;
const LAID_OUT = /^(\[[ \t]*(\{[ \t]*)?[\r\n]|\{[ \t]*[\r\n]\s*"|\{[^\r\n]*[\r\n]+[ \t]+")/;
const ONE_ELEMENT_A_LINE = /^[^\r\n]*[}\]"](,[ \t]*[\r\n]|[\r\n]\s*,)/;
/** An array's first line may be all of it, or one record of many: it takes more than a head to tell. */
const ARRAY_HEAD_BYTES = MB;

/** Judges by the first value: whether it ends on its first line, and whether anything follows it. */
export async function detectJsonLayout({ bytes, bomBytes }: TextContent, file: FileBytes): Promise<JsonLayout> {
  if (file.isSavedPart) return "lines";
  const isArray = /^\s*\[/.test((await bytes.peek(HEAD_BYTES)).toString("latin1", bomBytes));
  const size = isArray ? ARRAY_HEAD_BYTES : HEAD_BYTES;
  const head = (await bytes.peek(size)).subarray(bomBytes);
  const text = head.toString("latin1");
  const start = text.search(/\S/);
  if (text[start] !== "[" && text[start] !== "{") return "lines";

  const end = new ValueScanner().endIn(head, start);
  const first = text.slice(start, end < 0 ? undefined : end).trimEnd();
  const rest = end < 0 ? "" : text.slice(end);
  const isAlone = rest.trim() === "";
  if (/[\r\n]/.test(first)) {
    // A broken first line also runs on into the records below it.
    const isLaidOut = LAID_OUT.test(first) || (isArray && ONE_ELEMENT_A_LINE.test(first));
    if (!isLaidOut && !isJson(first)) return "lines";
    return isArray && isAlone ? "array" : "values";
  }
  // Firehose joins records with nothing between them.
  if (/^\s*\{/.test(rest) && !/[\r\n]/.test(text.trim())) return "values";
  if (!isArray || !isAlone) return "lines";
  if (!LINES_EXTENSION.test(file.path)) return "array";
  if (!/^\[\s*\{/.test(first)) return "lines";
  const remedy = 'Set layout: "array" to read its elements, or layout: "lines" to read it as one record.';
  throw badInput(file.path, `it is named as JSON Lines, but holds one JSON array. ${remedy}`);
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
