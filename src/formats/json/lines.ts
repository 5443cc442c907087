import { type FieldNeeds, mergeNeeds } from "../../plan/field-needs.ts";
import type { JsonOptions } from "../../plan/file-options.ts";
import type { PartitionColumns } from "../../plan/file-scan.ts";
import { loadWindow, missesTooOften, WINDOW_BYTES } from "../read/scan-window.ts";
import { compileLineScanner, type LineScanner } from "./line-compiler.ts";
import { ShapeLearner } from "./shapes.ts";
import { parseExactJson } from "./values.ts";

const BLANK = /^[ \t\r]*$/;
/** The first scanner is compiled from this many lines. New code starts slow, so each later one waits for more misses. */
const FIRST_SAMPLE_LINES = 8;
const SAMPLE_GROWTH = 4;

/** The files of one task share what was learnt, because each may be too small to repay a scanner of its own. */
const latestParsers = new WeakMap<JsonOptions, { fields: FieldNeeds; folders: string; parser: LineParser }>();

export function lineParserFor(options: JsonOptions, fields: FieldNeeds, columns: PartitionColumns): LineParser {
  const folders = JSON.stringify(columns.map(([name]) => name));
  const latest = latestParsers.get(options);
  if (latest?.fields === fields && latest.folders === folders) return latest.parser;
  // A folder's value goes to each record that lacks the field, so that field is never left out.
  const needs = mergeNeeds(fields, new Map(columns.map(([name]) => [name, true])));
  const parser = new LineParser(needs, options.decimals);
  latestParsers.set(options, { fields, folders, parser });
  return parser;
}

/** Parses lines with a scanner compiled for the shapes seen so far, and in the general way where that misses. */
export class LineParser {
  readonly #needs: FieldNeeds;
  readonly #decimals: JsonOptions["decimals"];
  readonly #shapes: ShapeLearner;
  #scanner: LineScanner | undefined;
  #sampledLines = 0;
  #linesToCompile = FIRST_SAMPLE_LINES;

  constructor(needs: FieldNeeds, decimals: JsonOptions["decimals"]) {
    this.#needs = needs;
    this.#decimals = decimals;
    this.#shapes = new ShapeLearner(needs);
  }

  /** The records of a block of UTF-8. Throws as `parseExactJson` does, unless each line is one value or blank. */
  parse(block: Buffer, newline: number): unknown[] {
    const records: unknown[] = [];
    const scanned = block.length <= WINDOW_BYTES ? this.#scan(block, newline, records) : 0;
    for (const line of block.toString("utf8", scanned).split(String.fromCharCode(newline))) {
      if (!BLANK.test(line)) records.push(parseExactJson(line, this.#decimals));
    }
    return records;
  }

  /** Gives the start of the lines that are left. */
  #scan(block: Buffer, newline: number, records: unknown[]): number {
    loadWindow(block, newline);
    let at = 0;
    for (let misses = 0; !missesTooOften(misses, records.length); misses++) {
      at = this.#scanner?.(at, newline, this.#decimals, records) ?? at;
      if (at >= block.length) break;
      const end = block.indexOf(newline, at) + 1 || block.length + 1;
      const line = block.toString("utf8", at, end - 1);
      at = end;
      if (BLANK.test(line)) continue;
      const record = parseExactJson(line, this.#decimals);
      records.push(record);
      this.#learn(record);
    }
    return at;
  }

  #learn(record: unknown): void {
    this.#shapes.learn(record);
    if (++this.#sampledLines < this.#linesToCompile) return;
    this.#scanner = compileLineScanner(this.#shapes.root, this.#needs);
    this.#linesToCompile *= SAMPLE_GROWTH;
  }
}
