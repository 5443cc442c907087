import type { JsonOptions } from "../../plan/file-options.ts";
import { baseName } from "../../storage/urls.ts";
import { isPartName } from "../folder-names.ts";
import { type FileBytes, HEAD_BYTES } from "../read/file-bytes.ts";
import { badInput } from "../read/input-errors.ts";
import { LF } from "../read/line-blocks.ts";
import type { TextContent } from "../read/text-content.ts";
import type { TextLayout } from "../read/text-layout.ts";
import { isSpace, OPEN_ARRAY, ValueScanner } from "./scanner.ts";

export type JsonLayout = NonNullable<JsonOptions["layout"]>;

export interface JsonFileLayout extends TextLayout {
  readonly json: JsonLayout;
}

/** The array that starts a file goes on past its line, or ends there: with the file, with the line, or before more. */
type FirstArray = "tall" | "unended" | "onlyLine" | "followed";

const LINES_EXTENSION = /\.(jsonl|ndjson|jsonlines)(\.\w+)?$/i;
const FIRST_TWO_CHARACTERS = /^[ \t\r\n]*([^ \t\r\n])[ \t\r\n]*([^ \t\r\n])/;

/**
 * A file that is one array gives its elements, and a file of an array on each line gives those arrays. A name never
 * picks between the two. It only says which of them may be a mistake, and is refused.
 */
export async function detectJsonLayout(content: TextContent, file: FileBytes, limitBytes: number): Promise<JsonLayout> {
  const [first, second] = await firstTwoCharacters(content, limitBytes);
  const hasLinesExtension = LINES_EXTENSION.test(file.path);
  const isNamedAsLines = hasLinesExtension || isPartName(baseName(file.path));
  if (first !== "[") {
    if (first !== "{" && !isNamedAsLines) await refuseLateArray(content, file);
    return "values";
  }
  if (!isNamedAsLines) return "array";
  const array = await firstArray(content, limitBytes);
  if (array === "tall" || (array === "unended" && !hasLinesExtension)) return "array";
  // A save writes each record on a line of its own.
  if (file.isSavedPart || (array === "followed" && second !== "{")) return "lines";
  throw badInput(
    file.path,
    'it is named as JSON Lines, but starts with a JSON array that may hold the records. Set layout: "array" to read ' +
      'the elements, or layout: "lines" to read each array as one record.',
  );
}

async function firstArray({ bytes }: TextContent, limitBytes: number): Promise<FirstArray> {
  for (let size = 1024; ; size *= 4) {
    const head = await bytes.peek(size);
    const start = head.indexOf(OPEN_ARRAY);
    const lineEnd = start < 0 ? -1 : head.indexOf(LF, start);
    if (lineEnd >= 0) {
      if (new ValueScanner().endIn(head.subarray(0, lineEnd), start) < 0) return "tall";
      if (!head.subarray(lineEnd).every(isSpace)) return "followed";
    }
    if (head.length < size) return lineEnd < 0 ? "unended" : "onlyLine";
    if (size > limitBytes) return "onlyLine";
  }
}

/** Skipping a comment above an array would give the whole array as one record. */
async function refuseLateArray({ bytes }: TextContent, file: FileBytes): Promise<void> {
  const head = (await bytes.peek(HEAD_BYTES)).toString("latin1");
  if (/[\r\n][ \t]*([[{])/.exec(head)?.[1] !== "[") return;
  const remedy = 'Remove them to read its elements, or set layout: "values" to read each value as one record.';
  throw badInput(file.path, `other lines come before its JSON array. ${remedy}`);
}

async function firstTwoCharacters({ bytes, bomBytes }: TextContent, limitBytes: number): Promise<string[]> {
  for (let size = 64; ; size *= 4) {
    const head = await bytes.peek(size);
    const found = FIRST_TWO_CHARACTERS.exec(head.toString("latin1", bomBytes));
    if (found) return found.slice(1);
    if (head.length < size || size > Math.max(HEAD_BYTES, limitBytes)) return [];
  }
}
