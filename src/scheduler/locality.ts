import type { Lanes } from "./lanes.ts";
import type { Preference } from "./ready-queue.ts";
import type { TaskPlan } from "./task-plan.ts";
import type { Work } from "./work.ts";

/** Running elsewhere means computing the block again. */
const WAIT_FOR_ONLY_HOLDER_MS = 3000;
/** Running elsewhere means one read from the store. */
const WAIT_FOR_HOLDER_MS = 300;
/** Running elsewhere means reading and decoding a whole partition of a table, and holding it twice. */
const WAIT_FOR_TABLE_MS = 2000;
const WAIT_FOR_OTHER_LANE_MS = 1000;

/** A task prefers the lane that holds its input, then any lane but the one it failed on, then its prefix's lane. */
export function preferenceFor(
  work: Work,
  { holder, partitions }: TaskPlan,
  lanes: Lanes,
  affinity: boolean,
): Preference {
  // A holder that is still required then has a block that must not be computed again.
  if (holder?.required && work.gaveUpWaiting) return { lane: holder.lane, patienceMs: Number.POSITIVE_INFINITY };
  if (!affinity) return { lane: lanes.homeOf(work.partition + work.run.serial), patienceMs: 0 };
  if (holder?.required) return { lane: holder.lane, patienceMs: WAIT_FOR_ONLY_HOLDER_MS };
  const { failedOnLane } = work;
  if (failedOnLane !== undefined) {
    const lane = lanes.anyFreeBut(failedOnLane) ?? lanes.homeOf(failedOnLane + 1);
    return { lane, patienceMs: WAIT_FOR_OTHER_LANE_MS };
  }
  if (holder) return { lane: holder.lane, patienceMs: WAIT_FOR_HOLDER_MS };
  const keepsTable = partitions.some(
    ({ node: { operation } }) => "type" in operation && operation.type === "updateTable",
  );
  return { lane: lanes.homeOf(work.partition), patienceMs: keepsTable ? WAIT_FOR_TABLE_MS : 0 };
}
