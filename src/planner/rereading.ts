import { effectsOf, isUnrepeatable, mayVary } from "../plan/effects.ts";
import { lineageOf } from "../plan/lineage.ts";
import type { Rereading } from "../plan/operation.ts";
import { type Persistence, persistenceAt } from "../plan/persistence.ts";
import { isReplicated, type PhysicalNode, physicalNode } from "../plan/physical-node.ts";

const EXTERNAL = persistenceAt("EXTERNAL");

/**
 * How to store the first reading of `input` for the next, if computing it again would repeat calls or give other
 * records. Each action asks anew, since the program may unpersist an RDD after it has built on it.
 */
export function storageForRereading(input: PhysicalNode, rereading: Rereading): Persistence | undefined {
  const behind = lineageOf(input, (node) =>
    node.operation.kind === "shuffle" || isKeptByUser(node) ? [] : node.inputs,
  );
  const recomputed = behind.filter((node) => !isKeptByUser(node)).map(({ operation }) => effectsOf(operation));
  if (recomputed.some((effects) => (rereading === "sameCalls" ? effects.makesCalls : isUnrepeatable(effects))))
    return EXTERNAL;
  const needsProof = rereading === "sameRecords" || rereading === "sameRecordsAtOnce";
  if (needsProof && recomputed.some(mayVary)) return { ...EXTERNAL, ifStorable: true };
  // Only a worker can see that a plain function returns promises, and it cannot tell which function made them.
  const mayCall = recomputed.some(({ mayRead }) => mayRead) && !behind.some(isKeptByUser);
  return mayCall ? { ...EXTERNAL, onlyAfterCalls: true } : undefined;
}

/** The node with a replica, if it is persisted or is a fork, and computing a partition again might give other records. */
export function withFixedRecords(node: PhysicalNode, isFork: boolean): PhysicalNode {
  const { persistence } = node;
  if (!node.mayVary || persistence?.replicated || !(persistence || (isFork && variesDespiteReplicas(node))))
    return node;
  return physicalNode({ ...node, persistence: { ...(persistence ?? EXTERNAL), replicated: true, ifStorable: true } });
}

function variesDespiteReplicas(node: PhysicalNode): boolean {
  const recomputed = lineageOf(node, ({ inputs }) => inputs.filter((input) => input.mayVary && !isReplicated(input)));
  return recomputed.some(({ operation }) => mayVary(effectsOf(operation)));
}

/** What is held in memory alone does not count, since it may be evicted. */
function isKeptByUser({ internal, persistence }: PhysicalNode): boolean {
  return !internal && (persistence?.replicated === true || persistence?.cachePolicy?.disk === true);
}
