import type { Batch, Batches, LazyBatch, LoopInput } from "../../core/batches.ts";
import type { StageNode } from "../../plan/invocation.ts";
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

  /** `depth` counts the operators that have been entered since the stack last unwound. */
  open(position: number, depth = 0): Batches {
    const unwinds = depth >= UNWIND_EVERY;
    const recipe = this.#run.task.recipes[position];
    const compute = (): Batches => this.#compute(position, unwinds ? 1 : depth + 1);
    const own = recipe.stored || recipe.keep ? this.#stored.open(recipe, compute) : lazily(compute);
    const records = this.#shared.has(position) ? this.#shared.read(position, own) : own;
    const sliced = this.#sliced(position, records);
    return unwinds ? onFreshStack(sliced) : sliced;
  }

  #compute(position: number, depth: number): Batches {
    const run = this.#run;
    const recipe = run.task.recipes[position];
    const node = run.stage.node(recipe.node);
    if (recipe.inputs.length === 0) return this.#withAccumulators([node], position, readSource(node, recipe, run));
    if (node.operation.kind === "step") {
      const { steps, input } = this.#stepsEndingAt(recipe);
      const records = this.#openLazily(input) ?? this.open(input, depth + steps.length - 1);
      return this.#withAccumulators(steps, position, runSteps(steps, records, run, this.#totalAfter(position)));
    }
    const inputs = recipe.inputs.map((input) => this.open(input, depth));
    if (node.operation.kind !== "kernel") return concatenate(inputs);
    return this.#withAccumulators([node], position, applyKernel(node, recipe, inputs, run));
  }

  #openLazily(position: number): LoopInput | undefined {
    const records = this.#stored.openLazily(this.#run.task.recipes[position]);
    return records && this.#sliced(position, records);
  }

  #sliced<B extends Batch | LazyBatch>(position: number, records: AsyncIterable<B>): AsyncIterable<B | Batch> {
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

  #withAccumulators(nodes: readonly StageNode[], position: number, records: Batches): Batches {
    const { stage, task, accumulators } = this.#run;
    if (!stage.hasAccumulators) return records;
    const continues = task.continuation !== undefined && position > this.#slicer.position;
    const owners = nodes.map((node) => stage.ownerOf(node));
    return accumulators.track(owners, task.recipes[position].partition, continues, records);
  }
}

/** Opens nothing until the first batch is asked for. */
function lazily(open: () => Batches): Batches {
  return { [Symbol.asyncIterator]: () => open()[Symbol.asyncIterator]() };
}

async function* concatenate(inputs: readonly Batches[]): AsyncGenerator<Batch> {
  for (const input of inputs) yield* input;
}

async function* onFreshStack(input: Batches): AsyncGenerator<Batch> {
  await undefined;
  for await (const batch of input) {
    yield batch;
    await undefined;
  }
}
