import { LRUCache } from "lru-cache";
import { compile } from "../../codec/generated-code.ts";
import type { Batch } from "../../core/batches.ts";
import { asPair } from "../../kernels/pair-check.ts";
import type { StageNode } from "../../plan/invocation.ts";
import type { Step } from "../../plan/operation.ts";
import type { LoadedStage } from "../loaded-stage.ts";
import { checkIterable } from "./user-iterables.ts";

/** Deeper nesting gains nothing, and hundreds of nested loops overflow the compiler's stack. */
export const MAX_FUSED_STEPS = 64;

/** A promise that the loop met, and waits for the value of. `step` is set if a step's own function returned it. */
export interface Pending {
  readonly promise: PromiseLike<unknown>;
  readonly step?: number;
}

export interface LoopControl {
  /** The most records in an output batch. */
  limit: number;
  /** Set to make the loop return before its next input record. */
  stop: boolean;
}

/** Runs one batch through all its steps. Returns how many of the batch's records it took. */
export type FusedLoop = (input: Batch, control: LoopControl) => Generator<Batch | Pending, number, unknown>;

type CompiledLoop = (input: Batch, control: LoopControl, functions: readonly unknown[]) => ReturnType<FusedLoop>;

const loops = new LRUCache<string, CompiledLoop>({ max: 256 });

/**
 * Steps with the same code share a loop, whatever their functions captured, so the next iteration of a program's
 * loop finds it optimized. Other steps get their own, and do not spoil its type feedback.
 */
export function loopFor(nodes: readonly StageNode[], stage: LoadedStage): FusedLoop {
  const steps = nodes.map((node) => node.operation as Step);
  const functions = steps.map((step, index) => ("fn" in step ? stage.revive(step.fn, nodes[index]) : undefined));
  const key = steps.map((step, index) => `${step.type} ${"value" in step ? step.value : functions[index]}`).join();
  const loop = loops.get(key) ?? compileLoop(steps);
  loops.set(key, loop);
  return (input, control) => loop(input, control, functions);
}

function compileLoop(steps: readonly Step[]): CompiledLoop {
  const opening = steps.map(codeFor);
  const source = `
    return function* fused(input, control, functions) {
      const ${steps.map((_, index) => `f${index} = functions[${index}]`).join(", ")};
      let output = [];
      let i = 0;
      for (; i < input.length && !control.stop; i++) {
        const v0 = input[i];
        ${opening.map(({ code }) => code).join("\n")}
        if (output.push(v${steps.length}) >= control.limit) {
          yield output;
          output = [];
        }
        ${"}".repeat(opening.filter(({ opensLoop }) => opensLoop).length)}
      }
      if (output.length > 0) yield output;
      return i;
    };`;
  return compile<(...parts: unknown[]) => CompiledLoop>("asPair, iteratorOf", source)(asPair, iteratorOf);
}

/** Code that reads `v{index}` and declares `v{index + 1}`. */
function codeFor(step: Step, index: number): { code: string; opensLoop?: boolean } {
  const [input, output, result, pair] = [`v${index}`, `v${index + 1}`, `r${index}`, `p${index}`];
  const call = (argument: string): string => `let ${result} = f${index}(${argument}); ${awaiting(result, index)}`;
  const split = `const ${pair} = asPair(${input});`;
  switch (step.type) {
    case "map":
      return { code: `${call(input)} const ${output} = ${result};` };
    case "filter":
      return { code: `${call(input)} if (!${result}) continue; const ${output} = ${input};` };
    case "foreach":
      return { code: `${call(input)} continue; const ${output} = undefined;` };
    case "keyBy":
      return { code: `${call(input)} const ${output} = [${result}, ${input}];` };
    case "mapValues":
      return { code: `${split} ${call(`${pair}[1]`)} const ${output} = [${pair}[0], ${result}];` };
    case "flatMap":
      return { code: `${call(input)} ${eachElement(index, step.type)} const ${output} = e${index};`, opensLoop: true };
    case "flatMapValues": {
      const code = `${split} ${call(`${pair}[1]`)} ${eachElement(index, step.type)} const ${output} = [${pair}[0], e${index}];`;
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

function awaiting(name: string, step?: number): string {
  const isPromise = `typeof ${name} === "object" && ${name} !== null && typeof ${name}.then === "function"`;
  return `if (${isPromise}) ${name} = yield { promise: ${name}, step: ${step} };`;
}

/**
 * Opens a loop over `r{index}`, with each element in `e{index}`. An array goes by position: its iterator would have
 * to be kept in memory across a `yield`, which triples the cost of an element.
 */
function eachElement(index: number, operator: string): string {
  const [result, iterator, position, element] = [`r${index}`, `t${index}`, `j${index}`, `e${index}`];
  return `
    let ${iterator};
    if (!Array.isArray(${result})) { ${iterator} = iteratorOf(${result}, "${operator}"); ${awaiting(iterator)} }
    for (let ${position} = 0; ${iterator} !== undefined || ${position} < ${result}.length; ${position}++) {
      let ${element};
      if (${iterator} === undefined) ${element} = ${result}[${position}];
      else {
        const next = ${iterator}.next();
        if (next.done) break;
        ${element} = next.value;
      }
      ${awaiting(element)}`;
}

/** An async iterable from a function that is not itself async is rare enough to be gathered whole. */
function iteratorOf(result: unknown, operator: string): Iterator<unknown> | Promise<Iterator<unknown>> {
  const iterable = checkIterable(result, operator);
  if (Symbol.iterator in Object(iterable)) return (iterable as Iterable<unknown>)[Symbol.iterator]();
  return gatherAsync(iterable).then((elements) => elements.values());
}

async function gatherAsync(iterable: Iterable<unknown> | AsyncIterable<unknown>): Promise<unknown[]> {
  const elements = [];
  for await (const element of iterable) elements.push(element);
  return elements;
}
