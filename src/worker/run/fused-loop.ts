import { LRUCache } from "lru-cache";
import { runCompiled } from "../../codec/generated-code.ts";
import { packedArray } from "../../codec/packed-array.ts";
import { BATCH_RECORDS, type Batch, type LazyBatch } from "../../core/batches.ts";
import { PairColumns } from "../../core/pair-columns.ts";
import { asPair } from "../../kernels/pair-check.ts";
import type { Copy } from "../../kernels/record-copy.ts";
import { BULKY_BYTES, bulkOf, MOST_FIELDS } from "../../kernels/value-sizer.ts";
import type { StageNode } from "../../plan/invocation.ts";
import type { Step } from "../../plan/operation.ts";
import type { LoadedStage } from "../loaded-stage.ts";
import type { BatchGauge } from "./batch-gauge.ts";
import { Fold, mergeSource, returnedPromise, type Total } from "./combining.ts";
import { callSource, type OpenCall } from "./open-call.ts";
import { checkIterable, yieldCopier } from "./user-iterables.ts";

/** Deeper nesting gains nothing, and hundreds of nested loops overflow the compiler's stack. */
export const MAX_FUSED_STEPS = 64;

/** A promise that the loop met, and waits for the value of. `step` is set if a step's own function returned it. */
export interface Pending {
  readonly promise: PromiseLike<unknown>;
  readonly step?: number;
  /** The record that the step was given. */
  readonly record?: unknown;
}

/** Whether a loop hands on batches of records, or of pairs in columns, or puts its records into a total. */
export type LoopOutput = "records" | "columns" | Total;

export interface LoopControl {
  readonly gauge: BatchGauge;
  /** The most records to fold or count between pauses. */
  limit: number;
  /** Setting this makes the loop return before its next input record. */
  stop: boolean;
  readonly copy: Copy;
  /** The iterators that the loop is in the middle of, outermost first. Whoever ends it early closes them. */
  readonly open: Iterator<unknown>[];
  call: OpenCall;
}

/**
 * Runs one batch through all its steps. Returns how many of the batch's records it took. An empty batch from it is
 * only a chance to pause.
 */
export type FusedLoop = (
  input: Batch | LazyBatch,
  control: LoopControl,
) => Generator<Batch | PairColumns | Pending, number, unknown>;

type CompiledLoop = (
  input: Batch | LazyBatch,
  control: LoopControl,
  functions: readonly unknown[],
  total: Total | undefined,
) => ReturnType<FusedLoop>;

/** Where a loop's records go: the code before the loop, for the record `value`, and after the loop. */
interface Ending {
  readonly before: string;
  each(value: string): string;
  readonly after: string;
}

/**
 * Every record is asked this, so each loop has a copy that V8 fits to its records. Nested objects are left to
 * `bulkOf`, which serves values of every shape and is slower for it.
 */
const IS_BULKY = `
  const isBulkyPart = (part) =>
    typeof part === "string" ? part.length >= ${BULKY_BYTES} : typeof part === "object" && bulkOf(part) >= ${BULKY_BYTES};
  const isBulky = (record) => {
    if (typeof record !== "object" || record === null) return isBulkyPart(record);
    if (Array.isArray(record) && record.length === 2) return isBulkyPart(record[0]) || isBulkyPart(record[1]);
    if (record.constructor !== Object) return isBulkyPart(record);
    let fields = 0;
    for (const name in record) if (isBulkyPart(record[name]) || ++fields > ${MOST_FIELDS}) return true;
    return false;
  };`;

const INTO_BATCHES: Ending = {
  before: "let output = []; const { gauge } = control; gauge.restart();",
  each: (value) => `
    const isDue = output.push(${value}) >= gauge.limit || isBulky(${value});
    if (isDue && gauge.isFull(output.length, ${value})) { yield output; output = []; }`,
  after: "if (output.length > 0) yield output;",
};

/** What filters keep of a batch is no larger than that batch, so its records need not be looked into. */
const INTO_FILTERED_BATCHES: Ending = {
  ...INTO_BATCHES,
  each: (value) =>
    `if (output.push(${value}) >= gauge.limit && gauge.isFull(output.length, ${value})) { yield output; output = []; }`,
};

/** A pair that is taken apart at once is not even allocated. */
const INTO_COLUMNS: Ending = {
  before: "let keys = newColumn(), values = newColumn(), count = 0; const { gauge } = control; gauge.restart();",
  each: (pair) => `
    if (!Array.isArray(${pair}) || ${pair}.length !== 2) asPair(${pair});
    const key = ${pair}[0], value = ${pair}[1];
    keys[count] = key;
    values[count] = value;
    const isDue = ++count >= gauge.limit || isBulkyPart(key) || isBulkyPart(value);
    if (isDue && gauge.isFull(count, [key, value])) {
      yield cutColumns(keys, values, count);
      keys = newColumn(); values = newColumn(); count = 0;
    }`,
  after: "if (count > 0) yield cutColumns(keys, values, count);",
};

/** One record may be flat-mapped to any number, so a loop that makes no batches pauses now and then for cancellation. */
const PAUSE = `if (++taken >= control.limit) { taken = 0; control.limit = ${2 * BATCH_RECORDS}; yield []; }`;

const INTO_COUNT: Ending = {
  before: "let count = 0; let taken = 0;",
  each: () => `count++; ${PAUSE}`,
  after: "into.total += count;",
};

const INTO_FOLD: Ending = {
  before: "const fold = into; let { total, hasTotal } = fold; let taken = 0;",
  each: (value) => `
    if (hasTotal) { const { merge } = fold; ${mergeSource(value)} } else { total = fold.copy(${value}); hasTotal = true; }
    ${PAUSE}`,
  after: "fold.total = total; fold.hasTotal = hasTotal;",
};

const loops = new LRUCache<string, CompiledLoop>({ max: 256 });

/**
 * Steps with the same code share a loop, whatever their functions captured, so the next iteration of a program's
 * loop finds it optimized. Other steps get their own, and do not spoil its type feedback.
 */
export function loopFor(nodes: readonly StageNode[], stage: LoadedStage, output: LoopOutput): FusedLoop {
  const steps = nodes.map((node) => node.operation as Step);
  const functions = steps.map((step, index) => ("fn" in step ? stage.revive(step.fn, nodes[index]) : undefined));
  const parts = steps.map((step, index) => `${step.type} ${"value" in step ? step.value : functions[index]}`);
  const total = typeof output === "string" ? undefined : output;
  const ending = endingFor(steps, output);
  const key = JSON.stringify([parts, total instanceof Fold ? `${total.merge}` : ending.after]);
  const loop = loops.get(key) ?? compileLoop(steps, ending);
  loops.set(key, loop);
  return (input, control) => loop(input, control, functions, total);
}

function endingFor(steps: readonly Step[], output: LoopOutput): Ending {
  if (output === "columns") return INTO_COLUMNS;
  if (output !== "records") return output instanceof Fold ? INTO_FOLD : INTO_COUNT;
  const onlyFilters = steps.every((step) => step.type === "filter" && step.fn.isReadOnly);
  return onlyFilters ? INTO_FILTERED_BATCHES : INTO_BATCHES;
}

/**
 * Each function is loaded right where it is called. V8 inlines no function that a generator's loop holds in a
 * variable from before the loop.
 */
function compileLoop(steps: readonly Step[], ending: Ending): CompiledLoop {
  const opening = steps.map(codeFor);
  const source = `
    ${IS_BULKY}
    return function* fused(input, control, functions, into) {
      const { call } = control;
      ${ending.before}
      let i = 0;
      for (; i < input.length && !control.stop; i++) {
        const { recordAt } = input;
        const v0 = recordAt === undefined ? input[i] : recordAt(i);
        ${opening.map(({ code }) => code).join("\n")}
        ${ending.each(`v${steps.length}`)}
        ${"}".repeat(opening.filter(({ opensLoop }) => opensLoop).length)}
      }
      ${ending.after}
      return i;
    };`;
  return runCompiled({ asPair, bulkOf, cutColumns, iteratorOf, newColumn, returnedPromise }, source);
}

function newColumn(): unknown[] {
  return packedArray(BATCH_RECORDS);
}

function cutColumns(keys: unknown[], values: unknown[], count: number): PairColumns {
  keys.length = count;
  values.length = count;
  return new PairColumns(keys, values);
}

/** Code that reads `v{index}` and declares `v{index + 1}`. */
function codeFor(step: Step, index: number): { code: string; opensLoop?: boolean } {
  const [input, output, result, pair] = [`v${index}`, `v${index + 1}`, `r${index}`, `p${index}`];
  const call = (argument: string): string =>
    `const f${index} = functions[${index}]; let ${result};
    ${callSource(input, `${result} = f${index}(${argument});`)}
    ${awaiting(result, index)}`;
  const split = `const ${pair} = asPair(${input});`;
  switch (step.type) {
    case "map":
      return { code: `${call(input)} const ${output} = ${result};` };
    case "filter":
      return { code: `${call(input)} if (!${result}) continue; const ${output} = ${input};` };
    case "foreach":
      return { code: `${call(input)} continue; const ${output} = undefined;` };
    case "keyBy":
      // The key may be a part of the record, and must not change with it.
      return { code: `${call(input)} const ${output} = [${copied(result)}, ${input}];` };
    case "mapValues":
      return { code: `${split} ${call(`${pair}[1]`)} const ${output} = [${pair}[0], ${result}];` };
    case "flatMap":
      return { code: `${call(input)} ${eachElement(index, step.type)} const ${output} = e${index};`, opensLoop: true };
    case "flatMapValues": {
      const code = `${split} ${call(`${pair}[1]`)} ${eachElement(index, step.type)} const ${output} = [${copied(`${pair}[0]`)}, e${index}];`;
      return { code, opensLoop: true };
    }
    case "keys":
      return { code: `const ${output} = asPair(${input})[0];` };
    case "values":
      return { code: `const ${output} = asPair(${input})[1];` };
    case "pairWith":
      return { code: `const ${output} = [${input}, ${step.value}];` };
  }
}

function copied(value: string): string {
  return `typeof ${value} === "object" ? control.copy(${value}) : ${value}`;
}

function awaiting(name: string, step?: number): string {
  const isPromise = `typeof ${name} === "object" && ${name} !== null && typeof ${name}.then === "function"`;
  const blamed = step === undefined ? "undefined" : `v${step}`;
  return `if (${isPromise}) ${name} = yield { promise: ${name}, step: ${step}, record: ${blamed} };`;
}

/**
 * Opens a loop over `r{index}`, with each element in `e{index}`. An array goes by position: its iterator would have
 * to be kept in memory across a `yield`, which triples the cost of an element.
 */
function eachElement(index: number, operator: string): string {
  const [result, iterator, position, element] = [`r${index}`, `t${index}`, `j${index}`, `e${index}`];
  return `
    let ${iterator};
    if (!Array.isArray(${result})) { ${iterator} = iteratorOf(${result}, "${operator}", control); ${awaiting(iterator)} }
    for (let ${position} = 0; ${iterator} !== undefined || ${position} < ${result}.length; ${position}++) {
      let ${element};
      if (${iterator} === undefined) ${element} = ${result}[${position}];
      else {
        let next;
        ${callSource(`v${index}`, `next = ${iterator}.next();`)}
        if (next.done) break;
        ${element} = next.value;
      }
      ${awaiting(element)}`;
}

/** An async iterable from a function that is not itself async is rare enough to be gathered whole. */
function iteratorOf(
  result: unknown,
  operator: string,
  { copy, open }: LoopControl,
): Iterator<unknown> | Promise<Iterator<unknown>> {
  const iterable = checkIterable(result, operator);
  const keep = yieldCopier(operator, copy);
  if (!(Symbol.iterator in Object(iterable))) return gatherAsync(iterable, keep);
  const iterator = (iterable as Iterable<unknown>)[Symbol.iterator]();
  open.push(iterator);
  return {
    next() {
      const { done, value } = iterator.next();
      if (done) open.pop();
      return done ? { done, value: undefined } : { done, value: keep(value) };
    },
  };
}

async function gatherAsync(
  iterable: Iterable<unknown> | AsyncIterable<unknown>,
  keep: Copy,
): Promise<Iterator<unknown>> {
  const elements = [];
  for await (const element of iterable) elements.push(keep(element));
  return elements.values();
}
