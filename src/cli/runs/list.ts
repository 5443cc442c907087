import pLimit from "p-limit";
import { formatDuration, formatUsd } from "../../report/page/amounts.js";
import type { Run } from "../../runs/run-store.ts";
import { printTable, say } from "../terminal.ts";
import { withDeployment } from "./deployment.ts";

const READS_AT_ONCE = 16;

export function listRuns(flags: { name: string; limit: number; json?: boolean }): Promise<void> {
  return withDeployment(flags.name, async ({ runs }) => {
    const ids = await runs.ids();
    const found = await pLimit(READS_AT_ONCE).map(ids.slice(0, flags.limit), (id) => runs.find(id));
    const listed = found.filter((run) => run !== undefined).sort((a, b) => b.createdAt - a.createdAt);
    if (flags.json) console.log(JSON.stringify(listed, undefined, 2));
    else if (listed.length === 0) say("There are no runs. Start one with hibana submit job.ts");
    else printTable([["RUN", "JOB", "STATUS", "CREATED", "TIME", "COST", "CAUSE"], ...listed.map(rowOf)]);
    if (ids.length > flags.limit) say(`These are the newest ${flags.limit} of ${ids.length}. --limit shows more.`);
  });
}

function rowOf({ id, schedule, program, status, createdAt, durationMs, costUsd, cause = "" }: Run): string[] {
  const created = new Date(createdAt).toISOString().replace(/\.\d+/, "");
  return [
    id,
    schedule ?? program,
    status,
    created,
    formatDuration(durationMs),
    formatUsd(costUsd),
    cause.split("\n")[0],
  ];
}
