import { built, type LazyBatches } from "../../core/batches.ts";
import type { StageNode } from "../../plan/invocation.ts";
import { isKeyed, type Kernel, type Step } from "../../plan/operation.ts";
import type { Recipe } from "../../plan/task.ts";
import type { Total } from "./combining.ts";
import { applyKernel } from "./kernel-operations.ts";
import { SharedInputs } from "./shared-inputs.ts";
import { readSource } from "./sources.ts";
import { runSteps } from "./steps.ts";
import type { StoredPartitions } from "./stored-partitions.ts";
import type { TaskRun } from "./task-run.ts";
import type { TimeSlicer } from "./time-slicer.ts";

/** Asking for a batch calls into every operator behind, so long chains let the stack unwind now and then. */
const UNWIND_EVERY = 128;
const MAKE_PAIRS = new Set(["keyBy", "mapValues", "flatMapValues", "pairWith"]);

/**
 * What a reader needs of its input. Pairs come to it in columns where that loses nothing: a reader of `"pairs"` hands
 * them on, with any named properties that they have.
 */
type Need = "records" | "pairs" | "keysAndValues";

/** Joins a task's recipes into one lazy stream of batches. */
export class Pipeline {
  readonly #run: TaskRun;
  readonly #stored: StoredPartitions;
  readonly #slicer: TimeSlicer;
  readonly #shared: SharedInputs;

  constructor(run: TaskRun, stored: StoredPartitions, slicer: TimeSlicer) {
    this.#run = run;
    this.#stored = stored;
    this.#slicer = slicer;
    this.#shared = new SharedInputs(run);
  }

  /** The records for the stage's sink. */
  output(): LazyBatches {
    const { task, stage } = this.#run;
    const { sink } = stage.plan;
    const isByKey = sink.type === "shuffle" && sink.routing.by !== "turns";
    return this.#open(task.recipes.length - 1, isByKey ? "pairs" : "records", 0);
  }

  /** `depth` counts the operators that have been entered since the stack last unwound. */
  #open(position: number, need: Need, depth: number): LazyBatches {
    const unwinds = depth >= UNWIND_EVERY;
    const recipe = this.#run.task.recipes[position];
    const [isStored, isShared] = [recipe.stored || recipe.keep, this.#shared.has(position)];
    const hasOtherReader = isStored || isShared || position === this.#slicer.position;
    const compute = (): LazyBatches =>
      this.#compute(position, hasOtherReader ? "records" : need, unwinds ? 1 : depth + 1);
    const own = isStored ? this.#stored.open(recipe, () => built(compute())) : lazily(compute);
    const records = isShared ? this.#shared.read(position, built(own)) : own;
    const sliced = this.#sliced(position, records);
    return unwinds ? onFreshStack(sliced) : sliced;
  }

  #compute(position: number, need: Need, depth: number): LazyBatches {
    const run = this.#run;
    const recipe = run.task.recipes[position];
    const node = run.stage.node(recipe.node);
    const { operation } = node;
    if (recipe.inputs.length === 0) {
      return this.#withAccumulators([node], position, readSource(node, recipe, run, need !== "records"));
    }
    if (operation.kind === "step") {
      const { steps, input } = this.#stepsEndingAt(recipe);
      const records = this.#openLazily(input) ?? this.#open(input, "records", depth + steps.length - 1);
      const inColumns = need === "keysAndValues" || (need === "pairs" && makesPairs(operation));
      const output = this.#totalAfter(position) ?? (inColumns ? "columns" : "records");
      return this.#withAccumulators(steps, position, runSteps(steps, records, run, output));
    }
    const open = (inputNeed: Need): LazyBatches[] => recipe.inputs.map((input) => this.#open(input, inputNeed, depth));
    if (operation.kind !== "kernel") return concatenate(open(need));
    return this.#withAccumulators([node], position, applyKernel(node, recipe, open(needOf(operation)), run));
  }

  #openLazily(position: number): LazyBatches | undefined {
    const records = this.#stored.openLazily(this.#run.task.recipes[position]);
    return records && this.#sliced(position, records);
  }

  #sliced(position: number, records: LazyBatches): LazyBatches {
    return position === this.#slicer.position ? this.#slicer.slice(records) : records;
  }

  /** The stage's total, if nothing else needs to see this recipe's records, or to tell the fold's work from theirs. */
  #totalAfter(position: number): Total | undefined {
    const { task, stage, total } = this.#run;
    const isLast = position === task.recipes.length - 1;
    const isWatched = task.recipes[position].keep || position === this.#slicer.position || stage.hasAccumulators;
    return isLast && !isWatched ? total : undefined;
  }

  /** The steps that can fuse with this one, first to last, and the recipe that feeds them. */
  #stepsEndingAt(last: Recipe): { steps: StageNode[]; input: number } {
    const { task, stage } = this.#run;
    const steps = [stage.node(last.node)];
    let [input] = last.inputs;
    for (;;) {
      const recipe = task.recipes[input];
      const node = stage.node(recipe.node);
      const fuses = node.operation.kind === "step" && recipe.inputs.length === 1 && !recipe.keep;
      const mustEnd = input === this.#slicer.position || this.#shared.has(input) || steps.length === UNWIND_EVERY;
      if (!fuses || mustEnd) return { steps: steps.reverse(), input };
      steps.push(node);
      [input] = recipe.inputs;
    }
  }

  #withAccumulators(nodes: readonly StageNode[], position: number, records: LazyBatches): LazyBatches {
    const { stage, task, accumulators } = this.#run;
    if (!stage.hasAccumulators) return records;
    const continues = task.continuation !== undefined && position > this.#slicer.position;
    const owners = nodes.map((node) => stage.ownerOf(node));
    return accumulators.track(owners, task.recipes[position].partition, continues, records);
  }
}

function needOf(kernel: Kernel): Need {
  if (kernel.type === "sort") return "pairs";
  return isKeyed(kernel) ? "keysAndValues" : "records";
}

/** Whether a step makes each pair itself, so that no function can have given one named properties. */
function makesPairs(step: Step): boolean {
  return step.type === "map" ? step.fn.returnsPairLiterals === true : MAKE_PAIRS.has(step.type);
}

/** Opens nothing until the first batch is asked for. */
function lazily(open: () => LazyBatches): LazyBatches {
  return { [Symbol.asyncIterator]: () => open()[Symbol.asyncIterator]() };
}

async function* concatenate(inputs: readonly LazyBatches[]): LazyBatches {
  for (const input of inputs) yield* input;
}

async function* onFreshStack(input: LazyBatches): LazyBatches {
  await undefined;
  for await (const batch of input) {
    yield batch;
    await undefined;
  }
}
