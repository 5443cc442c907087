import { setTimeout as sleep } from "node:timers/promises";
import { hasEnded } from "../../runs/run-store.ts";
import { say } from "../terminal.ts";
import { findRun, withDeployment } from "./deployment.ts";
import { POLL_MS } from "./logs.ts";

/** Returns once the run has ended, so that its outputs are free for the next. */
export function cancel(runId: string, { name }: { name: string }): Promise<void> {
  return withDeployment(name, async (deployment) => {
    let run = await findRun(deployment, runId);
    if (hasEnded(run)) return say(`Run ${runId} had already ended: ${run.status}.`);
    await deployment.runs.cancel(runId);
    while (!hasEnded(run)) {
      await sleep(POLL_MS);
      run = await findRun(deployment, runId);
    }
    say(`Run ${runId}: ${run.status}.`);
  });
}
