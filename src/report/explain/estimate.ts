import { MB } from "../../core/units.ts";
import type { DraftPlanner } from "../../driver/draft-planner.ts";
import type { Decisions } from "../../plan/decisions.ts";
import { noUsage, type Usage } from "../../plan/invocation.ts";
import { LogicalNode } from "../../plan/logical-node.ts";
import { type PhysicalNode, partitionCount } from "../../plan/physical-node.ts";
import type { PlannedStage } from "./planned-stages.ts";

/** Nothing is known of the user's functions, so every task is taken to work at this pace. */
export const ASSUMED_PACE = { bytesPerSecond: 30 * MB, secondsPerInvocation: 0.1 };
/** A map output this small rides in the reply, and costs no request. */
const INLINED_BYTES = 8 * 1024;

/** What each stage would use on Lambda, from sizes alone. The stages must be in the order in which they run. */
export function estimateUsage(stages: readonly PlannedStage[], { platform, decisions }: DraftPlanner): Usage[] {
  const stored = new Set<PhysicalNode>();
  return stages.map(({ last, needed, cached, shuffle, tasks }) => {
    const usage = noUsage();
    if (tasks === 0) return usage;
    const bytes = (last.size.estimatedBytes * tasks) / partitionCount(last);
    const leaves = [...needed].filter((node) => isShuffle(node) || cached.has(node) || node.inputs.length === 0);
    const shared = Math.max(1, Math.ceil(bytes / platform.sharedInvocationBytes));
    usage.invocations = leaves.every(isShuffle) ? Math.min(tasks, shared) : tasks;
    const seconds = usage.invocations * ASSUMED_PACE.secondsPerInvocation + bytes / ASSUMED_PACE.bytesPerSecond;
    usage.gbSeconds = seconds * platform.memoryGb;

    for (const leaf of leaves) usage.s3Gets += getsOf(leaf, usage.invocations);
    for (const node of needed) {
      if (cached.has(node) || stored.has(node) || !isCopiedToS3(node, decisions)) continue;
      stored.add(node);
      usage.s3Puts += partitionCount(node);
    }
    if (shuffle && !isInlined(shuffle)) usage.s3Puts += tasks;
    return usage;
  });
}

function getsOf(leaf: PhysicalNode, invocations: number): number {
  const { operation, persistence, inputs } = leaf;
  const partitions = partitionCount(leaf);
  if (operation.kind !== "shuffle") {
    const readsObjects = operation.type === "files" || operation.type === "checkpoint";
    return readsObjects || (persistence?.replicated && inputs.length > 0) ? partitions : 0;
  }
  if (isInlined(leaf)) return 0;
  const { merge } = operation;
  const maps = partitionCount(inputs[0]);
  if (merge?.level === "first") return maps * merge.ranges;
  return (merge?.groups ?? maps) * (partitions === 1 ? invocations : Math.min(partitions, invocations));
}

function isShuffle({ operation }: PhysicalNode): boolean {
  return operation.kind === "shuffle";
}

function isCopiedToS3({ persistence, dataset }: PhysicalNode, { checkpointRequests, checkpoints }: Decisions): boolean {
  const isMarked = dataset instanceof LogicalNode && checkpointRequests.get(dataset) && !checkpoints.get(dataset);
  return isMarked || (persistence?.replicated === true && !persistence.onlyAfterCalls);
}

function isInlined({ inputs: [maps] }: PhysicalNode): boolean {
  return maps.size.estimatedBytes <= partitionCount(maps) * INLINED_BYTES;
}
