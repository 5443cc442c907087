import { compiledFor } from "../../codec/generated-code.ts";
import type { Batch, Batches } from "../../core/batches.ts";
import { HibanaError } from "../../core/errors.ts";
import type { CombineFunctions, Merge } from "../../kernels/merge-loop.ts";
import type { Copy } from "../../kernels/record-copy.ts";
import { effectsOf } from "../../plan/effects.ts";
import type { StageNode } from "../../plan/invocation.ts";
import type { Combiner, Operation } from "../../plan/operation.ts";
import type { Recipe, Task } from "../../plan/task.ts";
import type { LoadedStage } from "../loaded-stage.ts";
import { type Blame, callSource, OpenCall } from "./open-call.ts";

// A merge may change its first argument, and may have built that from the values that it was given. So a value that
// something else holds too is copied before it can become a part of a total.

/** What combining needs of the running task. */
interface CombiningTask {
  readonly task: Task;
  readonly copy: Copy;
  readonly stage: LoadedStage;
  readonly blame: Blame;
}

const BUILT_IN_MERGES: Record<Extract<Combiner["merge"], string>, Merge> = {
  add: (a, b) => (a as number) + (b as number),
  keepFirst: (first) => first,
};

/** The operations whose function gives one value for a record, or none. Any other may give one value many times. */
const GIVE_ONE_VALUE = new Set(["map", "mapValues", "filter", "keyBy"]);

export function mergeOf({ merge }: Combiner, node: StageNode, { stage }: CombiningTask): Merge {
  return typeof merge === "string" ? BUILT_IN_MERGES[merge] : stage.revive(merge, node);
}

export function keyedCombiner(
  combiner: Combiner,
  node: StageNode,
  recipe: Recipe,
  run: CombiningTask,
): CombineFunctions {
  const { task, stage, blame } = run;
  const merge = mergeOf(combiner, node, run);
  const isFreshlyDecoded = task.recipes[recipe.inputs[0]].data?.kind === "shuffle";
  const copy = !isFreshlyDecoded && stage.mayChangeRecords(task, recipe) ? run.copy : undefined;
  if (!combiner.zero) return { create: combiner.create && stage.revive(combiner.create, node), merge, copy, blame };
  const freshZero = stage.copier(combiner.zero, node);
  return { create: (value) => merge(freshZero(), value), merge, copy, blame };
}

/** Code that merges `value` into `total`. It needs `call`, `fold`, `merge` and `returnedPromise` in scope. */
export function mergeSource(value: string): string {
  const merging = `
    if (typeof ${value} !== "object") total = merge(total, ${value});
    else if (typeof total !== "object") total = fold.copy(merge(total, ${value}));
    else if (fold.copiesEveryValue) total = merge(total, fold.copy(${value}));
    else if ((total = merge(total, ${value})) === ${value}) total = fold.copy(total);`;
  return `${callSource(value, merging)}
    if (typeof total === "object" && typeof total?.then === "function") throw returnedPromise();`;
}

const foldLoopFor = compiledFor<(batch: Batch, from: number, total: unknown, fold: Fold, call: OpenCall) => unknown>(
  { returnedPromise },
  `return (batch, from, total, fold, call) => {
    for (let index = from; index < batch.length; index++) {
      const value = batch[index];
      ${mergeSource("value")}
    }
    return total;
  };`,
);

/** A running total. A stage's last loop may merge its records straight into it, and then hands on none. */
export class Fold {
  readonly merge: Merge;
  readonly copy: Copy;
  readonly #blame: Blame;
  /** Whether a function of the task may give the same value twice. Otherwise only one that becomes the total is copied. */
  readonly copiesEveryValue: boolean;
  hasTotal: boolean;
  total: unknown;

  /** `start` is a list of at most one value. */
  constructor(merge: Merge, start: readonly unknown[], { task, stage, copy, blame }: CombiningTask) {
    this.merge = merge;
    this.copy = copy;
    this.#blame = blame;
    this.copiesEveryValue = task.recipes.some(({ node, stored }) => !stored && mayRepeat(stage.node(node).operation));
    this.hasTotal = start.length > 0;
    [this.total] = start;
  }

  /** Folds in the rest of a partition, and returns a list of at most one value. */
  async finish(input: Batches): Promise<unknown[]> {
    for await (const batch of input) {
      if (batch.length === 0) continue;
      const foldBatch = foldLoopFor(this.merge);
      const [from, total] = this.hasTotal ? [0, this.total] : [1, this.copy(batch[0])];
      const call = new OpenCall();
      this.total = call.blaming(this.#blame, () => foldBatch(batch, from, total, this, call));
      this.hasTotal = true;
    }
    return this.hasTotal ? [this.total] : [];
  }
}

/** A running count. A stage's last loop may count its records here, and then need not keep or measure them. */
export class Count {
  total = 0;
}

/** What a stage's last loop may put its records into, instead of batches. */
export type Total = Fold | Count;

/** A library's memo or a `perWorker` value may hand out one object for many records, and no watch sees it change. */
function mayRepeat(operation: Operation): boolean {
  if (effectsOf(operation).runsUnreadCode) return true;
  return ("fn" in operation && !GIVE_ONE_VALUE.has(operation.type)) || "read" in operation;
}

export function returnedPromise(): HibanaError {
  return new HibanaError(
    "BAD_VALUE",
    "A function that combines or ranks records returned a promise. Do the async work in a map before it.",
  );
}
