import { BATCH_BYTES, BATCH_RECORDS } from "../../core/batches.ts";
import { joined } from "../read/byte-stream.ts";
import { RecordFault, recordTooLong } from "../read/input-errors.ts";
import type { LineBlock } from "../read/line-blocks.ts";
import type { OpenSplit } from "../read/text-layout.ts";
import { CLOSE_ARRAY, COMMA, isSpace, OPEN_ARRAY, ValueScanner } from "./scanner.ts";

type Expected = "array" | "first" | "value" | "comma" | "end";

const OR_LINES = 'If it holds one record a line, set layout: "lines".';
const EACH_VALUE = 'layout: "values" to read each value in it as one record';

/** The bytes of each element of a file's array, or of all its arrays. One element at a time is held whole. */
export async function* arrayElements({ bytes, range }: OpenSplit, allowsSeveral: boolean): AsyncGenerator<LineBlock[]> {
  const scanner = new ValueScanner();
  let expected: Expected = "array";
  let chunkOffset = range.offset;
  let open: { offset: number; pieces: Buffer[] } | undefined;
  let values: LineBlock[] = [];

  for await (const chunk of bytes) {
    for (let at = 0; at < chunk.length; ) {
      if (!open) {
        const next = afterPunctuation(expected, chunk[at], chunkOffset + at);
        if (next !== undefined) {
          expected = next === "end" && allowsSeveral ? "array" : next;
          at++;
          continue;
        }
        open = { offset: chunkOffset + at, pieces: [] };
      }
      const end = scanner.endIn(chunk, at);
      open.pieces.push(chunk.subarray(at, end < 0 ? chunk.length : end));
      at = end < 0 ? chunk.length : end;
      if (chunkOffset + at - open.offset > range.limitBytes) throw recordTooLong(open.offset, range.limitBytes);
      if (end < 0) break;
      values.push({ bytes: joined(open.pieces), offset: open.offset });
      open = undefined;
      expected = "comma";
      if (values.length === BATCH_RECORDS || chunkOffset + at - values[0].offset > BATCH_BYTES) {
        yield values;
        values = [];
      }
    }
    chunkOffset += chunk.length;
  }
  yield values;
  if (expected !== "end" && expected !== "array") {
    const problem =
      "the JSON array is cut short: a bracket or a string is never closed. Fetch or write the file again.";
    throw new RecordFault("BAD_INPUT", open?.offset ?? chunkOffset, `${problem} ${OR_LINES}`);
  }
}

/** What may follow a byte that lies between values; nothing, if the byte starts a value. */
function afterPunctuation(expected: Expected, byte: number, offset: number): Expected | undefined {
  if (isSpace(byte)) return expected;
  if (expected === "array" && byte === OPEN_ARRAY) return "first";
  if (expected === "comma" && byte === COMMA) return "value";
  if ((expected === "first" || expected === "comma") && byte === CLOSE_ARRAY) return "end";
  if ((expected === "first" || expected === "value") && byte !== COMMA && byte !== CLOSE_ARRAY) return undefined;
  throw new RecordFault("BAD_INPUT", offset, outOfPlace(expected, byte));
}

function outOfPlace(expected: Expected, byte: number): string {
  if (expected === "end" && byte === OPEN_ARRAY) {
    return `the file holds several JSON arrays. Set layout: "array" to read their elements, or ${EACH_VALUE}.`;
  }
  if (expected === "end" || expected === "array") return `the file is not one JSON array. Set ${EACH_VALUE}.`;
  return `${JSON.stringify(String.fromCharCode(byte))} is out of place in a JSON array. Correct the file. ${OR_LINES}`;
}
