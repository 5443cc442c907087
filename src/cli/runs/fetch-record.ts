import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { HibanaError } from "../../core/errors.ts";
import { hasEnded } from "../../runs/run-store.ts";
import { say } from "../terminal.ts";
import { findRun, withDeployment } from "./deployment.ts";

/** Copies the records of a submitted run's contexts into the folder, and gives the path of the last. */
export async function fetchRecord(name: string, runId: string, folder: string): Promise<string> {
  const paths: string[] = [];
  await withDeployment(name, async (deployment) => {
    const { runs } = deployment;
    const run = await findRun(deployment, runId);
    for (const { url } of await runs.store.list(runs.urlOf(runId, "reports"))) {
      const path = join(folder, `${runId}-${paths.length + 1}.json`);
      await mkdir(folder, { recursive: true });
      await writeFile(path, await runs.store.read(url), { mode: 0o600 });
      paths.push(path);
    }
    if (paths.length > 0) return;
    const why = hasEnded(run) ? "It ran no job, or its function died" : "A report is stored when the run ends";
    throw new HibanaError("NOT_FOUND", `Run ${runId} has no report. ${why}. hibana logs ${runId} shows its output.`);
  });
  if (paths.length > 1) say(`This is the last of ${paths.length} contexts. For the first: hibana report ${runId}-1`);
  return paths[paths.length - 1];
}
