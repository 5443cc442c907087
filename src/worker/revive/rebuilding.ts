// Evaluates the declaration of a library's object, and makes sure that neither the clock nor chance has shaped it.
import { HibanaError } from "../../core/errors.ts";
import { digestOfState, textOfValue } from "../../plan/library-state.ts";
import type { DrawKind, RebuiltNode } from "../../plan/shipped-graph.ts";

/** Counts the values that shipped code has drawn. */
let drawCount = 0;
let declarationsRunning = 0;

/** Shipped code knows this as `DRAW_GUARD`. */
export function guardDraw(kind: DrawKind, result: unknown): unknown {
  if (declarationsRunning > 0 && isDrawn(kind, result)) drawCount++;
  return result;
}

function isDrawn(kind: DrawKind, result: unknown): boolean {
  if (kind === "always") return true;
  if (typeof result === "function") return false;
  return kind === "unlessFunction" || !hasBehaviour(result) || textOfValue(result) !== undefined;
}

/** True for a schema, and false for a string, a list or a buffer. */
function hasBehaviour(value: unknown): boolean {
  if (typeof value !== "object" || value === null || Array.isArray(value) || ArrayBuffer.isView(value)) return false;
  return (
    Object.getPrototypeOf(value) !== Object.prototype ||
    Object.values(value).some((member) => typeof member === "function")
  );
}

/** `compared` has the ids of the declarations that have given the same object twice. Later tasks make those once. */
export function rebuild({ id, ifDrawn }: RebuiltNode, make: () => unknown, compared: Set<string>): unknown {
  if (ifDrawn === undefined) return make();
  const drawsBefore = drawCount;
  declarationsRunning++;
  try {
    const value = make();
    // A second object shows the random values that come by a way which the guard does not watch.
    const isAlike = compared.has(id) || digestOfState(make(), "all") === digestOfState(value, "all");
    if (isAlike && drawCount === drawsBefore) {
      compared.add(id);
      return value;
    }
  } finally {
    declarationsRunning--;
  }
  throw new HibanaError("CANNOT_SHIP", ifDrawn);
}
