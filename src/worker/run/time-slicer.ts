import type { Batch, Batches } from "../../core/batches.ts";
import { hasEffects, type Operation } from "../../plan/operation.ts";
import type { ResumePoint } from "../../plan/task.ts";
import type { TaskRun } from "./task-run.ts";

/** The share of its time after which a task stops taking input, to finish its output in the rest. */
const STOP_AT_SHARE = 0.7;
/** A piece that takes longer than this to get back to where the last one stopped would mostly repeat its work. */
const MAX_CATCH_UP_SHARE = 0.8;
const QUICK_SLICE_MS = 20;
const SLOW_SLICE_MS = 200;
const ONE_TO_ONE = new Set(["map", "mapValues", "keyBy", "keys", "values", "pairWith"]);

/**
 * Lets a task that would outlast its time limit stop between two records, and a later invocation go on from there.
 * That works where the end of the stage handles records one by one, and what comes before gives the same records
 * every time. The records pass that point in slices, sized so that even a slow function sees the clock often.
 */
export class TimeSlicer {
  /** The recipe whose records are counted. */
  readonly position: number;
  resumeAt?: ResumePoint;
  readonly #run: TaskRun;
  readonly #node: number;
  readonly #startedAtMs = performance.now();

  constructor(run: TaskRun) {
    const { recipes, continuation } = run.task;
    this.#run = run;
    this.position = continuation ? recipes.findIndex(({ node }) => node === continuation.from.node) : cutPosition(run);
    this.#node = recipes[this.position].node;
    run.setting.interruption.obstacle = obstacleAt(this.position, run);
  }

  async *slice(input: Batches): AsyncGenerator<Batch> {
    const run = this.#run;
    const skipped = run.task.continuation?.from.records ?? 0;
    let stopAtMs: number | undefined;
    let position = 0;
    let size = 1;
    for await (const batch of input) {
      // The batch may be handed on whole, and its new owner may change it.
      const { length } = batch;
      await run.breathe();
      for (let start = Math.max(0, skipped - position); start < length; ) {
        const nowMs = performance.now();
        if (stopAtMs !== undefined && nowMs > stopAtMs) {
          this.resumeAt = { node: this.#node, records: position + start };
          return;
        }
        stopAtMs ??= this.#stopTimeAfter(nowMs);
        const count = Math.min(length - start, size);
        yield count === length ? batch : batch.slice(start, start + count);
        start += count;
        // An async step takes records far ahead of its calls, so its pace shows too late.
        size = run.madeCalls ? 1 : nextSize(size, count, performance.now() - nowMs);
      }
      position += length;
    }
  }

  /** A task whose first record comes late still works for half of the time that is left. */
  #stopTimeAfter(firstRecordAtMs: number): number {
    const { task, setting } = this.#run;
    const { interruption } = setting;
    const { deadlineMs } = interruption;
    const atShare = (share: number): number => this.#startedAtMs + share * (deadlineMs - this.#startedAtMs);
    if (task.continuation && firstRecordAtMs > atShare(MAX_CATCH_UP_SHARE)) {
      interruption.obstacle ??= "getting back to where it stopped takes nearly all of that time";
    }
    if (interruption.obstacle) return Number.POSITIVE_INFINITY;
    return Math.max(atShare(STOP_AT_SHARE), (firstRecordAtMs + deadlineMs) / 2);
  }
}

function nextSize(size: number, lastCount: number, tookMs: number): number {
  if (tookMs < QUICK_SLICE_MS) return Math.max(size, lastCount * 4);
  return tookMs > SLOW_SLICE_MS ? Math.ceil((lastCount * SLOW_SLICE_MS) / tookMs) : size;
}

/** Why the task cannot stop at this recipe, if it cannot. */
function obstacleAt(position: number, { task: { recipes }, stage }: TaskRun): string | undefined {
  if (recipes.some(({ keep, stored }) => keep?.copy || (keep && !stored))) {
    return "it stores a partition (for persist, checkpoint, a sort or a schema), which must be whole";
  }
  const { stored, node } = recipes[position];
  const { hasEffects, operator } = stage.node(node);
  if (stored || !hasEffects) return undefined;
  return `it would have to repeat the calls or random choices up to its ${operator}`;
}

/**
 * Before the stage's first step with effects, so that none is repeated, and before the one-to-one steps that lead to
 * it; or else before all of its last steps.
 */
function cutPosition({ task: { recipes }, stage }: TaskRun): number {
  let position = recipes.length - 1;
  let beforeEffects: number | undefined;
  for (;;) {
    const { node, inputs, stored, keep } = recipes[position];
    const { operation } = stage.node(node);
    if (stored || keep || inputs.length !== 1 || !worksRecordByRecord(operation)) return beforeEffects ?? position;
    const leadsToEffects = position === beforeEffects && operation.kind === "step" && ONE_TO_ONE.has(operation.type);
    [position] = inputs;
    if (leadsToEffects || hasEffects(operation)) beforeEffects = position;
  }
}

function worksRecordByRecord(operation: Operation): boolean {
  if (operation.kind !== "kernel") return operation.kind === "step";
  return operation.type === "combinePartially" || operation.type === "mapBatches";
}
