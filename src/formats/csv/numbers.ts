export type DecimalMark = "." | ",";

/** Thousands in threes, or in India's twos and a three. Spaces and apostrophes group under either mark. */
function spelling(mark: string, grouping: string): RegExp {
  const group = `[${grouping} '’\\u00a0\\u202f\\u2009]`;
  const grouped = `[1-9]\\d{0,2}(?:${group}\\d{3})+|[1-9]\\d?(?:${group}\\d{2})+${group}\\d{3}`;
  return new RegExp(`^([-+−]?)(?=[${mark}]?\\d)(\\d*|${grouped})(?:[${mark}](\\d*))?([eE][-+]?\\d+)?$`);
}

const SPELLINGS = { ".": spelling(".", ","), ",": spelling(",", ".") };
/** No double needs more, and it keeps the patterns quick. */
const LONGEST_NUMBER = 1100;

/** The number as JavaScript spells it, if the text is one under this decimal mark. */
export function plainNumber(text: string, mark: DecimalMark): string | undefined {
  const match = text.length <= LONGEST_NUMBER ? SPELLINGS[mark].exec(text) : null;
  if (!match) return undefined;
  const [, sign, whole, fraction, exponent = ""] = match;
  const digits = `${whole.replace(/\D/g, "") || "0"}${fraction ? `.${fraction}` : ""}`;
  return `${sign === "" || sign === "+" ? "" : "-"}${digits}${exponent}`;
}

/** The mark that some of the texts need and none rules out. */
export function decimalMarkOf(texts: readonly string[]): DecimalMark | undefined {
  const needs = (mark: DecimalMark, other: DecimalMark): boolean =>
    texts.some((text) => plainNumber(text, mark) !== undefined && plainNumber(text, other) === undefined);
  const [needsPoint, needsComma] = [needs(".", ","), needs(",", ".")];
  if (needsPoint === needsComma) return undefined;
  return needsPoint ? "." : ",";
}
