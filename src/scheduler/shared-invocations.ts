import type { Recipe } from "../plan/task.ts";
import type { OutputTable } from "./output-table.ts";
import { planTask, recipesOf, type TaskPlan } from "./task-plan.ts";
import type { Work } from "./work.ts";

const MAX_TASKS_IN_INVOCATION = 64;

/** A work, and how it would run if it were launched now. */
export interface Candidate {
  readonly work: Work;
  readonly plan: TaskPlan;
  readonly recipes: readonly Recipe[];
}

/** A small reduce task takes the ones after it along, out of the ready queue, while they fit in `limitBytes`. */
export function withNeighbours(first: Candidate, table: OutputTable, limitBytes: number): Candidate[] {
  const { run, partition, owner } = first.work;
  const candidates = [first];
  if (limitBytes === 0 || run.tooSlowToShare) return candidates;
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
  if (work.attempts > 0 || work.run.stage.node.hasEffects || spreadOnPurpose) return Number.POSITIVE_INFINITY;
  let bytes = 0;
  for (const { inputs, data, keep } of recipes) {
    if (keep || (inputs.length === 0 && data?.kind !== "shuffle")) return Number.POSITIVE_INFINITY;
    if (data?.kind === "shuffle") for (const { start, end } of data.blocks) bytes += end - start;
  }
  return bytes;
}
