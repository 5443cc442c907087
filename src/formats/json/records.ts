import { messageOf } from "../../core/errors.ts";
import type { FieldNeeds } from "../../plan/field-needs.ts";
import type { JsonOptions } from "../../plan/file-options.ts";
import type { PartitionColumns } from "../../plan/file-scan.ts";
import { addColumns } from "../read/hive-columns.ts";
import { invalidBytes, RecordFault, type RejectRecord, recordTooLong } from "../read/input-errors.ts";
import { CR, LF, type LineBlock, lineBlocks, linesOf } from "../read/line-blocks.ts";
import { type Decoder, decoderFor } from "../read/text-decoding.ts";
import type { OpenSplit } from "../read/text-layout.ts";
import { arrayElements } from "./arrays.ts";
import { cutAfter, cutAtValueEnds, valueBlocks } from "./blocks.ts";
import type { JsonFileLayout } from "./layout.ts";
import { type LineParser, lineParserFor } from "./lines.ts";
import { isSpace, OPEN_OBJECT, ValueScanner } from "./scanner.ts";
import { ChangedDecimal, parseExactJson } from "./values.ts";

/** After a record that was cut short, the next one starts at the left margin. */
const BEFORE_NEXT_RECORD = /[\r\n](?=[{[])/g;
const BETWEEN_ELEMENTS = /\}\s*,\s*\{/;

export async function* jsonRecords(
  split: OpenSplit<JsonFileLayout>,
  options: JsonOptions,
  partitionColumns: PartitionColumns,
  reject: RejectRecord,
  fields: FieldNeeds = true,
): AsyncGenerator<unknown[]> {
  const parser = new RecordParser(split, options, reject, lineParserFor(options, fields, partitionColumns));
  for await (const records of parser.batches()) {
    if (partitionColumns.length > 0) for (const record of records) addColumns(record, partitionColumns);
    yield records;
  }
}

/** Why some bytes are not one JSON value. */
class Malformed {
  readonly problem: string;

  constructor(problem: string) {
    this.problem = problem;
  }
}

class RecordParser {
  readonly #split: OpenSplit<JsonFileLayout>;
  readonly #options: JsonOptions;
  readonly #reject: RejectRecord;
  readonly #decoder: Decoder;
  readonly #lines: LineParser;

  constructor(split: OpenSplit<JsonFileLayout>, options: JsonOptions, reject: RejectRecord, lines: LineParser) {
    this.#lines = lines;
    this.#split = split;
    this.#options = options;
    this.#reject = reject;
    this.#decoder = decoderFor(split.layout.encoding, options);
  }

  async *batches(): AsyncGenerator<unknown[]> {
    const { bytes, layout, range } = this.#split;
    if (layout.json === "array") {
      for await (const elements of arrayElements(this.#split, this.#options.layout === "array")) {
        yield this.#recordsOfElements(elements);
      }
    } else if (layout.json === "lines") {
      for await (const block of lineBlocks(bytes, range)) {
        yield this.#recordsOfPlainLines(block) ?? this.#recordsOfRuns(linesOf(block, layout.newline));
      }
    } else {
      for await (const block of valueBlocks(bytes, range)) {
        yield this.#recordsOfPlainLines(block) ?? this.#recordsOfRuns([block]);
      }
    }
  }

  /** The usual case, in which each line is one value. Gives nothing for any other block. */
  #recordsOfPlainLines({ bytes }: LineBlock): unknown[] | undefined {
    if (bytes.length > this.#split.range.limitBytes || !this.#decoder.accepts(bytes)) return undefined;
    try {
      return this.#lines.parse(bytes, this.#split.layout.newline);
    } catch (error) {
      // The slower reading meets the fault again, and knows its position.
      if (error instanceof SyntaxError || error instanceof ChangedDecimal) return undefined;
      throw error;
    }
  }

  /** Each run holds any number of values, laid out in any way. */
  #recordsOfRuns(runs: Iterable<LineBlock>): unknown[] {
    const records: unknown[] = [];
    for (const run of runs) {
      for (const piece of cutAtValueEnds(run)) {
        const { limitBytes } = this.#split.range;
        if (piece.bytes.length > limitBytes) throw recordTooLong(piece.offset, limitBytes);
        const value = this.#parse(piece);
        if (!(value instanceof Malformed)) records.push(value);
        else
          for (const rest of cutAfter(BEFORE_NEXT_RECORD, this.#takeValues(piece, records))) this.#add(rest, records);
      }
    }
    return records;
  }

  /** Takes whole values from the start of a piece, and gives what is left. */
  #takeValues({ bytes, offset }: LineBlock, records: unknown[]): LineBlock {
    let start = 0;
    while (start < bytes.length) {
      const found = new ValueScanner().endIn(bytes, start);
      const end = found < 0 ? bytes.length : found;
      let next = end;
      while (isSpace(bytes[next])) next++;
      const gap = bytes.subarray(end, next);
      const endsLine = next === bytes.length || gap.includes(LF) || gap.includes(CR);
      const joinsObjects = bytes[start] === OPEN_OBJECT && bytes[next] === OPEN_OBJECT;
      // Otherwise a line of text such as `404 not found` would give a record.
      if (!endsLine && !joinsObjects && this.#options.layout !== "values") break;
      const value = this.#parse({ bytes: bytes.subarray(start, end), offset: offset + start });
      if (value instanceof Malformed) break;
      records.push(value);
      start = next;
    }
    return { bytes: bytes.subarray(start), offset: offset + start };
  }

  #add(block: LineBlock, records: unknown[]): void {
    const value = this.#parse(block);
    if (value instanceof Malformed) this.#rejectBlock(value, block);
    else records.push(value);
  }

  #recordsOfElements(elements: readonly LineBlock[]): unknown[] {
    const records: unknown[] = [];
    for (const element of elements) {
      const value = this.#parse(element);
      if (!(value instanceof Malformed)) {
        records.push(value);
      } else if (this.#decoder.accepts(element.bytes) && BETWEEN_ELEMENTS.test(element.bytes.toString("latin1"))) {
        // A stray quote or bracket joins elements, and dropping them as one would hide how many were lost.
        const problem = `${value.problem} It may have run on into later elements of the array. Correct the file.`;
        throw new RecordFault("BAD_INPUT", element.offset, problem);
      } else {
        this.#rejectBlock(value, element);
      }
    }
    return records;
  }

  #rejectBlock({ problem }: Malformed, { bytes, offset }: LineBlock): void {
    this.#reject(
      problem,
      () => offset,
      () => this.#decoder.decode(bytes),
    );
  }

  #parse({ bytes, offset }: LineBlock): unknown {
    if (!this.#decoder.accepts(bytes)) return new Malformed(invalidBytes(this.#split.layout.encoding));
    try {
      return parseExactJson(this.#decoder.decode(bytes), this.#options.decimals);
    } catch (error) {
      if (error instanceof ChangedDecimal) throw new RecordFault("BAD_INPUT", offset, error.message);
      if (!(error instanceof SyntaxError)) throw error;
      return new Malformed(`the record cannot be read as JSON: ${messageOf(error)}.`);
    }
  }
}
