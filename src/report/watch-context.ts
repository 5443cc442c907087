import { channel } from "node:diagnostics_channel";
import type { Driver } from "../driver/driver.ts";
import type { ContextOptions } from "../driver/options.ts";
import { CONTEXT_CHANNEL, type ContextNotice } from "./context-channel.ts";
import { showBars } from "./progress/bars.ts";
import { showBatches } from "./progress/batches.ts";
import { showLines } from "./progress/lines.ts";
import { RunFile } from "./run-file.ts";
import { RunLog, runLogs } from "./run-log.ts";
import { RUN_FOLDER_VARIABLE } from "./run-record.ts";

/** What `HIBANA_PROGRESS` may say, and the `progress` option that each word stands for. */
const PROGRESS_WORDS = new Map<string, ContextOptions["progress"]>([
  ["bars", true],
  ["lines", "lines"],
  ["none", false],
]);

/** Attaches what shows and records a new context's jobs. */
export function watchContext(driver: Driver, { env, progress }: ContextOptions): void {
  const log = new RunLog(driver, env);
  runLogs.set(driver, log);
  const runFolder = process.env[RUN_FOLDER_VARIABLE];
  if (runFolder) new RunFile(runFolder, log, driver.events);
  channel(CONTEXT_CHANNEL).publish({ lease: driver.backend.keys.lease, events: driver.events } satisfies ContextNotice);

  const wanted = progress ?? PROGRESS_WORDS.get(process.env.HIBANA_PROGRESS ?? "");
  if (wanted === false) return;
  if (wanted !== "lines" && process.stderr.isTTY && process.env.TERM !== "dumb") {
    showBars(driver.events);
    showBatches(log.streams, "");
  } else if (wanted) {
    showLines(driver.events);
    showBatches(log.streams, "[hibana] ");
  }
}
