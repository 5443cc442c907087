import type { ErrorCode } from "../core/errors.ts";
import type { Dataset } from "../plan/logical-node.ts";
import type { StoredCopy } from "../plan/persistence.ts";
import type { PhysicalNode } from "../plan/physical-node.ts";
import type { Stage } from "../plan/stage.ts";
import type { Task } from "../plan/task.ts";
import type { Succeeded, TaskOutcome, TaskOutput } from "../plan/task-outcome.ts";

export interface SchedulerSettings {
  /** The most invocations in flight. */
  readonly parallelism: number;
  readonly lanes: number;
  /** A lane has one slot if it is one worker, and infinitely many if it is a pool that grows. */
  readonly slotsPerLane: number;
  /** Whether a task goes to the lane of its prefix. Turning this off is useful only for measuring its benefit. */
  readonly affinity: boolean;
  readonly maxAttempts: number;
  readonly speculation: boolean;
  /** Neighbouring reduce tasks share an invocation while their input is under this. */
  readonly sharedInvocationBytes: number;
  readonly maxCostUsd: number;
  readonly usdPerInvocation: number;
  readonly usdPerInvocationSecond: number;
}

/** Time arrives in events. A `tick` should come every `TICK_MS` while any request is open. */
export type SchedulerEvent = { readonly atMs: number } & (
  | { readonly type: "submit"; readonly request: number; readonly stage: Stage; readonly partitions: readonly number[] }
  | { readonly type: "cancel"; readonly request: number }
  /** Every launch must end exactly once, aborted or not. */
  | { readonly type: "ended"; readonly launch: number; readonly outcomes: readonly TaskOutcome[]; readonly usd: number }
  /** The driver spent this itself. */
  | { readonly type: "spent"; readonly usd: number }
  /** A dataset's map outputs or blocks are gone. */
  | { readonly type: "forget"; readonly dataset: Dataset }
  /** The program has persisted or unpersisted an RDD. Plans that are running must not store it after an unpersist. */
  | { readonly type: "persisted" | "unpersisted"; readonly dataset: Dataset }
  /** From now on tasks read these parts, even in plans that still have the lineage. Tasks wrote them to `folder`. */
  | {
      readonly type: "checkpointed";
      readonly dataset: Dataset;
      readonly parts: readonly StoredCopy[];
      readonly folder?: string;
    }
  | { readonly type: "tick" }
);

/** What the driver may ask about committed outputs. Only events change them. */
export interface StoredOutputs {
  mapOutputCount(shuffle: PhysicalNode): number;
  blockCount(dataset: Dataset): number;
  /** The lane whose worker holds a block. */
  holderOf(dataset: Dataset, partition: number): number | undefined;
  /** The parts that tasks have written to the node's `partsFolder`, once there is one for every partition. */
  writtenParts(node: PhysicalNode): StoredCopy[] | undefined;
}

export const TICK_MS = 100;

export interface LaunchCommand {
  readonly type: "launch";
  readonly launch: number;
  readonly request: number;
  readonly lane: number;
  readonly stage: Stage;
  readonly tasks: readonly Task[];
  readonly speculative: boolean;
}

/** Why a request failed. */
export interface Failure {
  readonly code: ErrorCode;
  readonly message: string;
  /** The task to blame, if one is. */
  readonly task?: { readonly stage: Stage; readonly partition: number; readonly outcome: TaskOutcome };
}

export type Command =
  | LaunchCommand
  | { readonly type: "abort"; readonly launch: number }
  /** This attempt's work is the one that counts. */
  | { readonly type: "commit"; readonly request: number; readonly task: number; readonly outcome: Succeeded }
  /** `outputs` holds each asked partition's pieces. */
  | { readonly type: "finish"; readonly request: number; readonly outputs: readonly (readonly TaskOutput[])[] }
  | { readonly type: "fail"; readonly request: number; readonly failure: Failure };
