const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const SPACE = 0x20;

export interface CsvSyntax {
  readonly delimiter: string;
  readonly newline: string;
  readonly escape: '"' | "\\";
  readonly comment?: string;
}

export interface CsvRecord {
  readonly cells: string[];
  /** Where it starts and where the next may start, in characters from the start of all the text given. */
  readonly start: number;
  end: number;
  hasQuotes: boolean;
  /** Text follows the quote that closes a cell. */
  hasLooseText: boolean;
}

/** The index of the quote that closes a cell, looking from inside it; or -1. */
export function closingQuote(text: string, from: number, escapeMark: string): number {
  for (let at = from; ; ) {
    const quote = text.indexOf('"', at);
    if (quote < 0) return quote;
    let backslashes = 0;
    if (escapeMark === "\\") {
      while (quote - backslashes > at && text.charCodeAt(quote - backslashes - 1) === BACKSLASH) backslashes++;
    }
    if (backslashes % 2 === 1) at = quote + 1;
    else if (text.charCodeAt(quote + 1) === QUOTE) at = quote + 2;
    else return quote;
  }
}

/**
 * RFC 4180, fed whole lines. A quote is special only at the start of a cell. So between two lines the parser has just
 * two states, inside a quoted cell or between records, which is what lets a file be split.
 */
export class CsvParser {
  readonly #syntax: CsvSyntax;
  #position = 0;
  #open: CsvRecord | undefined;
  /** What earlier lines held of the open record's last cell. */
  #openCell = "";

  constructor(syntax: CsvSyntax, startsInQuotes: boolean = false) {
    this.#syntax = syntax;
    if (startsInQuotes) this.#open = { cells: [], start: -1, end: 0, hasQuotes: true, hasLooseText: false };
  }

  /** The characters given so far. */
  get position(): number {
    return this.#position;
  }

  /** The record whose quoted cell goes on past the text given so far. */
  get openRecord(): CsvRecord | undefined {
    return this.#open;
  }

  /** The records that end in this text, up to `most`. After stopping there, the parser is of no further use. */
  parse(text: string, most: number = Number.POSITIVE_INFINITY): CsvRecord[] {
    const { delimiter, newline, comment, escape: escapeMark } = this.#syntax;
    const base = this.#position;
    const records: CsvRecord[] = [];
    // Both are looked for once and kept until passed, so that no stretch of text is searched twice.
    let nextDelimiter = -1;
    let lineEnd = -1;
    let at = 0;
    this.#position += text.length;

    while (at < text.length && records.length < most) {
      let inQuotes = this.#open !== undefined;
      if (!inQuotes && comment !== undefined && text.startsWith(comment, at)) {
        at = find(text, newline, at) + 1;
        continue;
      }
      const record = this.#open ?? { cells: [], start: base + at, end: 0, hasQuotes: false, hasLooseText: false };
      this.#open = undefined;
      for (let isLastCell = false; !isLastCell; inQuotes = false) {
        let inside: string | undefined;
        if (inQuotes || text.charCodeAt(at) === QUOTE) {
          const from = inQuotes ? at : at + 1;
          const close = closingQuote(text, from, escapeMark);
          record.hasQuotes = true;
          inside = this.#openCell + unescaped(text.slice(from, close < 0 ? text.length : close), escapeMark);
          // A record that began before the first text is only passed over, so its lines need not pile up.
          this.#openCell = close < 0 && record.start >= 0 ? inside : "";
          if (close < 0) {
            this.#open = record;
            return records;
          }
          at = close + 1;
        }
        if (nextDelimiter < at) nextDelimiter = find(text, delimiter, at);
        if (lineEnd < at) lineEnd = find(text, newline, at);
        isLastCell = lineEnd <= nextDelimiter;
        const end = isLastCell ? beforeLineEnds(text, at, lineEnd) : nextDelimiter;
        if (inside !== undefined && !onlySpaces(text, at, end)) record.hasLooseText = true;
        record.cells.push(inside ?? text.slice(at, end));
        at = isLastCell ? lineEnd + 1 : nextDelimiter + delimiter.length;
      }
      record.end = base + Math.min(at, text.length);
      records.push(record);
    }
    return records;
  }
}

/** An empty line, or one that holds only delimiters and spaces. */
export function isBlank({ cells, hasQuotes }: CsvRecord): boolean {
  return !hasQuotes && cells.every(isEmptyCell);
}

export function isEmptyCell(cell: string): boolean {
  return cell.trim() === "";
}

function find(text: string, wanted: string, from: number): number {
  const index = text.indexOf(wanted, from);
  return index < 0 ? text.length : index;
}

function beforeLineEnds(text: string, start: number, end: number): number {
  let at = end;
  while (at > start && (text[at - 1] === "\r" || text[at - 1] === "\n")) at--;
  return at;
}

function onlySpaces(text: string, start: number, end: number): boolean {
  for (let at = start; at < end; at++) if (text.charCodeAt(at) !== SPACE) return false;
  return true;
}

function unescaped(cell: string, escapeMark: string): string {
  if (escapeMark === "\\") return cell.replace(/\\(["\\])|"(")/g, "$1$2");
  return cell.includes('"') ? cell.replaceAll('""', '"') : cell;
}

/** The state that a parser would be in after these whole lines, found by going from quote to quote. */
export function endsInQuotes(text: string, startsInQuotes: boolean, syntax: CsvSyntax): boolean {
  const { delimiter, newline, comment } = syntax;
  for (let at = 0, inQuotes = startsInQuotes; ; ) {
    const quote = inQuotes ? closingQuote(text, at, syntax.escape) : text.indexOf('"', at);
    if (quote < 0) return inQuotes;
    const from = at;
    at = quote + 1;
    if (inQuotes) {
      inQuotes = false;
    } else if (comment !== undefined && isInComment(text, from, quote, syntax)) {
      at = find(text, newline, quote);
    } else if (quote === 0 || text[quote - 1] === newline) {
      inQuotes = true;
    } else if (delimiter.length === 1) {
      inQuotes = text[quote - 1] === delimiter;
    } else {
      // Delimiters such as "||" can overlap, so only cutting from the left tells whether one ends here.
      inQuotes = quote > from && text.slice(from, quote).split(delimiter).at(-1) === "";
    }
  }
}

/** `from` is the start of the text, or lies after a quote that was not in a comment. */
function isInComment(text: string, from: number, quote: number, { newline, comment = "" }: CsvSyntax): boolean {
  const lineStart = from + text.slice(from, quote).lastIndexOf(newline) + 1;
  return (lineStart > from || from === 0) && text.startsWith(comment, lineStart);
}
