import type { Batch, Batches } from "../../core/batches.ts";
import { hasEffects, type Operation } from "../../plan/operation.ts";
import type { ResumePoint } from "../../plan/task.ts";
import type { TaskRun } from "./task-run.ts";

/** The share of its time after which a task stops taking input, to finish its output in the rest. */
const STOP_AT_SHARE = 0.7;
/** If getting back to where it stopped takes longer than this, each piece would do less than the one before. */
const MAX_CATCH_UP_SHARE = 0.55;
const FIRST_SLICE_RECORDS = 4;
const QUICK_SLICE_MS = 20;
const SLOW_SLICE_MS = 200;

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
  readonly #canStop: boolean;

  constructor(run: TaskRun) {
    const { recipes, continuation } = run.task;
    this.#run = run;
    this.position = continuation ? recipes.findIndex(({ node }) => node === continuation.from.node) : cutPosition(run);
    const { node, stored } = recipes[this.position];
    this.#node = node;
    const isStoring = recipes.some(({ keep, stored }) => keep?.copy || (keep && !stored));
    this.#canStop = !isStoring && (stored !== undefined || !run.stage.node(node).hasEffects);
  }

  async *slice(input: Batches): AsyncGenerator<Batch> {
    const run = this.#run;
    const startedAtMs = performance.now();
    const atShare = (share: number): number => startedAtMs + share * (run.setting.deadlineMs - startedAtMs);
    const skipped = run.task.continuation?.from.records ?? 0;
    let stopAtMs: number | undefined;
    let position = 0;
    let size = FIRST_SLICE_RECORDS;
    for await (const batch of input) {
      // The batch may be handed on whole, and its new owner may change it.
      const { length } = batch;
      await run.breathe();
      for (let start = Math.max(0, skipped - position); start < length; ) {
        const nowMs = performance.now();
        stopAtMs ??= this.#canStop && nowMs < atShare(MAX_CATCH_UP_SHARE) ? atShare(STOP_AT_SHARE) : Infinity;
        if (nowMs > stopAtMs) {
          this.resumeAt = { node: this.#node, records: position + start };
          return;
        }
        const end = Math.min(length, start + size);
        yield end - start === length ? batch : batch.slice(start, end);
        start = end;
        size = nextSize(size, performance.now() - nowMs);
      }
      position += length;
    }
  }
}

function nextSize(size: number, tookMs: number): number {
  if (tookMs < QUICK_SLICE_MS) return Math.min(size * 4, 2 ** 20);
  return tookMs > SLOW_SLICE_MS ? Math.ceil(size / 4) : size;
}

/** Just before the stage's first step with effects, so that none is repeated; or else before all of its last steps. */
function cutPosition({ task: { recipes }, stage }: TaskRun): number {
  let position = recipes.length - 1;
  let beforeEffects: number | undefined;
  for (;;) {
    const { node, inputs, stored, keep } = recipes[position];
    const { operation } = stage.node(node);
    if (stored || keep || inputs.length !== 1 || !worksRecordByRecord(operation)) return beforeEffects ?? position;
    [position] = inputs;
    if (hasEffects(operation)) beforeEffects = position;
  }
}

function worksRecordByRecord(operation: Operation): boolean {
  if (operation.kind !== "kernel") return operation.kind === "step";
  return operation.type === "combinePartially" || operation.type === "mapBatches";
}
