import { basename, dirname } from "node:path";
import { isOwnFile } from "./own-files.ts";
import { loadedScripts, pathOfUrl } from "./runtime/scripts.ts";
import { type SourcePlace, shortPlace, sourcePlace } from "./runtime/source-maps.ts";
import { stackFrames } from "./runtime/stack-frames.ts";

interface Frame {
  readonly name: string;
  readonly line: number;
  readonly column: number;
}

const FRAME_LIMIT = 12;

/** Notes the stack now. The result gives `file.ts:line` of the nearest caller outside Hibana, when it is wanted. */
export function callSite(): () => string | undefined {
  // Copied, because V8's frames keep their functions and receivers alive.
  const frames: Frame[] = [];
  for (const frame of stackFrames(FRAME_LIMIT)) {
    const name = frame.getFileName();
    if (!name || name.startsWith("node:")) continue;
    frames.push({ name, line: frame.getLineNumber() ?? 1, column: frame.getColumnNumber() ?? 1 });
  }
  return () => nearestCaller(frames);
}

function nearestCaller([own, ...callers]: Frame[]): string | undefined {
  if (!own) return undefined;
  if (isOwnFile(pathOf(own))) {
    const caller = callers.find((frame) => !isOwnFile(pathOf(frame)));
    return caller && shortPlace(placeOf(caller));
  }
  // Hibana is inside the user's bundle, so only the source map tells whose a frame is.
  const folder = dirname(placeOf(own).file);
  const ownFolder = basename(folder) === "capture" ? dirname(folder) : folder;
  const caller = callers.map(placeOf).find(({ file }) => !file.startsWith(ownFolder));
  return caller && shortPlace(caller);
}

function pathOf({ name }: Frame): string {
  return pathOfUrl(name) ?? name;
}

function placeOf(frame: Frame): SourcePlace {
  const file = pathOf(frame);
  const script = loadedScripts().findLast(({ path }) => path === file);
  return script ? sourcePlace(script, { line: frame.line - 1, column: frame.column - 1 }) : { ...frame, file };
}
