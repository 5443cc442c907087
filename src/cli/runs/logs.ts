import { setTimeout as sleep } from "node:timers/promises";
import { printable } from "../../report/printable.ts";
import { readOutput } from "../../runs/output.ts";
import { hasEnded } from "../../runs/run-store.ts";
import { EXIT_STATUS, say } from "../terminal.ts";
import { type Deployment, findRun, withDeployment } from "./deployment.ts";

export const POLL_MS = 1000;

export function logs(runId: string, flags: { name: string; follow?: boolean }): Promise<void> {
  return withDeployment(flags.name, (deployment) => printOutput(deployment, runId, flags.follow ?? false));
}

/** With `follow`, waits for the run to end, and takes its exit status. */
export async function printOutput(deployment: Deployment, runId: string, follow: boolean): Promise<void> {
  const seen = new Set<string>();
  for (;;) {
    // The status is read first, because all of the output is stored before the ending is.
    const run = await findRun(deployment, runId);
    for await (const [channel, text] of readOutput(deployment.runs, runId, seen)) process[channel].write(text);
    if (!follow || hasEnded(run)) {
      if (run.status === "succeeded") return;
      say(`Run ${runId}: ${run.status}. ${printable(run.cause?.split("\n")[0] ?? "")}`.trim());
      if (follow) process.exitCode = run.exitStatus || EXIT_STATUS.failed;
      return;
    }
    await sleep(POLL_MS);
  }
}
