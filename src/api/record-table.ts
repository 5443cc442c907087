import { inspect } from "node:util";

const LONGEST_CELL = 40;
const MOST_COLUMNS = 50;
/** A terminal would obey these: they move the cursor, change colours or reverse the text. */
const CONTROLS = /[\p{Control}\p{Bidi_Control}\p{Line_Separator}\p{Paragraph_Separator}]/gu;
const NAMED_CONTROLS: Readonly<Record<string, string>> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };
/** A terminal gives these two columns. */
const WIDE = /[\p{Script=Han}\p{Script=Hangul}\p{Emoji_Presentation}\u3000-\u30ff\uff01-\uff60]/u;

/** Records as a table for a terminal: a column for each field of an object, or each element of an array. */
export function recordTable(records: readonly unknown[]): string {
  if (records.length === 0) return "(no records)";
  const rows = records.map(fieldsOf);
  const names = [...new Set(rows.flatMap((row) => [...row.keys()]))];
  const columns = names.slice(0, MOST_COLUMNS).map((name) => {
    const values = rows.map((row) => row.get(name));
    const cells = [name, ...values].map((value, line) => (line === 0 || rows[line - 1].has(name) ? cellOf(value) : ""));
    const width = cells.reduce((widest, cell) => Math.max(widest, widthOf(cell)), 1);
    const isNumeric = values.every((value) => typeof (value ?? 0) === "number" || typeof value === "bigint");
    const [heading, ...body] = cells.map((cell) => {
      const padding = " ".repeat(width - widthOf(cell));
      return isNumeric ? padding + cell : cell + padding;
    });
    return [heading, "-".repeat(width), ...body];
  });
  const lines = columns[0].map((_, line) => columns.map((cells) => cells[line]).join("  "));
  if (names.length > MOST_COLUMNS) lines.push(`(the first ${MOST_COLUMNS} of ${names.length} columns)`);
  return lines.map((line) => line.trimEnd()).join("\n");
}

function fieldsOf(record: unknown): Map<string, unknown> {
  const hasFields = Array.isArray(record) || Object.prototype.toString.call(record) === "[object Object]";
  const fields = hasFields ? Object.entries(record as object) : [];
  return new Map(fields.length > 0 ? fields : [["value", record]]);
}

function cellOf(value: unknown): string {
  // One character may be many code units, but no cell needs all of a long text.
  const escaped = textOf(value)
    .slice(0, 16 * LONGEST_CELL)
    .replace(CONTROLS, escapeControl);
  const characters = charactersOf(escaped);
  return characters.length > LONGEST_CELL ? `${characters.slice(0, LONGEST_CELL - 1).join("")}…` : escaped;
}

function textOf(value: unknown): string {
  if (typeof value === "string" || typeof value === "bigint") return String(value);
  return inspect(value, { breakLength: Number.POSITIVE_INFINITY, compact: true });
}

function escapeControl(control: string): string {
  return NAMED_CONTROLS[control] ?? `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

function widthOf(text: string): number {
  return charactersOf(text).reduce((width, character) => width + (WIDE.test(character) ? 2 : 1), 0);
}

let segmenter: Intl.Segmenter | undefined;

function charactersOf(text: string): string[] {
  segmenter ??= new Intl.Segmenter();
  return Array.from(segmenter.segment(text), ({ segment }) => segment);
}
