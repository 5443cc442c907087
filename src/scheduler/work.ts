import type { Stage } from "../plan/stage.ts";
import type { Continuation } from "../plan/task.ts";
import type { TaskOutput } from "../plan/task-outcome.ts";
import type { Reading } from "./output-set.ts";
import type { Failure } from "./protocol.ts";
import { ReadyQueue } from "./ready-queue.ts";

/** Some partitions of one stage, which the driver waits for. */
export interface Request {
  readonly id: number;
  readonly stage: Stage;
  readonly partitions: readonly number[];
  /** The works that this request was the first to want, and so pays for. */
  readonly works: Set<Work>;
  /** How often committed outputs were thrown away for this request. */
  rollbacks: number;
}

/** The finished pieces of a task that needs more than one invocation. */
export interface FinishedPieces {
  readonly continuation: Continuation;
  readonly pieces: readonly TaskOutput[];
  readonly reading: Reading;
  /** The block whose records the pieces counted, where computing it again may give others. */
  readonly blockId?: string;
}

/** The state of a stage, kept for as long as any of its partitions is wanted. */
export class StageRun {
  readonly stage: Stage;
  /** How many stage runs came before this one. */
  readonly serial: number;
  readonly works = new Map<number, Work>();
  readonly ready = new ReadyQueue<Work>();
  /** These works and requests are looked at again when this run's last work is done. */
  readonly waitingWorks = new Set<Work>();
  readonly waitingRequests = new Set<Request>();
  /** The durations of the run's successful attempts. */
  readonly durationsMs: number[] = [];
  /** How long recent tasks took, each with its share of the round trip. */
  recentTaskMs = 0;
  madeCalls = false;
  /** A shared invocation was too slow for its tasks. */
  tooSlowToShare = false;

  constructor(stage: Stage, serial: number) {
    this.stage = stage;
    this.serial = serial;
  }
}

/** One wanted partition of a stage, through all its attempts. */
export class Work {
  readonly run: StageRun;
  readonly partition: number;
  /** The first request to want this work. That request pays for the work, and fails if the work fails. */
  readonly owner: Request;
  /** The launches that now carry this work's attempts. */
  readonly launches = new Set<number>();
  attempts = 0;
  readonly failures = { task: 0, memory: 0, platform: 0, missingInput: 0 };
  progress?: FinishedPieces;
  /** How often the task's first piece has been completed. */
  starts = 0;
  /** An attempt could not prove that its pieces fit together. */
  startedOver = false;
  /** The lane on which the last failed attempt ran. */
  failedOnLane?: number;
  /** The work has stopped waiting for the lane that holds its input, and computes that input itself if it may. */
  gaveUpWaiting = false;
  speculated = false;
  /** The failure that would have ended this work, had no other attempt been running. */
  verdict?: Failure;

  constructor(run: StageRun, partition: number, owner: Request) {
    this.run = run;
    this.partition = partition;
    this.owner = owner;
  }

  get isWanted(): boolean {
    return this.run.works.get(this.partition) === this;
  }
}
