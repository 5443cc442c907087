import type { Debugger } from "node:inspector";
import { dirname, isAbsolute } from "node:path";
import { fileURLToPath } from "node:url";
import { type ScriptInfo, scriptSource, visitScripts } from "../../core/inspector.ts";
import { parseScript, type SyntaxTree } from "../syntax/syntax-tree.ts";
import { isOwnFile } from "./stack-frames.ts";

export type Owner = "user" | "package" | "node" | "hibana";

/** Counted from zero, as V8's inspector does. */
export interface Position {
  readonly line: number;
  readonly column: number;
}

const LINE_BREAK = /\r\n|[\n\r\u2028\u2029]/g;

/** A script as V8 ran it, which is after any compiler. */
export class Script {
  readonly info: ScriptInfo;
  /** Scripts of the REPL and of `node -e` have no path. */
  readonly path: string | undefined;
  readonly owner: Owner;
  #source: string | undefined;
  #lineStarts: number[] | undefined;
  #tree: SyntaxTree | undefined;

  constructor(info: ScriptInfo) {
    this.info = info;
    this.path = pathOfUrl(info.url);
    this.owner = ownerOf(info.url, this.path);
    // Read while the debugger is on anyway. V8 forgets a script once none of its functions is alive.
    if (this.owner === "user") this.#source = scriptSource(info.scriptId);
  }

  get source(): string {
    this.#source ??= scriptSource(this.info.scriptId);
    return this.#source;
  }

  /** Slow for a large bundle: ask only when a declaration is needed. */
  get tree(): SyntaxTree {
    this.#tree ??= parseScript(this.source, this.info.isModule === true);
    return this.#tree;
  }

  get folder(): string {
    return this.path ? dirname(this.path) : process.cwd();
  }

  offsetOf({ lineNumber, columnNumber = 0 }: Omit<Debugger.Location, "scriptId">): number {
    const line = lineNumber - this.info.startLine;
    return this.#starts()[line] + columnNumber - (line === 0 ? this.info.startColumn : 0);
  }

  positionOf(offset: number): Position {
    const start = { line: this.info.startLine, column: this.info.startColumn };
    const line = lastAtOrBefore(this.#starts(), offset);
    return { line: start.line + line, column: offset - this.#starts()[line] + (line === 0 ? start.column : 0) };
  }

  #starts(): number[] {
    this.#lineStarts ??= [0, ...Array.from(this.source.matchAll(LINE_BREAK), (end) => end.index + end[0].length)];
    return this.#lineStarts;
  }
}

/** The index of the last of the ascending `starts` that is not past `offset`, or else 0. */
export function lastAtOrBefore(starts: readonly number[], offset: number): number {
  let [low, high] = [0, starts.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >>> 1;
    if (starts[middle] <= offset) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** The position of `text[offset]`, when the text begins at `start`. */
export function advance(start: Position, text: string, offset: number): Position {
  const lines = text.slice(0, offset).split(LINE_BREAK);
  const column = lines[lines.length - 1].length;
  return { line: start.line + lines.length - 1, column: lines.length === 1 ? start.column + column : column };
}

export function pathOfUrl(url: string): string | undefined {
  if (url.startsWith("file:")) return fileURLToPath(url);
  return isAbsolute(url) ? url : undefined;
}

function ownerOf(url: string, path: string | undefined): Owner {
  if (url.startsWith("node:")) return "node";
  if (path && isOwnFile(path)) return "hibana";
  return /[\\/]node_modules[\\/]/.test(url) ? "package" : "user";
}

let scripts = new Map<string, Script>();
let isFresh = false;

function refresh(wantedId?: string): void {
  const loaded = new Map<string, Script>();
  visitScripts((info) => {
    const known = scripts.get(info.scriptId);
    // Code made by `eval` and `new Function` has no URL, and there may be no end of it.
    if (known || info.url || info.scriptId === wantedId) loaded.set(info.scriptId, known ?? new Script(info));
  });
  for (const [id, script] of scripts)
    if (script.owner === "user" && script.path && !loaded.has(id)) loaded.set(id, script);
  scripts = loaded;
  isFresh = true;
  queueMicrotask(() => {
    isFresh = false;
  });
}

export function scriptById(id: string): Script | undefined {
  if (!scripts.has(id)) refresh(id);
  return scripts.get(id);
}

export function knownScript(id: string): Script | undefined {
  return scripts.get(id);
}

/** The script of this file. When its hash shows that it is known, V8's scripts are not listed again. */
export function scriptOfFile(file: string, hash: string | undefined): Script | undefined {
  for (const script of hash ? scripts.values() : [])
    if (script.info.hash === hash && script.path === file) return script;
  return loadedScripts().findLast(({ path }) => path === file);
}

/** Scripts are listed in the order in which they were compiled. */
export function loadedScripts(): Script[] {
  if (!isFresh) refresh();
  return [...scripts.values()].sort((a, b) => Number(a.info.scriptId) - Number(b.info.scriptId));
}
