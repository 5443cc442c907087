import type { Batch, Batches } from "../../core/batches.ts";
import { HibanaError } from "../../core/errors.ts";
import { isPromiseLike } from "../../core/promise-like.ts";
import { estimateBytes } from "../../core/size-estimate.ts";
import { MB } from "../../core/units.ts";
import type { StageNode } from "../../plan/invocation.ts";
import type { Kernel } from "../../plan/operation.ts";
import { callInOrder } from "./async-calls.ts";
import type { TaskRun } from "./task-run.ts";
import { batchesOf, noteCalls } from "./user-iterables.ts";

type KernelOf<Type> = Extract<Kernel, { type: Type }>;

/** The share of a worker's memory that a partition may take as one array. */
const WHOLE_PARTITION_SHARE = 0.7;

/** Gathers a partition into one array, for the operators that promise one. */
export async function wholePartition(input: Batches, node: StageNode, run: TaskRun): Promise<unknown[]> {
  const limitBytes = run.setting.host.memoryBytes * WHOLE_PARTITION_SHARE;
  const records: unknown[] = [];
  let bytes = 0;
  for await (const batch of input) {
    bytes += estimateBytes(batch);
    if (bytes > limitBytes) {
      throw new HibanaError(
        "TOO_LARGE",
        `${node.operator} needs a whole partition as one array, and this one passed ${Math.round(limitBytes / MB)} MB ` +
          `at ${records.length} records. Use streamPartitions, more partitions, or workers with more memory.`,
      );
    }
    for (const record of batch) records.push(record);
  }
  return records;
}

/** `mapPartitions`, `mapPartitionsWithIndex` and, with two inputs, `zipPartitions`. */
export function mapWholePartitions(
  node: StageNode,
  partition: number,
  inputs: readonly Batches[],
  run: TaskRun,
): Batches {
  const { type, fn } = node.operation as Kernel & { type: "mapPartitionsWithIndex" | "mapPartitions" };
  async function call(): Promise<unknown> {
    const arrays: unknown[][] = [];
    for (const input of inputs) arrays.push(await wholePartition(input, node, run));
    const mapper = run.stage.revive(fn, node);
    const result = type === "mapPartitions" ? mapper(...arrays, run.infoFor(partition)) : mapper(partition, ...arrays);
    return noteIfAsync(result, node, run);
  }
  return batchesOf(call, node, run);
}

export async function* streamPartition(
  node: StageNode,
  partition: number,
  input: Batches,
  run: TaskRun,
): AsyncGenerator<Batch> {
  const { fn } = node.operation as Kernel & { type: "streamPartitions" };
  let inputFailure: { readonly error: unknown } | undefined;
  async function* oneByOne(): AsyncGenerator<unknown> {
    try {
      for await (const batch of input) yield* batch;
    } catch (error) {
      inputFailure = { error };
      throw error;
    }
  }
  const records = oneByOne();
  try {
    const result = run.stage.revive(fn, node)(records, run.infoFor(partition));
    yield* batchesOf(() => (result === records ? result : noteIfAsync(result, node, run)), node, run);
  } catch (error) {
    inputFailure ??= { error };
  } finally {
    await records.return(undefined);
  }
  // This is thrown even if the user's function caught it, as a partition that ended early must not pass for a whole one.
  if (inputFailure) throw inputFailure.error;
}

export async function* mapBatches(node: StageNode, input: Batches, run: TaskRun): AsyncGenerator<Batch> {
  const { fn, size } = node.operation as KernelOf<"mapBatches">;
  const mapper = run.stage.revive(fn, node);
  // Each try gets its own array, as a failed one may have changed it.
  const call = (records: unknown): unknown => noteIfAsync(mapper([...(records as unknown[])]), node, run);
  for await (const calls of callInOrder(inGroupsOf(size, input), call, node, run)) {
    for (const { result } of calls) yield* batchesOf(() => result, node, run);
  }
}

/** A plain function shows only by what it returns that it reaches outside. */
function noteIfAsync(result: unknown, node: StageNode, run: TaskRun): unknown {
  const isDeclared = "fn" in node.operation && node.operation.fn.isAsync;
  if (!isDeclared && (isPromiseLike(result) || Symbol.asyncIterator in Object(result))) noteCalls(node, run);
  return result;
}

async function* inGroupsOf(size: number, input: Batches): AsyncGenerator<Batch<unknown[]>> {
  let group: unknown[] = [];
  for await (const batch of input) {
    for (const record of batch) {
      if (group.push(record) < size) continue;
      yield [group];
      group = [];
    }
  }
  if (group.length > 0) yield [group];
}
