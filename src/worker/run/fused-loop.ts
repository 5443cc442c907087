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

/** The same steps with the same functions get the same loop, and no others share its type feedback. */
export function loopFor(nodes: readonly StageNode[], stage: LoadedStage): FusedLoop {
  const steps = nodes.map((node) => {
    const step = node.operation as Step;
    const revived = "fn" in step ? stage.revived(step.fn, node) : undefined;
    return { key: `${step.type} ${"value" in step ? step.value : revived?.serial}`, fn: revived?.value };
  });
  const functions = steps.map(({ fn }) => fn);
  return stage.warmCode.loop(steps.map(({ key }) => key).join(), () => compileLoop(nodes, functions));
}

function compileLoop(nodes: readonly StageNode[], functions: readonly unknown[]): FusedLoop {
  const opening = nodes.map((node, index) => codeFor(node, index));
  const source = `
    const [${nodes.map((_, index) => `f${index}`).join(", ")}] = functions;
    return function* fused(input, control) {
      let output = [];
      let i = 0;
      for (; i < input.length && !control.stop; i++) {
        const v0 = input[i];
        ${opening.map(({ code }) => code).join("\n")}
        if (output.push(v${nodes.length}) >= control.limit) {
          yield output;
          output = [];
        }
        ${"}".repeat(opening.filter(({ opensLoop }) => opensLoop).length)}
      }
      if (output.length > 0) yield output;
      return i;
    };`;
  const operators = nodes.map(({ operator }) => operator);
  const toIterator = (result: unknown, index: number): unknown => iteratorOf(result, operators[index]);
  const build = compile<(...parts: unknown[]) => FusedLoop>("functions, asPair, iteratorOf", source);
  return build(functions, asPair, toIterator);
}

/** Code that reads `v{index}` and declares `v{index + 1}`. */
function codeFor(node: StageNode, index: number): { code: string; opensLoop?: boolean } {
  const step = node.operation as Step;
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
      return { code: `${call(input)} ${eachElement(index)} const ${output} = e${index};`, opensLoop: true };
    case "flatMapValues": {
      const code = `${split} ${call(`${pair}[1]`)} ${eachElement(index)} const ${output} = [${pair}[0], e${index}];`;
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
function eachElement(index: number): string {
  const [result, iterator, position, element] = [`r${index}`, `t${index}`, `j${index}`, `e${index}`];
  return `
    let ${iterator};
    if (!Array.isArray(${result})) { ${iterator} = iteratorOf(${result}, ${index}); ${awaiting(iterator)} }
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
