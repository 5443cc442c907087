import { existsSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { pathToFileURL } from "node:url";
import { LEAST_UPPER_BOUND, originalPositionFor, TraceMap } from "@jridgewell/trace-mapping";
import { type Position, pathOfUrl, type Script } from "./scripts.ts";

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
