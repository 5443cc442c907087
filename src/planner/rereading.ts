import { type Effects, effectsOf, isUnrepeatable } from "../plan/effects.ts";
import { lineageOf } from "../plan/lineage.ts";
import type { Rereading } from "../plan/operation.ts";
import { type Persistence, persistenceAt } from "../plan/persistence.ts";
import { type PhysicalNode, physicalNode } from "../plan/physical-node.ts";

/** Whether running an operation twice would break what the readings need. */
const BREAKS: Record<Rereading, (effects: Effects) => boolean> = {
  sameCalls: (effects) => effects.makesCalls,
  sameRecords: isUnrepeatable,
  // Nothing would notice overlapping splits, so code that cannot be read is not trusted either.
  sameRecordsAtOnce: (effects) => isUnrepeatable(effects) || effects.runsUnreadCode,
};

/**
 * How to store the first reading of `input` for the next, if computing it again would repeat calls or give other
 * records. Each action asks anew, since the program may unpersist an RDD after it has built on it.
 */
export function storageForRereading(input: PhysicalNode, rereading: Rereading): Persistence | undefined {
  const behind = lineageOf(input, (node) =>
    node.operation.kind === "shuffle" || isKeptByUser(node) ? [] : node.inputs,
  );
  const recomputed = behind.filter((node) => !isKeptByUser(node)).map(({ operation }) => effectsOf(operation));
  if (recomputed.some(BREAKS[rereading])) return persistenceAt("EXTERNAL");
  // Only a worker can see that a plain function returns promises, and it cannot tell which function made them.
  const mayCall = recomputed.some(({ mayRead }) => mayRead) && !behind.some(isKeptByUser);
  return mayCall ? { ...persistenceAt("EXTERNAL"), onlyAfterCalls: true } : undefined;
}

/** The node, with storage for its first reading if a second one would draw other random numbers. */
export function withFixedDraws(node: PhysicalNode): PhysicalNode {
  if (node.persistence || node.isPartial) return node;
  const behind = lineageOf(node, (each) => (each.operation.kind === "shuffle" || isStored(each) ? [] : each.inputs));
  const draws = behind.some((each) => !isStored(each) && effectsOf(each.operation).usesRandom);
  return draws ? physicalNode({ ...node, persistence: { ...persistenceAt("EXTERNAL"), ifStorable: true } }) : node;
}

function isStored({ persistence }: PhysicalNode): boolean {
  return persistence?.replicated === true && !persistence.onlyAfterCalls;
}

/** What is held in memory alone does not count, since it may be evicted. */
function isKeptByUser({ internal, persistence }: PhysicalNode): boolean {
  const hasReplica = persistence?.replicated === true && !persistence.ifStorable;
  return !internal && (hasReplica || persistence?.cachePolicy?.disk === true);
}
