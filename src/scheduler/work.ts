import type { Continuation } from "../plan/task.ts";
import type { TaskOutput } from "../plan/task-outcome.ts";
import type { Reading } from "./output-set.ts";
import { ReadyQueue } from "./ready-queue.ts";
import type { Stage } from "./stage.ts";

/** Some partitions of one stage, which the driver waits for. */
export interface Request {
  readonly id: number;
  readonly stage: Stage;
  readonly partitions: readonly number[];
  /** How often committed work was thrown away on its behalf. */
  rollbacks: number;
}

/** The finished pieces of a task that needs more than one invocation. */
export interface Progress {
  readonly continuation: Continuation;
  readonly pieces: readonly TaskOutput[];
  readonly reading: Reading;
}

/** A stage for as long as any of its partitions is wanted. */
export class StageRun {
  readonly stage: Stage;
  readonly works = new Map<number, Work>();
  readonly ready = new ReadyQueue();
  /** Looked at again when the last work here is done. */
  readonly waitingWorks = new Set<Work>();
  readonly waitingRequests = new Set<Request>();
  /** Of its successful attempts. */
  readonly durationsMs: number[] = [];
  launchesInFlight = 0;
  madeCalls = false;
  /** A shared invocation was too slow for its tasks. */
  tooSlowToShare = false;

  constructor(stage: Stage) {
    this.stage = stage;
  }
}

/** One wanted partition of a stage, through all its attempts. */
export class Work {
  readonly run: StageRun;
  readonly partition: number;
  /** The first request to want it, which pays for it and fails with it. */
  readonly owner: Request;
  /** The launches that carry its attempts now. */
  readonly launches = new Set<number>();
  attempts = 0;
  readonly failures = { task: 0, memory: 0, platform: 0, missingInput: 0 };
  progress?: Progress;
  /** Where it last failed. */
  failedOnLane?: number;
  /** It waited long enough for the lane that holds its input, and now computes that input itself. */
  gaveUpWaiting = false;
  speculated = false;

  constructor(run: StageRun, partition: number, owner: Request) {
    this.run = run;
    this.partition = partition;
    this.owner = owner;
  }

  get isWanted(): boolean {
    return this.run.works.get(this.partition) === this;
  }
}
