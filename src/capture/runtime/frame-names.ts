// Shipped code is compiled under a name that says which script it came from and how it was edited on the way.
import { knownScript, type Position, scriptById } from "./scripts.ts";
import { sourcePlace } from "./source-maps.ts";

/** An edit that moved the rest of its line by `length` columns. */
export interface Shift extends Position {
  readonly length: number;
}

const FRAME = /[^\s(]*#script(\d+)((?:~\d+_\d+_-?\d+)*):(\d+):(\d+)/g;
const REMEMBER_DELAY_MS = 1000;

let isRememberPending = false;

export function frameName(scriptId: string, shifts: readonly Shift[]): string {
  const script = knownScript(scriptId);
  if (!script) rememberSoon(scriptId);
  const label = script?.path?.replace(/^.*[\\/]|[\s()]/g, "") ?? "";
  return `${label}#script${scriptId}${shifts.map(({ line, column, length }) => `~${line}_${column}_${length}`).join("")}`;
}

/** Listing scripts is kept off the start-up path, but must happen before V8 can forget one. */
function rememberSoon(scriptId: string): void {
  if (isRememberPending) return;
  isRememberPending = true;
  setTimeout(() => {
    isRememberPending = false;
    scriptById(scriptId);
  }, REMEMBER_DELAY_MS).unref();
}

export function mapFrames(stack: string): string {
  return stack.replace(FRAME, (frame, scriptId: string, shifts: string, lineText: string, columnText: string) => {
    const script = scriptById(scriptId);
    if (!script) return frame;
    const line = Number(lineText) - 1;
    let column = Number(columnText) - 1;
    for (const shift of shifts.split("~").slice(1)) {
      const [shiftLine, shiftColumn, length] = shift.split("_").map(Number);
      if (shiftLine === line && column > shiftColumn) column = Math.max(shiftColumn, column - length);
    }
    const place = sourcePlace(script, { line, column });
    return `${place.file}:${place.line}:${place.column}`;
  });
}
