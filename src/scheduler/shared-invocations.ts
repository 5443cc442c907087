import type { Recipe } from "../plan/task.ts";
import type { OutputTable } from "./output-table.ts";
import type { SchedulerSettings } from "./protocol.ts";
import { planTask, recipesOf, type TaskPlan } from "./task-plan.ts";
import type { StageRun, Work } from "./work.ts";

const MAX_TASKS_IN_INVOCATION = 64;
/** Quick tasks are sent in runs of about this long, which hides the cost of a message. */
const QUICK_INVOCATION_MS = 20;
const SUCCESSES_TO_JUDGE_PACE = 2;
/** Each worker is left this many more invocations, so that the stage's tail stays balanced. */
const ROUNDS_LEFT = 4;

/** A work, and how it would run if it were launched now. */
export interface Candidate {
  readonly work: Work;
  readonly plan: TaskPlan;
  readonly recipes: readonly Recipe[];
}

/** Takes the works that will share the first one's invocation out of the ready queue. */
export function withCompanions(
  first: Candidate,
  lane: number,
  table: OutputTable,
  { sharedInvocationBytes, parallelism }: SchedulerSettings,
): Candidate[] {
  if (first.work.run.tooSlowToShare) return [first];
  const neighbours = withNeighbours(first, table, sharedInvocationBytes);
  return neighbours.length > 1 ? neighbours : withQuickTasks(first, lane, table, parallelism);
}

/** A slow launch counts in full, and a quick one by half. */
export function notePace(run: StageRun, taskMs: number): void {
  run.recentTaskMs = Math.max(taskMs, (run.recentTaskMs + taskMs) / 2);
}

function withQuickTasks(first: Candidate, lane: number, table: OutputTable, parallelism: number): Candidate[] {
  const { run, owner, attempts } = first.work;
  const { stage, ready } = run;
  const candidates = [first];
  const mayCall = stage.node.isUnrepeatable || run.madeCalls || Number.isFinite(stage.maxTasks);
  if (mayCall || attempts > 0 || run.durationsMs.length < SUCCESSES_TO_JUDGE_PACE) return candidates;
  const balanced = ready.size / (ROUNDS_LEFT * parallelism);
  const most = Math.floor(Math.min(MAX_TASKS_IN_INVOCATION, QUICK_INVOCATION_MS / run.recentTaskMs, balanced));
  while (candidates.length < most) {
    const work = ready.nextFor(lane);
    if (!work || work.owner !== owner || work.attempts > 0 || work.progress) break;
    const plan = planTask(table, stage, work.partition, true);
    if (plan.prerequisites.length > 0 || (plan.holder?.lane ?? lane) !== lane) break;
    ready.delete(work);
    candidates.push({ work, plan, recipes: recipesOf(table, plan) });
  }
  return candidates;
}

/** A small reduce task shares its invocation with the tasks after it, while their input fits in `limitBytes`. */
function withNeighbours(first: Candidate, table: OutputTable, limitBytes: number): Candidate[] {
  const { run, partition, owner } = first.work;
  const candidates = [first];
  if (limitBytes === 0) return candidates;
  let roomBytes = limitBytes - sharableBytes(first);
  while (roomBytes > 0 && candidates.length < MAX_TASKS_IN_INVOCATION) {
    const work = run.works.get(partition + candidates.length);
    // An invocation is billed to one request, and ends with it.
    if (work?.owner !== owner || !run.ready.has(work)) break;
    const plan = planTask(table, run.stage, work.partition, true);
    if (plan.prerequisites.length > 0) break;
    const neighbour = { work, plan, recipes: recipesOf(table, plan) };
    roomBytes -= sharableBytes(neighbour);
    if (roomBytes < 0) break;
    run.ready.delete(work);
    candidates.push(neighbour);
  }
  return candidates;
}

/** A task's input size, if its input is all shuffle blocks and nothing suggests that it is slow all the same. */
function sharableBytes({ work, plan, recipes }: Candidate): number {
  const spreadOnPurpose = plan.partitions.some(
    ({ node: { operation } }) => operation.kind === "shuffle" && operation.routing.by === "turns",
  );
  if (work.attempts > 0 || work.run.stage.node.isUnrepeatable || spreadOnPurpose) return Number.POSITIVE_INFINITY;
  let bytes = 0;
  for (const { inputs, data, keep } of recipes) {
    if (keep || (inputs.length === 0 && data?.kind !== "shuffle")) return Number.POSITIVE_INFINITY;
    if (data?.kind === "shuffle") for (const { start, end } of data.blocks) bytes += end - start;
  }
  return bytes;
}
