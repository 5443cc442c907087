import type { Batches } from "../../core/batches.ts";
import { HibanaError } from "../../core/errors.ts";
import { isPromiseLike } from "../../core/promise-like.ts";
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
  let started = start.length > 0;
  let [total] = start;
  for await (const batch of input) {
    if (batch.length === 0) continue;
    total = started ? foldBatch(batch, 0, total, merge) : foldBatch(batch, 1, batch[0], merge);
    started = true;
  }
  return started ? [total] : [];
}

function foldBatch(batch: readonly unknown[], from: number, start: unknown, merge: Merge): unknown {
  let total = start;
  for (let index = from; index < batch.length; index++) {
    total = merge(total, batch[index]);
    if (isPromiseLike(total)) throw returnedPromise();
  }
  return total;
}

export function returnedPromise(): HibanaError {
  return new HibanaError(
    "BAD_VALUE",
    "A function that combines or ranks records returned a promise. Do the async work in a map before it.",
  );
}
