import { types } from "node:util";
import { stackFrames } from "../runtime/stack-frames.ts";
import { factsOf, isNative, textOf } from "../syntax/function-facts.ts";

const SHORT_CHARACTERS = 200;
const FRAME_LIMIT = 8;

/**
 * Equal for functions that are sure to ship alike, such as `(x) => x + 1` in a loop: the same text, which refers to
 * nothing outside itself, given from the same place. Nothing for any other value.
 */
export function repeatKey(value: unknown): string | undefined {
  if (typeof value !== "function" || types.isProxy(value) || Reflect.ownKeys(value).length !== 2) return undefined;
  const text = textOf(value);
  if (text.length > SHORT_CHARACTERS || isNative(value)) return undefined;
  if (text.includes("new.target")) return undefined;
  const { isArrow, free, thisUses, propertyNames, dynamicImports, dependsOnStrictness } = factsOf(text);
  if (!isArrow || dependsOnStrictness || free.size + thisUses.length + dynamicImports.length > 0) return undefined;
  // A named property may be a class's method, or a patch to a built-in, and either may have changed.
  if ([...propertyNames].some((name) => /^\D/.test(name))) return undefined;
  const callers = stackFrames(FRAME_LIMIT).map((frame) => `${frame.getFileName()}:${frame.getPosition()}`);
  return `${value.name} ${text} ${callers.join()}`;
}
