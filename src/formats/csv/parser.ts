import { type CsvSyntax, closingQuote, endsInQuotes, find, isEscaped, unescapeBare, unescapeQuoted } from "./syntax.ts";

const SPACE = 0x20;

/**
 * Where a line starts: between records, in a quoted cell, or in an unquoted cell whose line end was escaped. A parser
 * carries nothing else from line to line, which is what lets a file be split.
 */
export type LineState = "between" | "quoted" | "escaped";

export interface CsvRecord {
  readonly cells: string[];
  /** Where it starts and where the next may start, in characters from the start of all the text given. */
  readonly start: number;
  end: number;
  quotedCells: number;
  /** Text follows the quote that closes a cell, or a quote is left open where cells may not span lines. */
  quoteFault: "loose" | "open" | undefined;
  /** A quoted cell holds a line end. */
  spansLines: boolean;
  /** A quoted cell holds a backslash before a quote, or before another backslash. */
  backslash: "quote" | "doubled" | undefined;
  /** The positions of the cells that are an unquoted `\N`. */
  nulls: number[] | undefined;
}

/** RFC 4180 and its dialects, fed whole lines. A quote is special only at the start of a cell. */
export class CsvParser {
  readonly #syntax: CsvSyntax;
  #position = 0;
  #state: LineState;
  #open: CsvRecord | undefined;
  /** What earlier lines held of the open record's last cell. */
  #openCell = "";

  constructor(syntax: CsvSyntax, state: LineState = "between") {
    this.#syntax = syntax;
    this.#state = state;
    if (state !== "between") this.#open = recordAt(-1);
  }

  /** The characters given so far. */
  get position(): number {
    return this.#position;
  }

  /** Where the next line starts. */
  get state(): LineState {
    return this.#state;
  }

  /** The record that goes on past the text given so far. */
  get openRecord(): CsvRecord | undefined {
    return this.#open;
  }

  /** The records that end in this text, up to `most`. After stopping there, the parser is of no further use. */
  parse(text: string, most: number = Number.POSITIVE_INFINITY): CsvRecord[] {
    const syntax = this.#syntax;
    const { delimiter, newline, comment, multiLine, skipsSpace } = syntax;
    const quote = syntax.quote === false ? -1 : syntax.quote.charCodeAt(0);
    const base = this.#position;
    const records: CsvRecord[] = [];
    const hasBackslashes = text.includes("\\");
    const hasBareEscapes = syntax.escapes === "everywhere";
    // Both are looked for once and kept until passed, so that no stretch of text is searched twice.
    let nextDelimiter = -1;
    let lineEnd = -1;
    let at = 0;
    this.#position += text.length;

    while (at < text.length && records.length < most) {
      let state = this.#state;
      if (state === "between" && comment !== undefined && text.startsWith(comment, at)) {
        at = find(text, newline, at) + 1;
        continue;
      }
      const record = this.#open ?? recordAt(base + at);
      let earlier = this.#openCell;
      if (state !== "between") this.#leaveOpen(undefined, "between", "");
      for (let isLastCell = false; !isLastCell; state = "between", earlier = "") {
        let inside: string | undefined;
        if (lineEnd < at) lineEnd = find(text, newline, at);
        if (state === "quoted" || (state === "between" && text.charCodeAt(at) === quote)) {
          const from = state === "quoted" ? at : at + 1;
          const close = closingQuote(multiLine ? text : text.slice(0, lineEnd), from, syntax);
          const end = close >= 0 ? close : multiLine ? text.length : lineEnd;
          const raw = text.slice(from, end);
          if (state === "between") record.quotedCells++;
          if (end > lineEnd) record.spansLines = true;
          if (hasBackslashes) noteBackslash(record, text.slice(from, end + 1), syntax);
          inside = earlier + unescapeQuoted(raw, syntax);
          if (close < 0 && multiLine) {
            this.#leaveOpen(record, "quoted", inside);
            return records;
          }
          if (close < 0) record.quoteFault = "open";
          at = close < 0 ? end : close + 1;
          if (lineEnd < at) lineEnd = find(text, newline, at);
        }
        if (nextDelimiter < at) nextDelimiter = find(text, delimiter, at);
        if (hasBareEscapes) {
          while (isEscaped(text, at, Math.min(lineEnd, nextDelimiter), syntax)) {
            if (nextDelimiter < lineEnd) nextDelimiter = find(text, delimiter, nextDelimiter + 1);
            else if (lineEnd < text.length - 1) lineEnd = find(text, newline, lineEnd + 1);
            else {
              if (inside !== undefined) record.quoteFault = "loose";
              this.#leaveOpen(record, "escaped", earlier + unescapeBare(text.slice(at), syntax));
              return records;
            }
          }
        }
        isLastCell = lineEnd <= nextDelimiter;
        const end = isLastCell ? beforeLineEnd(text, at, lineEnd, syntax) : nextDelimiter;
        if (inside !== undefined && !onlySpaces(text, at, end)) record.quoteFault = "loose";
        let cell = inside ?? text.slice(at, end);
        if (hasBareEscapes && inside === undefined) {
          if (cell === "\\N" && state === "between") noteNull(record);
          else cell = earlier + unescapeBare(cell, syntax);
        }
        record.cells.push(cell);
        at = isLastCell ? lineEnd + 1 : nextDelimiter + delimiter.length;
        if (skipsSpace && !isLastCell && text.charCodeAt(at) === SPACE) at++;
      }
      record.end = base + Math.min(at, text.length);
      records.push(record);
    }
    return records;
  }

  #leaveOpen(record: CsvRecord | undefined, state: LineState, cell: string): void {
    this.#open = record;
    this.#state = state;
    // A record that began before the first text is only passed over, so its lines need not pile up.
    this.#openCell = record && record.start >= 0 ? cell : "";
  }
}

/** The state that a parser would be in after these whole lines. */
export function stateAfter(text: string, state: LineState, syntax: CsvSyntax): LineState {
  if (syntax.escapes !== "everywhere") return endsInQuotes(text, state === "quoted", syntax) ? "quoted" : "between";
  const parser = new CsvParser(syntax, state);
  parser.parse(text);
  return parser.state;
}

/** An empty line, or one that holds only delimiters and spaces. */
export function isBlank({ cells, quotedCells }: CsvRecord): boolean {
  return quotedCells === 0 && cells.every(isEmptyCell);
}

export function isEmptyCell(cell: string): boolean {
  return cell.trim() === "";
}

/** Whether the cell may have been cut at an escaped delimiter or line end. */
export function endsWithBackslash(cell: string): boolean {
  return cell.endsWith("\\");
}

/** The count of cells up to the last that is not empty. */
export function filledWidth(cells: readonly string[]): number {
  return cells.findLastIndex((cell) => !isEmptyCell(cell)) + 1;
}

function recordAt(start: number): CsvRecord {
  return {
    cells: [],
    start,
    end: 0,
    quotedCells: 0,
    quoteFault: undefined,
    spansLines: false,
    backslash: undefined,
    nulls: undefined,
  };
}

function noteBackslash(record: CsvRecord, raw: string, { quote }: CsvSyntax): void {
  if (raw.includes("\\\\")) record.backslash = "doubled";
  else if (raw.includes(`\\${quote}`)) record.backslash ??= "quote";
}

function noteNull(record: CsvRecord): void {
  record.nulls ??= [];
  record.nulls.push(record.cells.length);
}

function beforeLineEnd(text: string, start: number, end: number, { escapes, hasCrLf }: CsvSyntax): number {
  // A dump is exact, so a CR that is not part of the file's own line end is data.
  if (escapes === "everywhere") return hasCrLf && end > start && text[end - 1] === "\r" ? end - 1 : end;
  let at = end;
  while (at > start && (text[at - 1] === "\r" || text[at - 1] === "\n")) at--;
  return at;
}

function onlySpaces(text: string, start: number, end: number): boolean {
  for (let at = start; at < end; at++) if (text.charCodeAt(at) !== SPACE) return false;
  return true;
}
