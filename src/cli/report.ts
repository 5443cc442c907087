import { statSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { HibanaError, messageOf } from "../core/errors.ts";
import { saveReport } from "../report/html-report.ts";
import { readRunRecord } from "../report/run-record.ts";
import { isRunId } from "../runs/job.ts";
import { DiskStore } from "../storage/disk-store.ts";
import { baseName } from "../storage/urls.ts";
import { runFolder } from "./context-flags.ts";
import { say } from "./terminal.ts";

interface ReportFlags {
  readonly name: string;
  readonly out?: string;
  readonly open: boolean;
}

export async function report(run: string | undefined, flags: ReportFlags): Promise<void> {
  const record =
    run !== undefined && isRunId(run)
      ? await (await import("./runs/fetch-record.ts")).fetchRecord(flags.name, run, runFolder())
      : await findRecord(run);
  const page = resolve(flags.out ?? `${record.replace(/\.json$/, "")}.html`);
  await saveReport(await readRunRecord(record), page);
  console.log(page);
  if (!flags.open || !process.stdout.isTTY) return;
  const { default: open } = await import("open");
  await open(pathToFileURL(page).href).catch((error: unknown) => say(`No browser opened it: ${messageOf(error)}`));
}

async function findRecord(run = ""): Promise<string> {
  if (run.endsWith(".json") && statSync(run, { throwIfNoEntry: false })?.isFile()) return run;
  const folder = runFolder();
  const { objects } = await new DiskStore().listLevel(folder);
  const [newest] = objects
    .filter(({ url }) => url.endsWith(".json") && baseName(url).includes(run))
    .sort((a, b) => b.modifiedMs - a.modifiedMs);
  if (newest) return newest.url;
  const which = run === "" ? "" : ` matches ${JSON.stringify(run)}`;
  throw new HibanaError("NOT_FOUND", `No run in ${folder}${which}. hibana run and hibana shell record theirs there.`);
}
