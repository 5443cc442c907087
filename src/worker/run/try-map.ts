import { inspect } from "node:util";
import type { Batch, Batches } from "../../core/batches.ts";
import type { StageNode } from "../../plan/invocation.ts";
import type { Kernel } from "../../plan/operation.ts";
import { withCause } from "../outcome-of-error.ts";
import { callInOrder } from "./async-calls.ts";
import type { TaskRun } from "./task-run.ts";

const MAX_FIELD_CHARS = 8000;

/** What `tryMap` stores for each record: the function's result, or the record with its error. */
type Tried = readonly [isOk: boolean, value: unknown];

export async function* tryMap(node: StageNode, input: Batches, run: TaskRun): AsyncGenerator<Batch<Tried>> {
  const { fn } = node.operation as Kernel & { type: "tryMap" };
  const mapper = run.stage.revive(fn, node);
  // A failed record must come out as it went in.
  const call = (record: unknown): unknown => mapper(fn.isReadOnly ? record : run.copy(record));
  for await (const calls of callInOrder(input, call, node, run)) {
    yield calls.map(
      ({ argument, result, failure }): Tried =>
        failure ? [false, { record: argument, error: plainError(failure.error) }] : [true, result],
    );
  }
}

export async function* pickTried(input: Batches, wantsOk: boolean): AsyncGenerator<Batch> {
  for await (const batch of input) {
    const picked = (batch as Tried[]).filter(([isOk]) => isOk === wantsOk);
    if (picked.length > 0) yield picked.map(([, value]) => value);
  }
}

/** An error may hold sockets and whole responses, which no record should. So only its simple fields are kept. */
function plainError(thrown: unknown): Record<string, unknown> {
  if (typeof thrown !== "object" || thrown === null) return { name: "Error", message: clipped(String(thrown)) };
  const { name, message } = thrown as Partial<Error>;
  const simple = Object.entries(thrown).filter(([, value]) => ["string", "number", "boolean"].includes(typeof value));
  return {
    ...Object.fromEntries(simple.map(([field, value]) => [field, typeof value === "string" ? clipped(value) : value])),
    name: clipped(String(name ?? "Error")),
    message: clipped(typeof message === "string" ? withCause(message, thrown) : inspect(thrown)),
  };
}

function clipped(text: string): string {
  return text.slice(0, MAX_FIELD_CHARS);
}
