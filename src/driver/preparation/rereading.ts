import { type Effects, effectsOf, isUnrepeatable } from "../../plan/effects.ts";
import { lineageOf } from "../../plan/lineage.ts";
import { type Rereading, shippedIn } from "../../plan/operation.ts";
import { persistenceAt } from "../../plan/persistence.ts";
import type { PlanNode } from "../../plan/plan-node.ts";
import type { Job } from "../job.ts";
import { inTurn } from "../turns.ts";

/** Whether running an operation twice would break what the readings need. */
const BREAKS: Record<Rereading, (effects: Effects) => boolean> = {
  sameCalls: (effects) => effects.makesCalls,
  sameRecords: isUnrepeatable,
  // Nothing would notice overlapping splits, so code that cannot be read is not trusted either.
  sameRecordsAtOnce: (effects) => isUnrepeatable(effects) || effects.runsUnreadCode,
};

const computedAhead = new WeakSet<PlanNode>();

/**
 * Has the first reading of a node's input stored for the next, if computing it again would repeat calls or give other
 * records. Decided by each action, since the program may persist an RDD after it has built on it.
 */
export async function prepareRereading(node: PlanNode, job: Job): Promise<void> {
  const rereading = node.operation.kind === "concat" ? node.operation.rereading : undefined;
  if (!rereading) return;
  const behind = lineageOf(node, (each) =>
    each.operation.kind === "shuffle" || isKeptByUser(each) ? [] : each.inputs,
  );
  const recomputed = behind.filter((each) => !isKeptByUser(each)).map(({ operation }) => operation);
  const mustStore = recomputed.map(effectsOf).some(BREAKS[rereading]);
  // A plain function shows only on a worker that it returns promises, and a worker cannot tell whose they were.
  const mayCall = recomputed.some((operation) => shippedIn(operation).length > 0) && !behind.some(isKeptByUser);
  if (mustStore || (mayCall && !node.persistence)) {
    job.engine.persist(node, { ...persistenceAt("EXTERNAL"), onlyAfterCalls: !mustStore });
  }
  if (rereading === "sameRecordsAtOnce" && (mustStore || node.hasEffects)) await computeAhead(node, job);
}

/** Two actions that each computed a partition for themselves would each see their own records. */
function computeAhead(node: PlanNode, job: Job): Promise<void> {
  return inTurn(node, async () => {
    if (computedAhead.has(node)) return;
    await job.complete(job.stage(node, { type: "count" }, "fix the records to split"));
    computedAhead.add(node);
  });
}

/** What is held in memory alone may be evicted. */
function isKeptByUser({ internal, persistence }: PlanNode): boolean {
  return !internal && (persistence?.replicated === true || persistence?.holding?.disk === true);
}
