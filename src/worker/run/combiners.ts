import { compile } from "../../codec/generated-code.ts";
import type { Batches } from "../../core/batches.ts";
import { HibanaError } from "../../core/errors.ts";
import type { StageNode } from "../../plan/invocation.ts";
import type { Combiner } from "../../plan/operation.ts";
import type { LoadedStage } from "../loaded-stage.ts";

type Merge = (total: unknown, value: unknown) => unknown;

const BUILT_IN_MERGES: Record<Extract<Combiner["merge"], string>, Merge> = {
  add: (a, b) => (a as number) + (b as number),
  keepFirst: (first) => first,
};

export interface RevivedCombiner {
  readonly create?: (value: unknown) => unknown;
  readonly merge: Merge;
}

export function reviveCombiner(
  { create, zero, merge }: Combiner,
  stage: LoadedStage,
  node?: StageNode,
): RevivedCombiner {
  const mergeValue = typeof merge === "string" ? BUILT_IN_MERGES[merge] : stage.revive(merge, node);
  if (!zero) return { create: create && stage.revive(create, node), merge: mergeValue };
  const freshZero = stage.copier(zero, node);
  return { create: (value) => mergeValue(freshZero(), value), merge: mergeValue };
}

/** Folds a partition into `start`, a list of at most one value, and returns such a list. */
export async function foldRecords(input: Batches, merge: Merge, start: readonly unknown[]): Promise<unknown[]> {
  const foldBatch = foldLoopFor(merge);
  let started = start.length > 0;
  let [total] = start;
  for await (const batch of input) {
    if (batch.length === 0) continue;
    total = started ? foldBatch(batch, 0, total) : foldBatch(batch, 1, batch[0]);
    started = true;
  }
  return started ? [total] : [];
}

type FoldLoop = (batch: readonly unknown[], from: number, start: unknown) => unknown;

const FOLD_SOURCE = `return (batch, from, start) => {
  let total = start;
  for (let index = from; index < batch.length; index++) {
    total = merge(total, batch[index]);
    if (typeof total === "object" && typeof total?.then === "function") throw returnedPromise();
  }
  return total;
};`;

const foldLoops = new WeakMap<Merge, FoldLoop>();

/** Compiled for each function, so that V8 inlines it. */
function foldLoopFor(merge: Merge): FoldLoop {
  type Factory = (merge: Merge, refusal: () => Error) => FoldLoop;
  const loop = foldLoops.get(merge) ?? compile<Factory>("merge, returnedPromise", FOLD_SOURCE)(merge, returnedPromise);
  foldLoops.set(merge, loop);
  return loop;
}

export function returnedPromise(): HibanaError {
  return new HibanaError(
    "BAD_VALUE",
    "A function that combines or ranks records returned a promise. Do the async work in a map before it.",
  );
}
