import { type Batch, type Batches, built, type LazyBatch, type LazyBatches } from "../../core/batches.ts";
import { asPair } from "../../kernels/pair-check.ts";
import type { StageNode } from "../../plan/invocation.ts";
import type { CallingStepType, Step } from "../../plan/operation.ts";
import { type Call, callInOrder } from "./async-calls.ts";
import { BatchGauge, FIRST_BATCH_RECORDS } from "./batch-gauge.ts";
import { type FusedLoop, type LoopControl, type LoopOutput, loopFor, MAX_FUSED_STEPS } from "./fused-loop.ts";
import { OpenCall } from "./open-call.ts";
import type { TaskRun } from "./task-run.ts";
import { batchesOf } from "./user-iterables.ts";

type CallingStep = Extract<Step, { type: CallingStepType }>;

/** Each loop's generators have a hidden class of their own. Asking one for its `next` would deoptimize the caller. */
const resume: ReturnType<FusedLoop>["next"] = Object.getPrototypeOf(function* () {}).prototype.next;

/**
 * Runs record-by-record steps: synchronous neighbours as one generated loop, async ones several calls at a time.
 * Only a generated loop heeds `output`. What an async step gives comes out as records.
 */
export function runSteps(
  nodes: readonly StageNode[],
  input: LazyBatches,
  run: TaskRun,
  output: LoopOutput,
): LazyBatches {
  let records = input;
  let fusing: StageNode[] = [];
  const endLoop = (into: LoopOutput): void => {
    if (fusing.length > 0) records = runLoop(fusing, records, run, into);
    fusing = [];
  };
  for (const node of nodes) {
    const step = node.operation as Step;
    const isAsync = "fn" in step && (step.fn.isAsync || needsSupervision(step) || run.stage.promiseMakers.has(node.id));
    if (isAsync || fusing.length === MAX_FUSED_STEPS) endLoop("records");
    if (isAsync) records = runAsyncStep(node, step, built(records), run);
    else fusing.push(node);
  }
  endLoop(output);
  return records;
}

/** The generated loop neither waits before a call nor repeats one. */
function needsSupervision({ limits, retryIf }: CallingStep): boolean {
  return limits.retries > 0 || limits.ratePerSecond !== undefined || retryIf !== undefined;
}

async function* runLoop(
  nodes: readonly StageNode[],
  input: LazyBatches,
  run: TaskRun,
  output: LoopOutput,
): AsyncGenerator<Batch | LazyBatch> {
  const { stage } = run;
  const loop = loopFor(nodes, stage, output);
  const control: LoopControl = {
    gauge: new BatchGauge(),
    limit: FIRST_BATCH_RECORDS,
    stop: false,
    copy: run.copy,
    open: [],
    call: new OpenCall(),
  };
  const batches = input[Symbol.asyncIterator]();
  let running: ReturnType<typeof loop> | undefined;
  const advance = (result?: unknown): ReturnType<typeof resume> =>
    control.call.blaming(run.blame, () => resume.call(running, result));
  try {
    for (let next = await batches.next(); !next.done; next = await batches.next()) {
      control.call = new OpenCall();
      running = loop(next.value, control);
      let state = advance();
      while (!state.done) {
        const { value } = state;
        if (!("promise" in value)) {
          if (value.length > 0) yield value;
          await run.checkCancelled();
          state = advance();
        } else {
          run.madeCalls = true;
          if (value.step !== undefined) stage.promiseMakers.add(nodes[value.step].id);
          control.stop ||= value.step !== undefined;
          const result = await Promise.resolve(value.promise).catch((error: unknown) => {
            throw value.step === undefined ? error : run.blame(error, value.record);
          });
          state = advance(result);
        }
      }
      // A plain function has returned a promise. From here on it is called as async ones are.
      if (control.stop) return yield* runSteps(nodes, prepend(next.value.slice(state.value), batches), run, output);
      // A loop that folds or drops its records may not have paused at all.
      await run.checkCancelled();
    }
  } finally {
    running?.return(0);
    try {
      // The innermost generator is closed first, as nested loops would do it.
      for (const iterator of control.open.toReversed()) iterator.return?.();
    } finally {
      await batches.return?.();
    }
  }
}

async function* prepend(first: Batch, rest: AsyncIterator<Batch | LazyBatch>): AsyncGenerator<Batch | LazyBatch> {
  yield first;
  for (let next = await rest.next(); !next.done; next = await rest.next()) yield next.value;
}

async function* runAsyncStep(node: StageNode, step: CallingStep, input: Batches, run: TaskRun): AsyncGenerator<Batch> {
  const fn = run.stage.revive(step.fn, node);
  const onValues = step.type === "mapValues" || step.type === "flatMapValues";
  const call = onValues
    ? (record: unknown): unknown => fn(asPair(record)[1])
    : (record: unknown): unknown => fn(record);
  for await (const calls of callInOrder(input, call, node, run)) {
    if (step.type === "flatMap" || step.type === "flatMapValues") yield* flatten(calls, node, onValues, run);
    else if (step.type !== "foreach") yield resultsOf(step.type, calls, run);
  }
}

function resultsOf(type: "map" | "filter" | "keyBy" | "mapValues", calls: readonly Call[], run: TaskRun): Batch {
  switch (type) {
    case "map":
      return calls.map(({ result }) => result);
    case "filter":
      return calls.filter(({ result }) => result).map(({ argument }) => argument);
    case "keyBy":
      return calls.map(({ argument, result }) => [run.copy(result), argument]);
    case "mapValues":
      return calls.map(({ argument, result }) => [asPair(argument)[0], result]);
  }
}

async function* flatten(calls: readonly Call[], node: StageNode, keyed: boolean, run: TaskRun): AsyncGenerator<Batch> {
  for (const { argument, result } of calls) {
    try {
      for await (const batch of batchesOf(() => result, node, run)) {
        yield keyed ? batch.map((value) => [run.copy(asPair(argument)[0]), value]) : batch;
      }
    } catch (error) {
      // A generator runs only now.
      run.failedCall = { error, record: argument };
      throw error;
    }
  }
}
