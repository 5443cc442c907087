import { existsSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { pathToFileURL } from "node:url";
import { LEAST_UPPER_BOUND, originalPositionFor, TraceMap } from "@jridgewell/trace-mapping";
import { knownScript, type Position, pathOfUrl, type Script, scriptById } from "./scripts.ts";

/** Counted from one, as people do. */
export interface SourcePlace {
  readonly file: string;
  readonly line: number;
  readonly column: number;
}

const maps = new WeakMap<Script, TraceMap | undefined>();

/** Where the user wrote what V8 ran at this position. Unless `isExact`, generated code counts as what follows it. */
export function sourcePlace(script: Script, { line, column }: Position, isExact = false): SourcePlace {
  const map = mapOf(script);
  const needle = { line: line + 1, column: Math.max(column, 0) };
  for (const bias of isExact ? [undefined] : ([undefined, LEAST_UPPER_BOUND] as const)) {
    const found = map && originalPositionFor(map, { ...needle, bias });
    if (found?.source)
      return { file: pathOfUrl(found.source) ?? found.source, line: found.line, column: found.column + 1 };
  }
  return { file: script.path ?? (script.info.url || "<anonymous>"), line: line + 1, column: column + 1 };
}

export function shortPlace({ file, line }: SourcePlace): string {
  return `${basename(file)}:${line}`;
}

export function mappedSources(script: Script): string[] {
  return mapOf(script)?.resolvedSources ?? [];
}

function mapOf(script: Script): TraceMap | undefined {
  if (!maps.has(script)) maps.set(script, loadMap(script));
  return maps.get(script);
}

function loadMap({ info, path }: Script): TraceMap | undefined {
  if (!info.sourceMapURL || !path) return undefined;
  const scriptUrl = pathToFileURL(path).href;
  const inline = /^data:[^,]*;base64,/.exec(info.sourceMapURL);
  try {
    if (inline)
      return new TraceMap(Buffer.from(info.sourceMapURL.slice(inline[0].length), "base64").toString(), scriptUrl);
    const mapUrl = new URL(info.sourceMapURL, scriptUrl);
    return existsSync(mapUrl) ? new TraceMap(readFileSync(mapUrl, "utf8"), mapUrl.href) : undefined;
  } catch {
    // A broken map must not hide the error that is being reported.
    return undefined;
  }
}

/** An edit that moved the rest of its line by `length` columns. */
export interface Shift extends Position {
  readonly length: number;
}

const FRAME = /[^\s(]*(#script\d+(?:~\d+_\d+_-?\d+)*):(\d+):(\d+)/g;
const REMEMBER_DELAY_MS = 1000;

let isRememberPending = false;

/** Shipped code is compiled under this name, which says which script it came from and how it was edited. */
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

/** What `frameName` put in a name. */
export interface FrameName {
  readonly scriptId: string;
  readonly shifts: readonly Shift[];
}

export function parseFrameName(name: string): FrameName | undefined {
  const [, scriptId, shifts] = /#script(\d+)((?:~\d+_\d+_-?\d+)*)$/.exec(name) ?? [];
  if (!scriptId) return undefined;
  const parseShift = (text: string): Shift => {
    const [line, column, length] = text.split("_").map(Number);
    return { line, column, length };
  };
  return { scriptId, shifts: shifts.split("~").slice(1).map(parseShift) };
}

/** Where a position in shipped code was before the edits. */
export function unshifted({ line, column }: Position, shifts: readonly Shift[]): Position {
  let original = column;
  for (const shift of shifts) {
    if (shift.line === line && original > shift.column) original = Math.max(shift.column, original - shift.length);
  }
  return { line, column: original };
}

export function mapFrames(stack: string): string {
  return stack.replace(FRAME, (frame, name: string, line: string, column: string) => {
    const { scriptId, shifts } = parseFrameName(name) as FrameName;
    const script = scriptById(scriptId);
    if (!script) return frame;
    const place = sourcePlace(script, unshifted({ line: Number(line) - 1, column: Number(column) - 1 }, shifts));
    return `${place.file}:${place.line}:${place.column}`;
  });
}
