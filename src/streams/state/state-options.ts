import { isDeepStrictEqual } from "node:util";
import { optionsOf } from "../../api/arguments.ts";
import { HibanaError } from "../../core/errors.ts";
import type { Windowing } from "../../plan/table.ts";
import { durationMs } from "../duration.ts";
import type { NamedState } from "./description.ts";
import type { KeepOptions, WindowOptions } from "./state-methods.ts";

/** What a name stands for. It cannot change while the state is kept. */
export type StateUse = Pick<NamedState, "name" | "kind" | "windowing">;

const MOST_WINDOWS_PER_TRIPLE = 100_000;
const UNITS = Object.entries({ d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 });

export function keepForMsOf(method: string, options: KeepOptions = {}): number | undefined {
  const { keepFor } = optionsOf(method, options, ["keepFor"]);
  return keepFor === undefined ? undefined : durationMs(`${method}'s keepFor`, keepFor, 1);
}

export function windowsOf(options: WindowOptions): { windowing: Windowing; latenessMs: number } {
  const { size, slide, gap, lateness } = optionsOf("reduceByWindow", options, ["size", "slide", "gap", "lateness"]);
  if (gap === undefined ? size === undefined : size !== undefined || slide !== undefined) {
    throw new HibanaError(
      "BAD_ARGUMENT",
      "reduceByWindow takes either size, and perhaps slide, for windows of one length, or gap for sessions.",
    );
  }
  const windowing =
    gap === undefined ? fixedWindows(size, slide) : { gapMs: durationMs("reduceByWindow's gap", gap, 1) };
  return { windowing, latenessMs: durationMs("reduceByWindow's lateness", lateness, 0) };
}

/** Refuses to read a stored state as something that it is not. */
export function checkSameUse(stored: StateUse, asked: StateUse, dir: string): void {
  if (stored.kind === asked.kind && isDeepStrictEqual(stored.windowing, asked.windowing)) return;
  throw new HibanaError(
    "BAD_ARGUMENT",
    `The state "${stored.name}" of the stream in ${dir} was made by ${describeUse(stored)}, so it cannot be used by ` +
      `${describeUse(asked)}. Use another name, which starts empty.`,
  );
}

function fixedWindows(size: unknown, slide: unknown = size): Windowing {
  const sizeMs = durationMs("reduceByWindow's size", size, 1);
  const slideMs = durationMs("reduceByWindow's slide", slide, 1);
  if (slideMs > sizeMs) {
    const message = "reduceByWindow's slide must not be longer than its size, or some times would be in no window.";
    throw new HibanaError("BAD_ARGUMENT", message);
  }
  if (sizeMs / slideMs > MOST_WINDOWS_PER_TRIPLE) {
    throw new HibanaError(
      "TOO_LARGE",
      `With that size and slide, reduceByWindow would put each record in ${Math.ceil(sizeMs / slideMs)} windows. ` +
        `The most is ${MOST_WINDOWS_PER_TRIPLE}. Use a longer slide: a number is milliseconds.`,
    );
  }
  return { sizeMs, slideMs };
}

function describeUse({ kind, windowing }: StateUse): string {
  if (!windowing) return kind;
  if ("gapMs" in windowing) return `${kind} with gap ${durationText(windowing.gapMs)}`;
  const slide = windowing.slideMs === windowing.sizeMs ? "" : ` and slide ${durationText(windowing.slideMs)}`;
  return `${kind} with size ${durationText(windowing.sizeMs)}${slide}`;
}

function durationText(ms: number): string {
  const [unit, unitMs] = UNITS.find(([, each]) => ms % each === 0) as [string, number];
  return `"${ms / unitMs}${unit}"`;
}
