import { badArgument } from "../api/arguments.ts";

/** Milliseconds, or text such as `"90s"`, `"10m"`, `"1h"` or `"7d"`. */
export type Duration = number | string;

const UNIT_MS: Readonly<Record<string, number>> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** The duration in whole milliseconds, which must be `leastMs` or more. */
export function durationMs(what: string, given: unknown, leastMs: number): number {
  const ms = typeof given === "string" ? parseDuration(given) : given;
  if (Number.isSafeInteger(ms) && (ms as number) >= leastMs) return ms as number;
  const expected = `a whole number of milliseconds (at least ${leastMs}), or text such as "90s", "10m", "1h" or "7d"`;
  throw badArgument(what, expected, given);
}

function parseDuration(text: string): number | undefined {
  const match = /^(\d+(?:\.\d+)?) ?(ms|s|m|h|d)$/.exec(text);
  return match ? Math.round(Number(match[1]) * UNIT_MS[match[2]]) : undefined;
}
