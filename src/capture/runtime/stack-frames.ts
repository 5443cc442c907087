// Reads the driver's call stack, and tells Hibana's own frames from the user's.
import { existsSync, readFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { fileURLToPath } from "node:url";
/** The current stack, innermost first, with positions as V8 ran them: no source map is applied. */
export function stackFrames(limit: number): NodeJS.CallSite[] {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const holder: { stack?: unknown } = {};
  try {
    Error.stackTraceLimit = limit;
    Error.prepareStackTrace = (_error, frames) => frames;
    Error.captureStackTrace(holder, stackFrames);
    return holder.stack as NodeJS.CallSite[];
  } finally {
    Error.prepareStackTrace = prepareStackTrace;
    Error.stackTraceLimit = stackTraceLimit;
  }
}

let ownFolders: string[] | undefined;

/** Whether a file is Hibana's own code. None is, when Hibana is bundled into the user's program. */
export function isOwnFile(path: string): boolean {
  ownFolders ??= findOwnFolders();
  return ownFolders.some((folder) => path.startsWith(folder));
}

function findOwnFolders(): string[] {
  // The path comes from the stack, because `import.meta` is empty in a CommonJS bundle.
  const name = stackFrames(1)[0]?.getFileName() ?? "";
  const folder = dirname(name.startsWith("file:") ? fileURLToPath(name) : name);
  const root = folder.endsWith(join("src", "capture", "runtime")) ? join(folder, "..", "..", "..") : dirname(folder);
  const manifest = join(root, "package.json");
  if (!existsSync(manifest) || !/"name":\s*"hibana"/.test(readFileSync(manifest, "utf8"))) return [];
  return [join(root, "src") + sep, join(root, "dist") + sep];
}
