import { type Batch, type Batches, LazyBatch } from "../../core/batches.ts";
import { HibanaError } from "../../core/errors.ts";
import { estimateBytes } from "../../core/size-estimate.ts";
import { MB } from "../../core/units.ts";
import { effectsOf, isUnrepeatable, mayRunUnreadCode } from "../../plan/effects.ts";
import type { Operation } from "../../plan/operation.ts";
import type { Recipe, ResumePoint, Task } from "../../plan/task.ts";
import { MustStartOver } from "../outcome-of-error.ts";
import { RecordsChecksum } from "./records-checksum.ts";
import type { TaskRun } from "./task-run.ts";

/** The share of its time after which a task stops taking input, to finish its output in the rest. */
const STOP_AT_SHARE = 0.7;
/** A piece that takes longer than this to get back to where the last one stopped would mostly repeat its work. */
const MAX_CATCH_UP_SHARE = 0.8;
/** A result is copied a few times on its way out, so it may take only this much of the worker's memory. */
const RESULT_MEMORY_SHARE = 0.2;
const QUICK_SLICE_MS = 20;
const SLOW_SLICE_MS = 200;
const LARGE_SLICE_BYTES = 2 * MB;
const STORES = "it stores a partition (for persist, checkpoint, a sort or a schema), which must be whole";
const ONE_TO_ONE = new Set(["map", "mapValues", "keyBy", "keys", "values", "pairWith"]);

/**
 * Lets a task that would outlast its time limit, or whose result would outgrow its memory, stop between two records,
 * and a later invocation go on from there. That works where the end of the stage handles records one by one, and what
 * comes before gives the same records every time. The records pass that point in slices, sized so that even a slow
 * function sees the clock often.
 *
 * Where unread code comes before that point, a checksum proves that a piece skips the very records that are done. If
 * it cannot, the task starts over once, and then stops before as much of that code as it can.
 */
export class TimeSlicer {
  /** The recipe whose records are counted. */
  readonly position: number;
  resumeAt?: ResumePoint;
  readonly #run: TaskRun;
  readonly #node: number;
  readonly #startedAtMs = performance.now();
  /** How much of a result that is held in memory has been made. */
  #resultBytes = 0;
  readonly #needsChecksum: boolean;
  readonly #makesCalls: boolean;
  /** It covers all the records that have passed, or else has been given up. */
  #checksum?: RecordsChecksum;

  constructor(run: TaskRun) {
    const { recipes, continuation } = run.task;
    this.#run = run;
    this.position = continuation ? recipes.findIndex(({ node }) => node === continuation.from.node) : cutPosition(run);
    this.#node = recipes[this.position].node;
    run.setting.interruption.obstacle = obstacleAt(this.position, run);
    const canStop = !run.setting.interruption.obstacle;
    this.#needsChecksum = run.stage.node(this.#node).followsUnreadCode && (canStop || continuation !== undefined);
    this.#makesCalls = recipes.some(({ node }) => effectsOf(run.stage.node(node).operation).makesCalls);
    if (this.#needsChecksum) this.#checksum = new RecordsChecksum(run.classes);
  }

  async *slice<B extends Batch | LazyBatch>(input: AsyncIterable<B>): AsyncGenerator<B | Batch> {
    const run = this.#run;
    const skipped = run.task.continuation?.from.records ?? 0;
    const mostResultBytes = run.setting.host.memoryBytes * RESULT_MEMORY_SHARE;
    let stopAtMs: number | undefined;
    let position = 0;
    let size = 1;
    for await (const next of input) {
      const batch = this.#checksum && next instanceof LazyBatch ? next.slice(0) : next;
      // The batch may be handed on whole, and its new owner may change it.
      const { length } = batch;
      await run.checkCancelled();
      if (position < skipped) {
        if (this.#checksum) this.#addToChecksum(batch.slice(0, skipped - position));
        if (position + length >= skipped) this.#verifySkipped();
      }
      for (let start = Math.max(0, skipped - position); start < length; ) {
        const nowMs = performance.now();
        const bytesBefore = this.#resultBytes;
        if (stopAtMs !== undefined && (nowMs > stopAtMs || bytesBefore > mostResultBytes) && this.#mayStop()) {
          if (this.#needsChecksum && !this.#checksum) throw new MustStartOver();
          this.resumeAt = { node: this.#node, records: position + start, checksum: this.#checksum?.value };
          return;
        }
        stopAtMs ??= this.#stopTimeAfter(nowMs);
        const count = Math.min(length - start, size);
        if (this.#checksum) this.#addToChecksum(batch.slice(start, start + count));
        yield count === length ? batch : batch.slice(start, start + count);
        start += count;
        // An async step takes records far ahead of its calls, so its pace shows too late.
        size = run.madeCalls ? 1 : nextSize(size, count, performance.now() - nowMs);
        size = Math.min(size, Math.ceil((count * LARGE_SLICE_BYTES) / (this.#resultBytes - bytesBefore)));
      }
      position += length;
    }
    if (position < skipped) throw this.#otherRecords();
  }

  /** Measures the records of a stage that holds them all for its reply. */
  async *bound(output: Batches): AsyncGenerator<Batch> {
    for await (const batch of output) {
      this.#resultBytes += batch.length * estimateBytes(batch[0]);
      yield batch;
    }
  }

  /** Nearly all quick tasks end in one piece, so they give the checksum up, and start over if they need it after all. */
  #addToChecksum(records: Batch): void {
    const { task, madeCalls } = this.#run;
    const wouldRepeatCalls = madeCalls || this.#makesCalls;
    this.#checksum?.add(records, !wouldRepeatCalls && !task.continuation && !task.startedOver);
    if (this.#checksum?.isGivenUp) this.#checksum = undefined;
  }

  #verifySkipped(): void {
    if (this.#checksum?.value !== this.#run.task.continuation?.from.checksum) throw this.#otherRecords();
  }

  #otherRecords(): Error {
    const { task, stage } = this.#run;
    if (!task.startedOver) return new MustStartOver();
    const { operator } = stage.node(this.#node);
    return new HibanaError(
      "TOO_LARGE",
      `A task is too long or too large for one invocation, and cannot go on in another because its ${operator} gave ` +
        `other records the second time, as it does after random choices. Put repartition(n) after the ${operator}, ` +
        "or use more partitions.",
    );
  }

  #mayStop(): boolean {
    const { task, stage, setting } = this.#run;
    if (setting.interruption.obstacle) return false;
    const behindStore = task.recipes.slice(0, task.recipes.findLastIndex(storesOnlyAfterCalls) + 1);
    if (!behindStore.some(({ node }) => stage.promiseMakers.has(node))) return true;
    setting.interruption.obstacle = STORES;
    return false;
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
    return Math.max(atShare(STOP_AT_SHARE), (firstRecordAtMs + deadlineMs) / 2);
  }
}

/** A later piece sees only the end of its partition, so it must not store what it sees. */
export function asPiece(task: Task): Task {
  if (!task.continuation) return task;
  const recipes = task.recipes.map((each) => (storesOnlyAfterCalls(each) ? { ...each, keep: undefined } : each));
  return { ...task, recipes };
}

function storesOnlyAfterCalls({ keep, stored }: Recipe): boolean {
  return keep?.onlyAfterCalls === true && !stored;
}

function nextSize(size: number, lastCount: number, tookMs: number): number {
  if (tookMs < QUICK_SLICE_MS) return Math.max(size, lastCount * 4);
  return tookMs > SLOW_SLICE_MS ? Math.ceil((lastCount * SLOW_SLICE_MS) / tookMs) : size;
}

/** Why the task cannot stop at this recipe, if it cannot. */
function obstacleAt(position: number, { task: { recipes }, stage }: TaskRun): string | undefined {
  const keeping = recipes.filter((recipe) => recipe.keep && !storesOnlyAfterCalls(recipe));
  if (keeping.some(({ keep, stored }) => keep?.copy || !stored)) return STORES;
  const { stored, node } = recipes[position];
  const { isUnrepeatable, operator } = stage.node(node);
  if (stored || !isUnrepeatable) return undefined;
  return `it would have to repeat the calls or random choices up to its ${operator}`;
}

/**
 * Before the stage's first step with effects, so that none is repeated, and before the one-to-one steps that lead to
 * it; or else before all of its last steps. Unread code may choose records at random, so the cut also goes before that,
 * unless a step in between multiplies records, where the task might then not stop in time.
 */
function cutPosition({ task: { recipes, startedOver }, stage }: TaskRun): number {
  let position = recipes.length - 1;
  let beforeEffects: number | undefined;
  let multiplies = false;
  for (;;) {
    const { node, inputs, stored, keep } = recipes[position];
    const { operation } = stage.node(node);
    const isStored = stored || (keep && !storesOnlyAfterCalls(recipes[position]));
    if (isStored || inputs.length !== 1 || !worksRecordByRecord(operation)) return beforeEffects ?? position;
    const leadsToEffects = position === beforeEffects && operation.kind === "step" && ONE_TO_ONE.has(operation.type);
    [position] = inputs;
    const effects = effectsOf(operation);
    multiplies ||= operation.kind === "step" && (operation.type === "flatMap" || operation.type === "flatMapValues");
    const mayChoose = startedOver
      ? mayRunUnreadCode(effects)
      : effects.runsUnreadCode && beforeEffects !== undefined && !multiplies;
    if (!leadsToEffects && !mayChoose && !isUnrepeatable(effects)) continue;
    beforeEffects = position;
    multiplies = false;
  }
}

function worksRecordByRecord(operation: Operation): boolean {
  if (operation.kind !== "kernel") return operation.kind === "step" || operation.kind === "concat";
  return ["combinePartially", "summarizePartially", "mapBatches"].includes(operation.type);
}
