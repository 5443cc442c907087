import { randomUUID } from "node:crypto";
import { decodeBlock } from "../../codec/block.ts";
import { decodeBlocks, splitBlocks } from "../../codec/block-stream.ts";
import { BATCH_RECORDS, type Batch, type Batches } from "../../core/batches.ts";
import type { ClassRegistry } from "../../core/class-registry.ts";
import { HibanaError, hasCode } from "../../core/errors.ts";
import type { PairColumns } from "../../core/pair-columns.ts";
import type { ReadContext } from "../../formats/file-format.ts";
import { formatOf } from "../../formats/formats.ts";
import { readSplits } from "../../formats/read/read-splits.ts";
import { readCopy } from "../../formats/stored-copy.ts";
import type { StageNode } from "../../plan/invocation.ts";
import { sliceStart } from "../../plan/lineage.ts";
import type { Source } from "../../plan/operation.ts";
import type { StoredCopy } from "../../plan/persistence.ts";
import type { TableScan } from "../../plan/table.ts";
import type { PartitionData, Recipe } from "../../plan/task.ts";
import type { SourceRead } from "../../plan/task-outcome.ts";
import { readShuffle, ShuffleBlockLost } from "../../shuffle/read-shuffle.ts";
import { scanTable } from "../../tables/update-table.ts";
import type { UserFunction } from "../loaded-stage.ts";
import { InputMissing } from "../outcome-of-error.ts";
import { BadRecordLog } from "./bad-record-log.ts";
import type { TaskRun } from "./task-run.ts";
import { batchesOf } from "./user-iterables.ts";

/** Reads a partition that starts in this task, from a source, a shuffle or a checkpoint. */
export async function* readSource(
  node: StageNode,
  recipe: Recipe,
  run: TaskRun,
  inColumns: boolean,
): AsyncGenerator<Batch | PairColumns> {
  const { data, partition } = recipe;
  const isShuffle = data?.kind === "shuffle";
  // What a probe gives is not a record of its file.
  const isInput = !isShuffle && (node.operation as Source).type !== "probe";
  const read: SourceRead = { key: `${node.id}:${partition}`, recordsRead: 0, badRecords: 0 };
  if (isInput) run.reads.push(read);
  const batches = isShuffle ? readShuffled(node, partition, data, run, inColumns) : open(node, recipe, run, read);
  for await (const batch of batches) {
    if (isInput) {
      read.recordsRead += batch.length;
      run.metrics.recordsRead += batch.length;
    }
    await run.checkCancelled();
    yield batch;
  }
}

function open(node: StageNode, { data, partition }: Recipe, run: TaskRun, read: SourceRead): Batches | Iterable<Batch> {
  // This is checked first, as a node may have been checkpointed after its stage's plan was sent.
  if (data?.kind === "part") return readCheckpointPart(data.copy, classesFor(node, run), run);
  const source = node.operation as Source;
  if (source.type === "range") return rangeSlice(source, partition, node.partitions);
  if (source.type === "items" && data?.kind === "items") return decodeEach(data.bytes, run.classes);
  if (source.type === "table" && data?.kind === "items") {
    const [scan] = decodeBlocks(data.bytes, run.classes) as TableScan[];
    const { store, signal } = run;
    return scanTable(scan, {
      store,
      signal,
      classes: classesFor(node, run),
      checkCancelled: () => run.checkCancelled(),
    });
  }
  if (source.type === "custom" && data?.kind === "items") {
    const [described] = decodeBlocks(data.bytes, run.classes);
    const shipped = run.stage.revive<UserFunction | { read: UserFunction }>(source.read, node);
    const reader = typeof shipped === "function" ? { read: shipped } : shipped;
    return batchesOf(() => reader.read(described, run.infoFor(partition)), node, run);
  }
  if (data?.kind !== "splits" || !("scan" in source)) throw new Error(`${node.operator} was given no input`);
  const log = new BadRecordLog(run.store, run.keys.shared(`bad-records-${randomUUID()}`));
  const context: ReadContext = {
    store: run.store,
    classes: classesFor(node, run),
    signal: run.signal,
    onFile: (path) => {
      run.currentFile = path;
    },
    onBadRecord: (record) => {
      if (record) log.add(record);
      read.badRecords++;
      run.metrics.badRecords++;
    },
    count: (metric, amount) => {
      run.metrics[metric] += amount;
    },
  };
  if (source.type === "files") {
    const records = readSplits(source.scan, data.splits, context);
    return typeof source.scan.options.onBadRecord === "object" ? withLog(records, log, node, read) : records;
  }
  return batchesOf(async () => [await formatOf(source.scan).probes?.run(source.scan, data.splits, context)], node, run);
}

/** A read that is left early, as by `take`, still reports the bad records that it met. */
async function* withLog(records: Batches, log: BadRecordLog, node: StageNode, read: SourceRead): AsyncGenerator<Batch> {
  try {
    yield* records;
  } finally {
    const url = await log.finish();
    if (url !== undefined) read.badRecordLog = { node: node.id, url };
  }
}

function* rangeSlice(range: Source & { type: "range" }, partition: number, partitions: number): Generator<Batch> {
  const end = sliceStart(partition + 1, range.count, partitions);
  for (let index = sliceStart(partition, range.count, partitions); index < end; ) {
    const batch: number[] = [];
    for (const last = Math.min(end, index + BATCH_RECORDS); index < last; index++) {
      batch.push(range.start + index * range.step);
    }
    yield batch;
  }
}

function* decodeEach(bytes: Uint8Array, classes: ClassRegistry): Generator<Batch> {
  for (const block of splitBlocks(bytes)) yield decodeBlock(block, classes);
}

async function* readShuffled(
  node: StageNode,
  partition: number,
  { blocks, ranges }: PartitionData & { kind: "shuffle" },
  run: TaskRun,
  inColumns: boolean,
): AsyncGenerator<Batch | PairColumns> {
  const context = { store: run.setting.shuffleStore, classes: run.classes, signal: run.signal };
  for (const { start, end } of blocks) run.metrics.shuffleBytesRead += end - start;
  try {
    yield* readShuffle(blocks, { partition: partition % ranges, numPartitions: ranges, inColumns }, context);
  } catch (error) {
    if (!(error instanceof ShuffleBlockLost)) throw error;
    throw new InputMissing(error.maps.map((map) => ({ kind: "mapOutput", node: node.id, map })));
  }
}

async function* readCheckpointPart(copy: StoredCopy, classes: ClassRegistry, run: TaskRun): AsyncGenerator<Batch> {
  try {
    yield* readCopy(copy, { store: run.store, classes, signal: run.signal });
  } catch (error) {
    if (!hasCode(error, "NOT_FOUND", "CORRUPT")) throw error;
    const remedy = "The lineage behind it is gone: delete the checkpoint's folder and run the program again.";
    throw new HibanaError(
      "CORRUPT",
      `The checkpoint part ${copy.url} is missing or corrupt. ${error.message} ${remedy}`,
    );
  }
}

/** Another program's classes have other ids, so those given as `{ classes }` are matched by name. */
function classesFor(node: StageNode, { stage, classes }: TaskRun): ClassRegistry {
  const given = "classes" in node.operation ? node.operation.classes : undefined;
  if (!given) return classes;
  const codecs = stage.revive<{ prototype: object }[]>(given, node).map(({ prototype }) => classes.codecOf(prototype));
  return {
    codecOf: (prototype) => classes.codecOf(prototype),
    resolve: (id, name) => classes.resolve(id, name) ?? codecs.find((codec) => codec?.name === name),
  };
}
