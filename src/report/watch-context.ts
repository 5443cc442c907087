import type { Engine } from "../driver/engine.ts";
import type { ContextOptions } from "../driver/options.ts";
import { RunFile } from "./run-file.ts";
import { RunLog, runLogs } from "./run-log.ts";
import { RUN_FOLDER_VARIABLE } from "./run-record.ts";

/** Attaches what shows and records a new context's jobs. */
export function watchContext(engine: Engine, { env }: ContextOptions): void {
  const log = new RunLog(engine, env);
  runLogs.set(engine, log);
  const runFolder = process.env[RUN_FOLDER_VARIABLE];
  if (runFolder) new RunFile(runFolder, log, engine.events);
}
