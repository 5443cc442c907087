import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { newFolder } from "../support/contexts.ts";

const HIBANA = new URL("../../dist/index.js", import.meta.url).href;

/** Runs `job.mjs` in a folder of its own, with `createContext` imported on its first line. */
export function runProgram(source: string, env: Record<string, string> = {}) {
  const folder = newFolder();
  writeFileSync(join(folder, "job.mjs"), `import { createContext } from ${JSON.stringify(HIBANA)};${source}`);
  const inherited = { ...process.env, HIBANA_PROGRESS: "", HIBANA_RUN_DIR: "", TERM: "xterm", TMPDIR: newFolder() };
  const options = { cwd: folder, env: { ...inherited, ...env }, encoding: "utf8", timeout: 120_000 } as const;
  return { folder, ...spawnSync(process.execPath, ["job.mjs"], options) };
}
