import type { Debugger } from "node:inspector";
import { advance, type Position } from "../../capture/runtime/scripts.ts";
import { type FrameName, unshifted } from "../../capture/runtime/source-maps.ts";
import { wrappedSpan } from "../../capture/syntax/wrap-code.ts";

/** A worker's copy of one of the user's functions. It converts places between the copy and the driver's script. */
export class ShippedScript {
  readonly #id: string;
  readonly #origin: FrameName;
  /** Where the user's code begins and ends, inside the code that wraps it. */
  readonly #start: Position;
  readonly #end: Position;

  constructor(info: Debugger.ScriptParsedEventDataType, origin: FrameName, source: string) {
    const first = { line: info.startLine, column: info.startColumn };
    const { start, end } = wrappedSpan(source);
    this.#id = info.scriptId;
    this.#origin = origin;
    this.#start = advance(first, source, start);
    this.#end = advance(first, source, end);
  }

  isUsersCode({ lineNumber, columnNumber = 0 }: Debugger.Location): boolean {
    const position = { line: lineNumber, column: columnNumber };
    return !isBefore(position, this.#start) && !isBefore(this.#end, position);
  }

  /** The result is undefined for a place that this function does not hold. */
  fromDriver({ scriptId, lineNumber, columnNumber = 0 }: Debugger.Location): Debugger.Location | undefined {
    if (scriptId !== this.#origin.scriptId) return undefined;
    const earlier = this.#origin.shifts.filter(({ line, column }) => line === lineNumber && column < columnNumber);
    const shifted = earlier.reduce((column, { length }) => column + length, columnNumber);
    const location = { scriptId: this.#id, lineNumber, columnNumber: shifted };
    return this.isUsersCode(location) ? location : undefined;
  }

  /** A place in the wrapping counts as the nearest in the user's code. */
  toDriver({ lineNumber, columnNumber = 0 }: Debugger.Location): Debugger.Location {
    let position = { line: lineNumber, column: columnNumber };
    if (isBefore(position, this.#start)) position = this.#start;
    if (isBefore(this.#end, position)) position = this.#end;
    const { line, column } = unshifted(position, this.#origin.shifts);
    return { scriptId: this.#origin.scriptId, lineNumber: line, columnNumber: column };
  }
}

function isBefore(a: Position, b: Position): boolean {
  return (a.line - b.line || a.column - b.column) < 0;
}
