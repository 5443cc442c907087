import { execFileSync } from "node:child_process";
import type { SweeperSettings } from "../plan/process-messages.ts";
import { workerScript } from "./worker-script.ts";

const SWEEP_TIMEOUT_MS = 30_000;

/** Removes a context's scratch data from S3 with no event loop, by waiting for another process to do it. */
export function sweepNow(settings: SweeperSettings): void {
  try {
    execFileSync(process.execPath, [workerScript(), JSON.stringify(settings)], {
      // The program's own flags may preload modules, or wait for a debugger.
      env: { ...process.env, NODE_OPTIONS: undefined },
      stdio: "ignore",
      timeout: SWEEP_TIMEOUT_MS,
    });
  } catch {
    process.stderr.write(`[hibana] Scratch data is left in ${settings.workDir}. Run hibana clean to remove it.\n`);
  }
}
