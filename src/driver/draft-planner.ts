import type { Platform } from "../executors/executor.ts";
import type { Decisions } from "../plan/decisions.ts";
import type { LogicalNode } from "../plan/logical-node.ts";
import type { CheckpointState } from "../plan/persistence.ts";
import type { Planner } from "../planner/planner.ts";
import type { StoredOutputs } from "../scheduler/protocol.ts";
import type { ObjectStore } from "../storage/object-store.ts";
import type { EstimatedStatistics } from "./statistics/estimated.ts";

/**
 * A planner that works on estimates, with what is needed to describe its plans. It runs no task and decides nothing.
 */
export interface DraftPlanner {
  readonly planner: Planner;
  /** The context's decisions, and on top of them the draft's guesses. */
  readonly decisions: Decisions;
  readonly preparations: EstimatedStatistics["preparations"];
  readonly stored: StoredOutputs;
  readonly platform: Platform;
  readonly store: ObjectStore;
  checkpointStateOf(node: LogicalNode): CheckpointState;
}
