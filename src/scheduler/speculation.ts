import type { StageRun } from "./work.ts";

/** The share of a stage that may still be running when copies start. */
const TAIL_SHARE = 0.25;
const SLOWER_THAN_MEDIAN = 3;
/** Under this time, a cold start or a pause for garbage collection would be mistaken for a straggler. */
export const MIN_STRAGGLER_MS = 2000;

/** How long a task of this stage may run before it gets a copy. */
export function stragglerAfterMs(run: StageRun): number {
  const { stage, works, durationsMs } = run;
  const repeatable = stage.speculable && (stage.speculableAfterPromises || !run.madeCalls);
  const tail = Math.max(1, TAIL_SHARE * (works.size + durationsMs.length));
  if (!repeatable || durationsMs.length === 0 || works.size > tail || run.ready.size > 0) {
    return Number.POSITIVE_INFINITY;
  }
  const medianMs = Float64Array.from(durationsMs).sort()[durationsMs.length >> 1];
  return Math.max(MIN_STRAGGLER_MS, SLOWER_THAN_MEDIAN * medianMs);
}
