export const BACKSLASH = 0x5c;

/** What a letter or digit stands for after a backslash. Of these, MySQL writes only the first, and reads them all. */
const CONTROL_CHARACTERS: Record<string, string> = { 0: "\0", b: "\b", n: "\n", r: "\r", t: "\t", Z: "\x1a" };

/** The characters that give a file its structure. Plain data. */
export interface CsvSyntax {
  readonly delimiter: string;
  /** Whether a space after the delimiter, which is then one character, belongs to it. */
  readonly skipsSpace: boolean;
  readonly newline: string;
  /** Whether a CR comes before each `newline`. */
  readonly hasCrLf: boolean;
  readonly quote: string | false;
  /** Where a backslash escapes the next character. A doubled quote in a quoted cell is always one quote. */
  readonly escapes: "nowhere" | "inQuotes" | "everywhere";
  readonly multiLine: boolean;
  readonly comment?: string;
}

/** The index of `wanted`, or else the end of the text. */
export function find(text: string, wanted: string, from: number): number {
  const index = text.indexOf(wanted, from);
  return index < 0 ? text.length : index;
}

function followsBackslash(text: string, from: number, index: number): boolean {
  let backslashes = 0;
  while (index - backslashes > from && text.charCodeAt(index - backslashes - 1) === BACKSLASH) backslashes++;
  return backslashes % 2 === 1;
}

/** Whether the delimiter or line end at `index` belongs to the unquoted cell that starts at `from`. */
export function isEscaped(text: string, from: number, index: number, { hasCrLf }: CsvSyntax): boolean {
  if (index >= text.length) return false;
  // MySQL escapes only the first character of a CRLF.
  const isCrLf = hasCrLf && text[index] === "\n" && index > from && text[index - 1] === "\r";
  return followsBackslash(text, from, isCrLf ? index - 1 : index);
}

/** The index of the quote that closes a cell, looking from inside it; or -1. */
export function closingQuote(text: string, from: number, { quote, escapes }: CsvSyntax): number {
  if (quote === false) return -1;
  for (let at = from; ; ) {
    const index = text.indexOf(quote, at);
    if (index < 0) return index;
    if (escapes !== "nowhere" && followsBackslash(text, at, index)) at = index + 1;
    else if (text[index + 1] === quote) at = index + 2;
    else return index;
  }
}

export function unescapeQuoted(raw: string, syntax: CsvSyntax): string {
  const quote = syntax.quote as string;
  if (syntax.escapes === "nowhere" || !raw.includes("\\")) {
    return raw.includes(quote) ? raw.replaceAll(quote + quote, quote) : raw;
  }
  let cell = "";
  for (let at = 0; at < raw.length; at++) {
    const meant = raw[at] === "\\" && at + 1 < raw.length ? escapedBy(raw[at + 1], syntax) : undefined;
    cell += meant ?? raw[at];
    if (meant !== undefined || raw[at] === quote) at++;
  }
  return cell;
}

export function unescapeBare(raw: string, syntax: CsvSyntax): string {
  return raw.includes("\\") ? raw.replace(/\\(.)/gs, (pair, next) => escapedBy(next, syntax) ?? pair) : raw;
}

/** What a backslash and this character stand for; or nothing, if they are two characters of text. */
function escapedBy(character: string, { delimiter, quote, escapes }: CsvSyntax): string | undefined {
  if (character === "\\" || character === quote) return character;
  if (escapes !== "everywhere") return undefined;
  if (quote === false) return CONTROL_CHARACTERS[character] ?? character;
  // Writers that quote leave a path such as C:\new as it is, so only what databases write is an escape here.
  if (character === "0") return CONTROL_CHARACTERS[character];
  return character === delimiter[0] || "\r\n\"'".includes(character) ? character : undefined;
}

/** Whether these whole lines end inside quotes, found by going from quote to quote. Only quoted cells have escapes. */
export function endsInQuotes(text: string, startsInQuotes: boolean, syntax: CsvSyntax): boolean {
  const { delimiter, newline, comment } = syntax;
  if (syntax.quote === false || !syntax.multiLine) return false;
  for (let at = 0, inQuotes = startsInQuotes; ; ) {
    const quote = inQuotes ? closingQuote(text, at, syntax) : text.indexOf(syntax.quote, at);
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
      inQuotes = text[syntax.skipsSpace && text[quote - 1] === " " ? quote - 2 : quote - 1] === delimiter;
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
