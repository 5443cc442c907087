import { existsSync, readFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { stackFrames } from "./runtime/stack-frames.ts";

let ownFolders: string[] | undefined;

/** Whether a file is Hibana's own code. None is, when Hibana is bundled into the user's program. */
export function isOwnFile(path: string): boolean {
  ownFolders ??= findOwnFolders();
  return ownFolders.some((folder) => path.startsWith(folder));
}

function findOwnFolders(): string[] {
  // From the stack, because `import.meta` is empty in a CommonJS bundle.
  const name = stackFrames(1)[0]?.getFileName() ?? "";
  const folder = dirname(name.startsWith("file:") ? fileURLToPath(name) : name);
  const root = folder.endsWith(join("src", "capture")) ? join(folder, "..", "..") : dirname(folder);
  const manifest = join(root, "package.json");
  if (!existsSync(manifest) || !/"name":\s*"hibana"/.test(readFileSync(manifest, "utf8"))) return [];
  return [join(root, "src") + sep, join(root, "dist") + sep];
}
