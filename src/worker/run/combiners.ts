import type { StageNode } from "../../plan/invocation.ts";
import type { Combiner } from "../../plan/operation.ts";
import type { LoadedStage } from "../loaded-stage.ts";
import type { Merge } from "./fold.ts";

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
