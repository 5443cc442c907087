import { HibanaError } from "../core/errors.ts";
import type { Driver } from "../driver/driver.ts";
import { type RunLog, runLogs } from "./run-log.ts";

/** Writes the context's jobs so far as one HTML file on this machine. It works after `stop()` too. */
export async function writeReport(driver: Driver, path: string): Promise<void> {
  if (/^[a-z][a-z0-9+.-]+:\/\//i.test(path)) {
    throw new HibanaError("BAD_ARGUMENT", `A report is written to a local file, not to ${path}. Give a file's path.`);
  }
  const record = (runLogs.get(driver) as RunLog).record();
  const { saveReport } = await import("./html-report.ts");
  await saveReport(record, path);
}
