import type { DecimalType } from "../../plan/save.ts";

/** Most readers take no decimal of more digits. */
export const MAX_PRECISION = 38;

const DECIMAL_TEXT = /^([-+]?)(\d+)(?:\.(\d*))?(?:[eE]([-+]?\d{1,4}))?$/;

/** Tells whether a value is a finite number, a bigint, or text that spells one. */
export function isDecimal(value: unknown): value is string | number | bigint {
  return typeof value === "bigint" || Number.isFinite(value) || (typeof value === "string" && DECIMAL_TEXT.test(value));
}

/**
 * Gives a decimal's digits as a whole number: 1250n for 12.5 at a scale of 2. A number stands for the decimal that it
 * prints as. Nothing is rounded, so a value with more digits than the type holds gives `undefined`.
 */
export function unscaledDecimal(value: unknown, { precision, scale }: DecimalType): bigint | undefined {
  const [, sign, whole, fraction = "", exponent = "0"] = DECIMAL_TEXT.exec(String(value)) as RegExpExecArray;
  const digits = (whole + fraction).replace(/^0+/, "");
  if (digits === "") return 0n;
  const zerosToAdd = scale - fraction.length + Number(exponent);
  if (digits.length + zerosToAdd > precision) return undefined;
  if (zerosToAdd >= 0) return BigInt(sign + digits + "0".repeat(zerosToAdd));
  return /[1-9]/.test(digits.slice(zerosToAdd)) ? undefined : BigInt(sign + digits.slice(0, zerosToAdd));
}

/** Spells a value that fits the type with all the digits of its scale, such as `"9.50"`. */
export function decimalText(value: unknown, type: DecimalType): string {
  const unscaled = unscaledDecimal(value, type) as bigint;
  if (type.scale === 0) return String(unscaled);
  const digits = String(unscaled < 0n ? -unscaled : unscaled).padStart(type.scale + 1, "0");
  return `${unscaled < 0n ? "-" : ""}${digits.slice(0, -type.scale)}.${digits.slice(-type.scale)}`;
}
