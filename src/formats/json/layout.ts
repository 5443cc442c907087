import type { JsonOptions } from "../../plan/file-options.ts";
import { type FileBytes, HEAD_BYTES } from "../read/file-bytes.ts";
import { badInput } from "../read/input-errors.ts";
import { LF } from "../read/line-blocks.ts";
import type { TextContent } from "../read/text-content.ts";
import type { TextLayout } from "../read/text-layout.ts";

export type JsonLayout = NonNullable<JsonOptions["layout"]>;

export interface JsonFileLayout extends TextLayout {
  readonly json: JsonLayout;
}

const LINES_EXTENSION = /\.(jsonl|ndjson|jsonlines)(\.\w+)?$/i;
const FIRST_TWO_CHARACTERS = /^[ \t\r\n]*([^ \t\r\n])[ \t\r\n]*([^ \t\r\n])/;

/** Judges by how the file starts, and never by how many values it holds, so that files of one kind read alike. */
export async function detectJsonLayout(content: TextContent, file: FileBytes, limitBytes: number): Promise<JsonLayout> {
  const [first, second] = await firstTwoCharacters(content, limitBytes);
  if (first !== "[") {
    if (first !== "{" && !file.isSavedPart && !LINES_EXTENSION.test(file.path)) await refuseLateArray(content, file);
    return "values";
  }
  if (file.isSavedPart) return (await mayBeSavedArray(content, limitBytes)) ? "lines" : "array";
  if (!LINES_EXTENSION.test(file.path)) return "array";
  if (second !== "{") return "lines";
  const remedy = 'Set layout: "array" to read the objects, or layout: "values" to read each array as one record.';
  throw badInput(file.path, `it is named as JSON Lines, but starts with a JSON array of objects. ${remedy}`);
}

/** A save writes an array on one line, and ends that line. Other programs' files of one array seldom do both. */
async function mayBeSavedArray({ bytes }: TextContent, limitBytes: number): Promise<boolean> {
  for (let size = 1024; ; size *= 4) {
    const head = await bytes.peek(size);
    const end = head.indexOf(LF);
    if (end >= 0) return head.toString("latin1", 0, end).trimEnd().endsWith("]");
    if (head.length < size) return false;
    if (size > limitBytes) return true;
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
