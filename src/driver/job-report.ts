import type { EventEmitter } from "node:events";
import type { Usage } from "../plan/invocation.ts";
import type { StorageLevel } from "../plan/persistence.ts";
import type { TaskMetrics } from "../plan/task-outcome.ts";

/** What a job or a stage did and cost. Dollars are worked out from list prices, not read from a bill. */
export interface Totals extends TaskMetrics, Usage {
  /** The number of successful attempts. */
  tasksRun: number;
  attemptsFailed: number;
  speculativeAttempts: number;
  /** Invocations that Lambda refused for now. They use no attempt. */
  throttles: number;
  coldStarts: number;
  costUsd: number;
}

export type AttemptStatus =
  | "succeeded"
  /** The attempt stopped before its time limit, and another invocation went on from there. */
  | "continued"
  | "failed"
  /** Another attempt won, or the job ended. */
  | "superseded"
  /** The worker no longer held a cached block, so the task was planned again. */
  | "cacheMiss";

export interface AttemptReport {
  readonly partition: number;
  readonly attempt: number;
  readonly lane: number;
  /** When the task's invocation began and ended, from the start of the job. Several tasks may share one. */
  readonly startMs: number;
  readonly endMs: number;
  /** The task's own time in its worker. It is absent if the worker was lost or the task was cut short. */
  readonly durationMs?: number;
  readonly status: AttemptStatus;
  readonly speculative: boolean;
  readonly coldStart: boolean;
  readonly error?: string;
  readonly metrics?: TaskMetrics;
}

export interface OperatorReport {
  /** The id of the RDD that the operator made. */
  readonly rdd: number;
  readonly operator: string;
  readonly name?: string;
  /** `file:line` in the user's program. */
  readonly site?: string;
  readonly storageLevel?: StorageLevel;
  /** For CSV, JSON and Parquet files: the fields that the stage reads, or the line that needs whole records. */
  readonly reads?: string;
  readonly checkpointed: boolean;
  /** All the RDD's partitions were in the cache when the stage began. */
  readonly fromCache: boolean;
  /** The operator did not run, because a later RDD was cached. */
  readonly skipped: boolean;
}

export interface StageOutline {
  readonly id: number;
  readonly name: string;
  /** The line of the call that the stage is named after. */
  readonly site?: string;
  /** A `preparation` measures data that the plan depends on; a `store` writes a checkpoint or a replica. */
  readonly kind: "map" | "result" | "preparation" | "store";
  /** The map stages whose shuffles this stage reads. */
  readonly parents: readonly number[];
  /** The operators, sources first. A very long chain is cut down to its two ends. */
  readonly operators: readonly OperatorReport[];
  /** How many operators are left out of the middle. */
  readonly operatorsOmitted: number;
  readonly partitions: number;
}

export type SkipReason =
  /** Another job had written its shuffle. */
  | "alreadyComputed"
  /** An RDD that was made from its shuffle was in the cache. */
  | "cached"
  /** Only skipped stages read it. */
  | "readersSkipped"
  /** None of the partitions that the job computed reads it. */
  | "notNeeded";

export interface SkippedStage extends StageOutline {
  /** It is absent only in a run's record of format version 1. */
  readonly reason?: SkipReason;
}

export interface StageReport extends StageOutline, Totals {
  /** The number of attempts now in flight. */
  tasksRunning: number;
  readonly attempts: AttemptReport[];
}

/** One action. It is filled in as the job runs. */
export interface JobReport extends Totals {
  readonly id: number;
  readonly action: string;
  readonly site?: string;
  readonly backend: "local" | "lambda";
  status: "running" | "succeeded" | "failed" | "cancelled";
  error?: string;
  /** The start time, in milliseconds since 1970. */
  readonly startedAt: number;
  durationMs: number;
  /** The shuffles for which any map task ran. */
  shufflesRun: number;
  /** The stages that ran tasks, in the order in which they began. */
  readonly stages: StageReport[];
  /** The map stages in the job's lineage that it did not have to run. */
  readonly skippedStages: SkippedStage[];
  /** How many more were skipped, far back in a very long lineage. */
  skippedStagesOmitted: number;
  /** The paths of the named checkpoints that an earlier run had written. */
  readonly checkpointsReused: string[];
}

/** What a context tells its listeners. One that throws causes a warning, and the job goes on. */
export interface ContextEvents {
  jobStart: [job: JobReport];
  stageStart: [job: JobReport, stage: StageReport];
  taskEnd: [job: JobReport, stage: StageReport, attempt: AttemptReport];
  jobEnd: [job: JobReport];
}

export type JobEvents = EventEmitter<ContextEvents>;
