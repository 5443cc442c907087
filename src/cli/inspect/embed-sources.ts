import { readFileSync } from "node:fs";
import type { Debugger } from "node:inspector";
import { TraceMap } from "@jridgewell/trace-mapping";

const INLINE_MAP = "data:application/json;base64,";

/** tsx leaves the user's text out of its source maps, and DevTools cannot read it from the disk. */
export function withEmbeddedSources(script: Debugger.ScriptParsedEventDataType): Debugger.ScriptParsedEventDataType {
  const { url, sourceMapURL } = script;
  if (!sourceMapURL?.startsWith(INLINE_MAP)) return script;
  try {
    const map = JSON.parse(Buffer.from(sourceMapURL.slice(INLINE_MAP.length), "base64").toString());
    if (map.sourcesContent?.some(Boolean)) return script;
    map.sourcesContent = new TraceMap(map, url).resolvedSources.map((source) =>
      readFileSync(new URL(source, url), "utf8"),
    );
    return { ...script, sourceMapURL: INLINE_MAP + Buffer.from(JSON.stringify(map)).toString("base64") };
  } catch {
    // A package's map may be broken, or name files that it does not have.
    return script;
  }
}
