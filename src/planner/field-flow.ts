import { type ArgumentNeeds, needsOfArgument } from "../plan/dataflow.ts";
import { type FieldNeeds, mergeNeeds, NO_FIELDS, needsAt, needsOf } from "../plan/field-needs.ts";
import type { Exchange, JoinKernel, Kernel, Operation, Step } from "../plan/operation.ts";
import type { Sink } from "../plan/sink.ts";

// Needs flow backwards: from what is read of an operation's records to what it reads of its inputs'.

export const WHOLE: ArgumentNeeds = { needs: true };
/** Keys are hashed and compared, so all of a key is read. */
const KEY = needsAt(["0"], true);

export function needsOfSink(sink: Sink): FieldNeeds {
  if (sink.type === "count") return NO_FIELDS;
  return ("fields" in sink && sink.fields) || true;
}

/** What the operation reads of its input at `position`, when `output` is what is read of its own records. */
export function needsOfInput(operation: Operation | Exchange, position: number, output: ArgumentNeeds): ArgumentNeeds {
  switch (operation.kind) {
    case "step":
      return needsOfStep(operation, output);
    case "kernel":
      return { ...output, needs: needsOfKernel(operation, position, output.needs) };
    case "exchange":
      return operation.spread === undefined ? { ...output, needs: mergeNeeds(KEY, output.needs) } : output;
    default:
      return output;
  }
}

/** Merges two sets of needs, and keeps the reason of the one that needs the whole record. */
export function together(a: ArgumentNeeds | undefined, b: ArgumentNeeds): ArgumentNeeds {
  if (!a) return b;
  return { needs: mergeNeeds(a.needs, b.needs), wholeAt: a.wholeAt ?? b.wholeAt };
}

function needsOfStep(step: Step, output: ArgumentNeeds): ArgumentNeeds {
  const [first, second] = [needsOf(output.needs, "0"), needsOf(output.needs, "1")];
  const passed = (needs: FieldNeeds): ArgumentNeeds => ({ needs, wholeAt: output.wholeAt });
  if (!("fn" in step)) {
    if (step.type === "pairWith") return passed(first);
    return passed(needsAt([step.type === "keys" ? "0" : "1"], output.needs));
  }
  const read = (resultNeeds: FieldNeeds): ArgumentNeeds => needsOfArgument(step.fn, resultNeeds);
  const readOfValue = (resultNeeds: FieldNeeds): ArgumentNeeds => {
    const { needs, wholeAt } = read(resultNeeds);
    return { needs: needsAt(["1"], needs), wholeAt };
  };
  switch (step.type) {
    case "map":
      return together(read(output.needs), passed(NO_FIELDS));
    case "filter":
      return together(read(NO_FIELDS), output);
    case "keyBy":
      return together(read(first), passed(second));
    case "mapValues":
      return together(readOfValue(second), passed(needsAt(["0"], first)));
    case "flatMapValues":
      return together(readOfValue(true), passed(KEY));
    case "flatMap":
      return read(true);
    case "foreach":
      return read(NO_FIELDS);
  }
}

function needsOfKernel(kernel: Kernel, position: number, output: FieldNeeds): FieldNeeds {
  switch (kernel.type) {
    case "sort":
      return mergeNeeds(KEY, output);
    case "join":
      return mergeNeeds(KEY, needsAt(["1"], needsOfJoinedValue(kernel, position, needsOf(output, "1"))));
    case "sampleSlice":
    case "sampleRepeats":
      return output;
    case "zipWithIndex":
    case "zipWithUniqueId":
    case "zip":
    case "cartesian":
      return needsOf(output, String(position));
    default:
      return true;
  }
}

function needsOfJoinedValue({ join }: JoinKernel, position: number, values: FieldNeeds): FieldNeeds {
  if (join !== "anti") return needsOf(values, String(position));
  return position === 0 ? values : NO_FIELDS;
}
