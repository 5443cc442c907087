import { BATCH_RECORDS, type Batch } from "../../core/batches.ts";
import { HibanaError } from "../../core/errors.ts";
import { isPromiseLike } from "../../core/promise-like.ts";
import { describeType } from "../../core/value-kind.ts";
import { preview } from "../../kernels/pair-check.ts";
import type { Copy } from "../../kernels/record-copy.ts";
import type { StageNode } from "../../plan/invocation.ts";
import { BatchGauge } from "./batch-gauge.ts";
import type { TaskRun } from "./task-run.ts";

/** A slow stream hands on what it has, so that a `take` need not wait for a full batch. */
const MAX_BATCH_WAIT_MS = 50;

export function checkIterable(result: unknown, operator: string): Iterable<unknown> | AsyncIterable<unknown> {
  const candidate = result as Partial<Iterable<unknown> & AsyncIterable<unknown>> | null | undefined;
  if (candidate?.[Symbol.iterator] || candidate?.[Symbol.asyncIterator]) return candidate as Iterable<unknown>;
  throw new HibanaError(
    "BAD_VALUE",
    `The function given to ${operator} must return an array or another iterable, but returned ${preview(result)}. ` +
      "Return [] for no records.",
  );
}

/** Copies what one iterator yields. A generator may go on to change its row, which by then waits in a batch. */
export function yieldCopier(operator: string, copy: Copy): Copy {
  let previous: unknown;
  return (record) => {
    if (typeof record !== "object" || record === null || isPromiseLike(record)) return record;
    const copied = copy(record);
    if (copied === previous) {
      throw new HibanaError(
        "BAD_VALUE",
        `The function given to ${operator} yielded the same object twice, and it is ${describeType(record)}, which ` +
          "cannot be copied. Yield a new object each time.",
      );
    }
    previous = copied === record ? record : undefined;
    return copied;
  };
}

/** The node's function has returned a promise. */
export function noteCalls(node: StageNode, run: TaskRun): void {
  run.madeCalls = true;
  run.stage.promiseMakers.add(node.id);
}

/** The records of whatever a user function returns for a partition: an iterable, sync or async, or a promise of one. */
export async function* batchesOf(call: () => unknown, node: StageNode, run: TaskRun): AsyncGenerator<Batch> {
  const records = checkIterable(await call(), node.operator);
  const keep = Array.isArray(records) ? (record: unknown): unknown => record : yieldCopier(node.operator, run.copy);
  let batch: Batch = [];
  const isStream = !(Symbol.iterator in Object(records));
  // A stream's next record may take a request or never come, so a `take` must not need many more than it asked for.
  let streamLimit = 1;
  const gauge = new BatchGauge();
  let startedAtMs = performance.now();
  const flush = async (): Promise<Batch> => {
    const full = batch;
    streamLimit = Math.min(2 * streamLimit, BATCH_RECORDS);
    gauge.restart();
    [batch, startedAtMs] = [[], performance.now()];
    await run.checkCancelled();
    return full;
  };
  if (!isStream) {
    for (let record of records as Iterable<unknown>) {
      if (isPromiseLike(record)) {
        noteCalls(node, run);
        record = await record;
      }
      if (gauge.fills(batch, keep(record))) yield await flush();
    }
  } else {
    for await (const record of records) {
      const isFull = gauge.fills(batch, keep(record));
      if (isFull || batch.length >= streamLimit || performance.now() - startedAtMs > MAX_BATCH_WAIT_MS)
        yield await flush();
    }
  }
  if (batch.length > 0) yield batch;
}
