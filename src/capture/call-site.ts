import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import { LRUCache } from "lru-cache";
import { pathOfUrl, scriptOfFile } from "./runtime/scripts.ts";
import { type SourcePlace, shortPlace, sourcePlace } from "./runtime/source-maps.ts";
import { isOwnFile, stackFrames } from "./runtime/stack-frames.ts";

interface Frame {
  readonly name: string;
  readonly line: number;
  readonly column: number;
  /** SHA-256 of the text that V8 ran. Only for the nearest frame outside Hibana. */
  readonly scriptHash?: string;
}

const FRAME_LIMIT = 12;
const FILES_REMEMBERED = 256;

const ownNames = new LRUCache<string, boolean>({
  max: FILES_REMEMBERED,
  memoMethod: (name) => isOwnFile(pathOfUrl(name) ?? name),
});
const uncompiled = new LRUCache<string, boolean, string>({
  max: FILES_REMEMBERED,
  memoMethod: (scriptHash, _stale, { context: file }) => ranAsWritten(file, scriptHash),
});

/** Notes the stack now. The result gives `file.ts:line` of the nearest caller outside Hibana, when it is wanted. */
export function callSite(): () => string | undefined {
  // The frames are copied, because V8's frames keep their functions and receivers alive.
  const frames: Frame[] = [];
  for (const frame of stackFrames(FRAME_LIMIT)) {
    const name = frame.getFileName();
    if (!name || name.startsWith("node:")) continue;
    const place = { name, line: frame.getLineNumber() ?? 1, column: frame.getColumnNumber() ?? 1 };
    const isCaller = frames.length > 0 && isOwn(frames[0]) && !isOwn(place);
    frames.push(isCaller ? { ...place, scriptHash: frame.getScriptHash() } : place);
    if (isCaller) break;
  }
  return () => nearestCaller(frames);
}

function nearestCaller([own, ...callers]: Frame[]): string | undefined {
  if (!own) return undefined;
  if (isOwn(own)) {
    const caller = callers.find((frame) => !isOwn(frame));
    return caller && shortPlace(placeOf(caller));
  }
  // Hibana is inside the user's bundle, so only the source map tells whose a frame is.
  const folder = dirname(placeOf(own).file);
  const ownFolder = basename(folder) === "capture" ? dirname(folder) : folder;
  const caller = callers.map(placeOf).find(({ file }) => !file.startsWith(ownFolder));
  return caller && shortPlace(caller);
}

function isOwn(frame: Frame): boolean {
  return ownNames.memo(frame.name);
}

function pathOf({ name }: Frame): string {
  return pathOfUrl(name) ?? name;
}

function placeOf(frame: Frame): SourcePlace {
  const file = pathOf(frame);
  // Listing V8's scripts, to find a source map, costs tens of milliseconds.
  if (frame.scriptHash && uncompiled.memo(frame.scriptHash, { context: file })) return { ...frame, file };
  const script = scriptOfFile(file, frame.scriptHash);
  return script ? sourcePlace(script, { line: frame.line - 1, column: frame.column - 1 }) : { ...frame, file };
}

function ranAsWritten(file: string, scriptHash: string): boolean {
  try {
    const text = readFileSync(file);
    return !text.includes("sourceMappingURL=") && createHash("sha256").update(text).digest("hex") === scriptHash;
  } catch {
    return false;
  }
}
