import { type Batch, type Batches, built, type LazyBatches } from "../../core/batches.ts";
import { seededRandom } from "../../core/random.ts";
import { combineByKey, combinePartially } from "../../kernels/combine.ts";
import { cogroup, groupByKey } from "../../kernels/group.ts";
import { join } from "../../kernels/join.ts";
import { pipeThrough } from "../../kernels/pipe.ts";
import { repeatEach, sampler } from "../../kernels/sample.ts";
import { sortByKey } from "../../kernels/sort.ts";
import { cartesian, numbered, zip } from "../../kernels/zip.ts";
import type { StageNode } from "../../plan/invocation.ts";
import { isKeyed, type Kernel, type KeyedKernel } from "../../plan/operation.ts";
import type { TableUpdate } from "../../plan/table.ts";
import type { PartitionData, Recipe } from "../../plan/task.ts";
import { joinUrl } from "../../storage/urls.ts";
import { type TableTask, updateTable } from "../../tables/update-table.ts";
import { assignWindows } from "../../tables/windows.ts";
import { Fold, keyedCombiner, mergeOf } from "./combining.ts";
import { summarizeByKey } from "./key-summaries.ts";
import { mapBatches, mapWholePartitions, streamPartition, wholePartition } from "./partition-functions.ts";
import { copyLefts, copyMatches, copyRepeats } from "./repeats.ts";
import type { TaskRun } from "./task-run.ts";
import { pickTried, tryMap } from "./try-map.ts";

/** Runs the algorithm that a kernel node names. */
export function applyKernel(
  node: StageNode,
  recipe: Recipe,
  inputs: readonly LazyBatches[],
  run: TaskRun,
): LazyBatches {
  const kernel = node.operation as Kernel;
  return isKeyed(kernel)
    ? applyToPairs(kernel, node, recipe, inputs, run)
    : applyToRecords(kernel, node, recipe, inputs.map(built), run);
}

function applyToPairs(
  kernel: KeyedKernel,
  node: StageNode,
  recipe: Recipe,
  inputs: readonly LazyBatches[],
  run: TaskRun,
): LazyBatches {
  const [input, other] = inputs;
  switch (kernel.type) {
    case "combinePartially":
      return combinePartially(input, keyedCombiner(kernel, node, recipe, run), run);
    case "combine":
      return combineByKey(input, keyedCombiner(kernel, node, recipe, run), run);
    case "summarizePartially":
    case "summarize":
      return summarizeByKey(kernel, node, input, run);
    case "group":
      return groupByKey(input, run);
    case "cogroup":
      return cogroup([...inputs], run);
    case "join": {
      const joined = join(input, other, { type: kernel.join, build: kernel.build }, run);
      return run.stage.mayChangeRecords(run.task, recipe) ? copyMatches(joined, kernel, run) : joined;
    }
    case "sort":
      return sortByKey(input, kernel.ascending, run);
  }
}

function applyToRecords(
  kernel: Exclude<Kernel, KeyedKernel>,
  node: StageNode,
  recipe: Recipe,
  inputs: readonly Batches[],
  run: TaskRun,
): Batches {
  const { partition } = recipe;
  const [input, other] = inputs;
  switch (kernel.type) {
    case "mapPartitions":
    case "mapPartitionsWithIndex":
      return mapWholePartitions(node, partition, inputs, run);
    case "foreachPartition":
      return oneBatch(async () => {
        await run.stage.revive(kernel.fn, node)(await wholePartition(input, node, run), run.infoFor(partition));
        return [];
      });
    case "streamPartitions":
      return streamPartition(node, partition, input, run);
    case "mapBatches":
      return mapBatches(node, input, run);
    case "tryMap":
      return tryMap(node, input, run);
    case "pickTried":
      return pickTried(input, kernel.ok);
    case "pipe":
      return pipeThrough(input, kernel, run.signal);
    case "glom":
      return oneBatch(async () => [await wholePartition(input, node, run)]);
    case "zip":
      return zip(input, other, run);
    case "cartesian": {
      const pairs = cartesian(input, other, run);
      return run.stage.mayChangeRecords(run.task, recipe) ? copyLefts(pairs, run) : pairs;
    }
    case "zipWithIndex": {
      const { firstIndex, count } = recipe.data as PartitionData & { kind: "position" };
      return numbered(input, { first: firstIndex, stride: 1, expectedCount: count });
    }
    case "zipWithUniqueId":
      return numbered(input, { first: partition, stride: node.partitions });
    case "sampleSlice":
    case "sampleRepeats":
    case "sampleByKey": {
      const sampled = repeatEach(input, sampler(kernel, seededRandom(kernel.seed, partition), run.classes));
      const repeats = kernel.type === "sampleRepeats" || (kernel.type === "sampleByKey" && kernel.repeats);
      return repeats && run.stage.mayChangeRecords(run.task, recipe) ? copyRepeats(sampled, run) : sampled;
    }
    case "foldPartition":
      return oneBatch(async () => {
        const start = kernel.zero ? [run.stage.copier(kernel.zero, node)()] : [];
        const totals = await new Fold(mergeOf(kernel, node, run), start, run).finish(input);
        return totals.map((total) => [Math.floor(partition / kernel.partitionsPerKey), total]);
      });
    case "assignWindows":
      return assignWindows(input, kernel, partition);
    case "updateTable":
      return oneBatch(async () => [await updateTable(kernel, inputs, tableTask(kernel, node, partition, run))]);
  }
}

function tableTask(update: TableUpdate, node: StageNode, partition: number, run: TaskRun): TableTask {
  const { store, classes, signal, copy, memory, stage, setting, task } = run;
  return {
    store,
    classes,
    signal,
    copy,
    memory,
    checkCancelled: () => run.checkCancelled(),
    range: { bucket: partition, buckets: node.partitions },
    contextId: setting.context.id,
    taskId: task.id,
    outputUrl: joinUrl(run.keys.home(partition), `table-output-${task.id}`),
    fn: "fn" in update ? stage.revive(update.fn, node) : () => undefined,
    cache: setting.cache,
    hasClasses: stage.plan.classes.length > 0,
  };
}

async function* oneBatch(compute: () => Promise<Batch>): AsyncGenerator<Batch> {
  yield await compute();
}
