import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";

/** Runs `main.mjs` in a process of its own, with a context `sc` and the project's packages, and parses what it prints. */
export async function runProgram(files: Record<string, string>, env: Record<string, string> = {}) {
  const outer = mkdtempSync(join(tmpdir(), "hibana-program-"));
  const folder = join(outer, "program");
  const start = `import { createContext } from "${pathToFileURL(resolve("dist/index.js"))}";
    const sc = await createContext({ parallelism: 1, progress: false });\n`;
  try {
    // The program's own `node_modules` lies in front of the project's.
    symlinkSync(resolve("node_modules"), join(outer, "node_modules"));
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, name)), { recursive: true });
      writeFileSync(join(folder, name), name === "main.mjs" ? `${start}${text};\nawait sc.stop();` : text);
    }
    const options = { cwd: folder, env: { ...process.env, ...env } };
    return JSON.parse((await promisify(execFile)(process.execPath, ["main.mjs"], options)).stdout);
  } finally {
    rmSync(outer, { recursive: true });
  }
}
