import type { Batch, LazyBatches } from "../../core/batches.ts";
import { addToDistinct, countOfDistinct, type DistinctValues, mergeDistinct } from "../../core/distinct-sketch.ts";
import { compareKeys } from "../../core/key-order.ts";
import type { PairColumns } from "../../core/pair-columns.ts";
import { isPromiseLike } from "../../core/promise-like.ts";
import { addToQuantiles, mergeQuantiles, noQuantiles, quantilesOf } from "../../core/quantile-sketch.ts";
import type { Ranked } from "../../core/ranking.ts";
import { combineByKey, combinePartially } from "../../kernels/combine.ts";
import type { CombineFunctions } from "../../kernels/merge-loop.ts";
import type { StageNode } from "../../plan/invocation.ts";
import type { KeySummary, SummaryKernel } from "../../plan/operation.ts";
import type { UserFunction } from "../loaded-stage.ts";
import { returnedPromise } from "./combining.ts";
import { asOrderedNumber } from "./summaries.ts";
import type { TaskRun } from "./task-run.ts";

/** Reduces any number of values to a state of bounded size. The state is plain data, so it can be shuffled. */
interface Summarizer<State = unknown> {
  empty(): State;
  add(state: State, value: unknown): State;
  merge(state: State, later: State): State;
  result(state: State): unknown;
}

/** Runs either half of `quantilesByKey`, `topByKey` or `countApproxDistinctByKey`, or both at once. */
export function summarizeByKey(kernel: SummaryKernel, node: StageNode, input: LazyBatches, run: TaskRun): LazyBatches {
  const summarizer = summarizerOf(kernel.summary, kernel.keyFn && run.stage.revive(kernel.keyFn, node));
  const { empty, add, merge } = summarizer;
  const functions: CombineFunctions =
    kernel.takes === "states" ? { merge } : { create: (value) => add(empty(), value), merge: add, blame: run.blame };
  if (kernel.type === "summarizePartially") return combinePartially(input, functions, run);
  return resultsOf(combineByKey(input, functions, run), summarizer);
}

async function* resultsOf(states: AsyncIterable<PairColumns>, { result }: Summarizer): AsyncGenerator<Batch> {
  for await (const { keys, values } of states) yield keys.map((key, index) => [key, result(values[index])]);
}

function summarizerOf(summary: KeySummary, keyFn: UserFunction | undefined): Summarizer {
  switch (summary.of) {
    case "quantiles":
      return quantiles(summary.fractions);
    case "distinct":
      return distinct(summary.precision);
    case "top":
      return top(summary.count, keyFn);
  }
}

function quantiles(fractions: readonly number[]): Summarizer<ReturnType<typeof noQuantiles>> {
  return {
    empty: noQuantiles,
    add: (sketch, value) => addToQuantiles(sketch, asOrderedNumber(value)),
    merge: mergeQuantiles,
    result: (sketch) => quantilesOf(sketch, fractions),
  };
}

function distinct(precision: number): Summarizer<DistinctValues> {
  return {
    empty: () => new Set(),
    add: (seen, value) => addToDistinct(seen, precision, value),
    merge: (seen, later) => mergeDistinct(seen, later, precision),
    result: countOfDistinct,
  };
}

/** The state holds up to twice `count` values, so that sorting it costs little for each value. */
function top(count: number, keyFn: UserFunction | undefined): Summarizer<{ held: Ranked[]; toBeat?: Ranked }> {
  // The sort is stable, so the earlier of two equals wins.
  const best = (held: Ranked[]): Ranked[] => held.sort(([a], [b]) => compareKeys(b, a)).slice(0, count);
  const offer = (state: { held: Ranked[]; toBeat?: Ranked }, ranked: Ranked): typeof state => {
    if (state.toBeat && compareKeys(ranked[0], state.toBeat[0]) <= 0) return state;
    if (state.held.push(ranked) < 2 * count) return state;
    const held = best(state.held);
    return { held, toBeat: held.at(-1) };
  };
  return {
    empty: () => ({ held: [], toBeat: undefined }),
    add(state, value) {
      const rank = keyFn ? keyFn(value) : value;
      if (isPromiseLike(rank)) throw returnedPromise();
      return offer(state, [rank, value]);
    },
    merge: (state, later) => later.held.reduce(offer, state),
    result: ({ held }) => best(held).map(([, value]) => value),
  };
}
