// What the driver function does with an event, which Lambda may deliver more than once.
import { randomUUID } from "node:crypto";
import { Attempt, type Claim, type Host } from "./attempt.ts";
import { type Job, type RunEvent, readEvent } from "./job.ts";
import type { Run } from "./run-store.ts";
import { takeTurn } from "./turns.ts";

export interface DeliveryHost extends Host {
  /** It is called once for each run that has failed for good. */
  countFailure(run: Run): void;
}

/** Rejects when the run is to be retried, because that makes Lambda deliver the event again. */
export async function deliver(event: RunEvent, host: DeliveryHost): Promise<void> {
  const { runs } = host;
  const { runId, job } = readEvent(event);
  await runs.create(runId, job);
  const before = await runs.find(runId);
  if (before?.status !== "queued") return countIfFailed(before, host);

  const heartbeat = { owner: randomUUID(), startedAt: Date.now(), costUsd: 0, leases: [] };
  const claim: Claim = { runId, job, number: before.attempts + 1, heartbeat, spentUsd: before.costUsd };
  if (!(await runs.claim(runId, claim.number, heartbeat))) return;
  const reasonToSkip = await findReasonToSkip(runId, job, host);
  if (reasonToSkip) return runs.end(runId, claim.number, { status: "skipped", cause: reasonToSkip });

  await new Attempt(host, claim).run();
  const after = await runs.find(runId);
  if (after?.status === "queued") throw new Error(`Run ${runId} failed, and is to be retried.`);
  await countIfFailed(after, host);
}

async function findReasonToSkip(runId: string, { schedule }: Job, host: DeliveryHost): Promise<string | undefined> {
  if (schedule === undefined) return undefined;
  const { isTaken, previous } = await takeTurn(host.runs, schedule, runId);
  // A run that died on its last delivery had nobody left to count it.
  await countIfFailed(previous, host);
  if (isTaken) return undefined;
  return previous ? `Run ${previous.id} was still going.` : "Another run of the schedule began at the same time.";
}

async function countIfFailed(run: Run | undefined, host: DeliveryHost): Promise<void> {
  if (run?.status === "failed" && (await host.runs.claimFailure(run.id, randomUUID()))) host.countFailure(run);
}
