import { setImmediate as nextTurn } from "node:timers/promises";
import type { BlockCache } from "../../cache/block-cache.ts";
import type { ClassRegistry } from "../../core/class-registry.ts";
import type { KernelContext } from "../../kernels/kernel-context.ts";
import { MemoryBudget } from "../../kernels/memory-budget.ts";
import { type Copy, copierFor } from "../../kernels/record-copy.ts";
import { SpillSpace } from "../../kernels/spill-space.ts";
import type { ContextSettings, StageNode } from "../../plan/invocation.ts";
import type { Task, TaskInfo } from "../../plan/task.ts";
import { emptyMetrics, type SourceRead } from "../../plan/task-outcome.ts";
import type { ShuffleStore } from "../../shuffle/block-fetcher.ts";
import { KeyLayout } from "../../storage/key-layout.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import { isS3Url, joinUrl } from "../../storage/urls.ts";
import { TaskAccumulators } from "../accumulators.ts";
import { DISK_SHARE, TASK_MEMORY_SHARE, type WorkerHost } from "../host.ts";
import type { Interruption } from "../interruption.ts";
import type { LoadedStage } from "../loaded-stage.ts";
import type { FailedCall } from "../outcome-of-error.ts";
import type { CallPacer } from "./call-pacer.ts";
import type { Total } from "./combining.ts";

/** What the tasks of one invocation share. */
export interface TaskSetting {
  readonly host: WorkerHost;
  readonly cache: BlockCache;
  readonly context: ContextSettings;
  readonly stage: LoadedStage;
  readonly shuffleStore: ShuffleStore;
  readonly interruption: Interruption;
  readonly signal: AbortSignal;
}

/** Awaiting promises alone never lets timers or messages in, and cancellation arrives by those. */
const TURN_EVERY_MS = 50;

/** One running task: what its operators may use, and what they have to report. */
export class TaskRun implements KernelContext {
  readonly task: Task;
  readonly setting: TaskSetting;
  readonly stage: LoadedStage;
  readonly store: ObjectStore;
  readonly classes: ClassRegistry;
  readonly copy: Copy;
  readonly signal: AbortSignal;
  readonly keys: KeyLayout;
  readonly memory: MemoryBudget;
  readonly spill: SpillSpace;
  readonly accumulators: TaskAccumulators;
  readonly metrics = emptyMetrics();
  readonly reads: SourceRead[] = [];
  /** A user function returned a promise. */
  madeCalls = false;
  currentFile?: string;
  /** The call of a user function that last threw. */
  failedCall?: FailedCall;
  /** Notes the record at which a function threw, and gives the error back. */
  readonly blame = (error: unknown, record: unknown): unknown => {
    this.failedCall = { error, record };
    return error;
  };
  readonly pacers = new WeakMap<StageNode, CallPacer>();
  /** Where the records end up, if the stage folds or counts them. Set before the first is asked for. */
  total?: Total;
  #lastTurnMs = performance.now();

  constructor(task: Task, setting: TaskSetting) {
    const { host, context, stage, signal } = setting;
    this.task = task;
    this.setting = setting;
    this.stage = stage;
    this.store = host.store;
    this.classes = stage.classes;
    this.copy = copierFor(stage.classes);
    this.signal = signal;
    this.keys = new KeyLayout(context.workDir, context.id);
    this.memory = new MemoryBudget(host.memoryBytes * TASK_MEMORY_SHARE);
    this.spill = new SpillSpace({
      store: host.store,
      classes: stage.classes,
      folder: host.folder,
      overflowFolder: isS3Url(context.workDir) ? joinUrl(this.keys.home(task.partition), "spill") : undefined,
      folderLimitBytes: host.diskBytes * DISK_SHARE - (host.packages?.usedBytes ?? 0),
    });
    this.accumulators = new TaskAccumulators(stage.classes);
  }

  /** `partition` is the operator's own, which differs from the task's behind a union or coalesce. */
  infoFor(partition: number): TaskInfo {
    return { partition, attempt: this.task.attempt, stage: this.stage.plan.id, signal: this.signal };
  }

  /** Lets timers and messages in, and throws if the task has been aborted. Call it between batches. */
  async checkCancelled(): Promise<void> {
    if (performance.now() - this.#lastTurnMs > TURN_EVERY_MS) {
      await nextTurn();
      this.#lastTurnMs = performance.now();
    }
    this.signal.throwIfAborted();
  }
}
