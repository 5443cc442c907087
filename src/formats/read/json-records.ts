import { BATCH_BYTES, BATCH_RECORDS } from "../../core/batches.ts";
import { messageOf } from "../../core/errors.ts";
import type { JsonOptions } from "../../plan/file-options.ts";
import type { PartitionColumns } from "../../plan/file-scan.ts";
import { joined } from "./byte-stream.ts";
import { addColumns } from "./hive-columns.ts";
import { invalidBytes, RecordFault, type RejectRecord, recordTooLong } from "./input-errors.ts";
import { CLOSE_ARRAY, COMMA, isSpace, OPEN_ARRAY, ValueScanner } from "./json-scanner.ts";
import { parseExactJson } from "./json-values.ts";
import { type LineBlock, offsetOfLine } from "./line-blocks.ts";
import { decoderFor } from "./text-decoding.ts";
import type { OpenSplit } from "./text-layout.ts";
import { decodedLines } from "./text-records.ts";

export async function* jsonRecords(
  split: OpenSplit,
  options: JsonOptions,
  partitionColumns: PartitionColumns,
  reject: RejectRecord,
): AsyncGenerator<unknown[]> {
  const { json, newline, encoding } = split.layout;
  const parseInto = (records: unknown[], text: string, offsetOf: () => number): void => {
    try {
      const record = parseExactJson(text, options.decimals);
      if (partitionColumns.length > 0) addColumns(record, partitionColumns);
      records.push(record);
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      reject(`the record cannot be read as JSON: ${messageOf(error)}.`, offsetOf);
    }
  };

  if (json === "lines") {
    for await (const { block, lines } of decodedLines(split, options, reject)) {
      const records: unknown[] = [];
      let index = 0;
      const offsetOf = (): number => offsetOfLine(block, newline, index);
      for (; index < lines.length; index++) {
        if (lines[index].trim() !== "") parseInto(records, lines[index], offsetOf);
      }
      yield records;
    }
    return;
  }
  const decoder = decoderFor(encoding, options);
  for await (const values of documentValues(split, json === "array")) {
    const records: unknown[] = [];
    for (const { bytes, offset } of values) {
      if (decoder.accepts(bytes)) parseInto(records, decoder.decode(bytes), () => offset);
      else reject(invalidBytes(encoding), () => offset);
    }
    yield records;
  }
}

type Expected = "array" | "first" | "value" | "comma" | "end";

/** The bytes of each element of one array, or of each value in a run of them. One value at a time is held whole. */
async function* documentValues({ bytes, range }: OpenSplit, isArray: boolean): AsyncGenerator<LineBlock[]> {
  const scanner = new ValueScanner();
  let expected: Expected = isArray ? "array" : "value";
  let chunkOffset = range.offset;
  let open: { offset: number; pieces: Buffer[] } | undefined;
  let values: LineBlock[] = [];

  for await (const chunk of bytes) {
    for (let at = 0; at < chunk.length; ) {
      if (!open) {
        const next = afterPunctuation(expected, chunk[at], chunkOffset + at);
        if (next !== undefined) {
          expected = next;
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
      expected = isArray ? "comma" : "value";
      if (values.length === BATCH_RECORDS || chunkOffset + at - values[0].offset > BATCH_BYTES) {
        yield values;
        values = [];
      }
    }
    chunkOffset += chunk.length;
  }
  const isCut = isArray ? expected !== "end" && expected !== "array" : !scanner.mayEnd;
  if (open && !isCut) values.push({ bytes: joined(open.pieces), offset: open.offset });
  yield values;
  if (isCut) {
    const problem = "the JSON is cut short: a bracket or a string is never closed. Fetch or write the file again.";
    throw new RecordFault("BAD_INPUT", open?.offset ?? chunkOffset, problem);
  }
}

/** What may follow a byte that lies between values; nothing, if the byte starts a value. */
function afterPunctuation(expected: Expected, byte: number, offset: number): Expected | undefined {
  if (isSpace(byte)) return expected;
  if (expected === "array" && byte === OPEN_ARRAY) return "first";
  if (expected === "comma" && byte === COMMA) return "value";
  if ((expected === "first" || expected === "comma") && byte === CLOSE_ARRAY) return "end";
  if ((expected === "first" || expected === "value") && byte !== COMMA && byte !== CLOSE_ARRAY) return undefined;
  const problem =
    expected === "end" || expected === "array"
      ? 'the file is not one JSON array. Set layout: "lines" or layout: "values".'
      : `${JSON.stringify(String.fromCharCode(byte))} is out of place between JSON values. Correct the file.`;
  throw new RecordFault("BAD_INPUT", offset, problem);
}
