import { encodeBlock } from "../../codec/block.ts";
import { decodeBlocks, encodeBlocks } from "../../codec/block-stream.ts";
import { decodeValue } from "../../codec/value.ts";
import { type Batch, type Batches, built, type LazyBatches } from "../../core/batches.ts";
import { keysEqual } from "../../core/key-equality.ts";
import { checkExpansion } from "../../core/shared-references.ts";
import { estimateBytes } from "../../core/size-estimate.ts";
import { CopyWriter } from "../../formats/stored-copy.ts";
import { writeGatheredFiles } from "../../formats/write/gathered-files.ts";
import { writeNamedFiles } from "../../formats/write/named-files.ts";
import { rewriteDrafts } from "../../formats/write/rewrite-drafts.ts";
import { writePart } from "../../formats/write/write-part.ts";
import { asPair } from "../../kernels/pair-check.ts";
import type { StoredCopy } from "../../plan/persistence.ts";
import { type CopySink, type ResultSink, resultTooLarge, type Sink } from "../../plan/sink.ts";
import type { TaskOutput } from "../../plan/task-outcome.ts";
import { Count, Fold } from "./combining.ts";
import { writeShuffle } from "./shuffle-sink.ts";
import {
  countInBuckets,
  countRecords,
  drawSample,
  momentsOf,
  sketchDistinct,
  sketchQuantiles,
  smallest,
  sumOf,
} from "./summaries.ts";
import type { TaskRun } from "./task-run.ts";

type SummarySink = Exclude<ResultSink, { type: "collect" | "lookup" }> | CopySink;

/** Takes the stage's records to where they go. */
export async function drainInto(sink: Sink, batches: LazyBatches, run: TaskRun): Promise<TaskOutput> {
  if (sink.type === "shuffle") return writeShuffle(sink, batches, run);
  const records = built(batches);
  switch (sink.type) {
    case "collect":
      return collect(records, sink, run);
    case "lookup":
      return collect(valuesOf(decodeValue(sink.key, run.classes), records), sink, run);
    default: {
      const summary = await summarize(sink, records, run);
      return { kind: "result", bytes: encodeBlocks(summary, run.classes), heapBytes: 0 };
    }
  }
}

async function summarize(sink: SummarySink, records: Batches, run: TaskRun): Promise<unknown[]> {
  const { task, stage } = run;
  switch (sink.type) {
    case "copy":
    case "count": {
      const count = new Count();
      run.total = count;
      return [(await countRecords(records)) + count.total];
    }
    case "spool":
      return spool(records, run);
    case "sum":
      return sumOf(records);
    case "stats":
      return [await momentsOf(records)];
    case "quantiles":
      return [await sketchQuantiles(records)];
    case "histogram":
      return [await countInBuckets(records, sink.edges)];
    case "countDistinct":
      return [await sketchDistinct(records, sink.precision)];
    case "smallest":
      return smallest(records, sink, sink.keyFn && stage.revive(sink.keyFn), run.blame);
    case "drawSample":
      return [await drawSample(records, sink, task)];
    case "fold": {
      const carried = task.continuation?.carried;
      const zero = sink.zero ? [stage.copier(sink.zero)()] : [];
      const fold = new Fold(stage.revive(sink.merge), carried ? decodeBlocks(carried, run.classes) : zero, run);
      run.total = fold;
      return fold.finish(records);
    }
    case "rewriteDrafts":
      return rewriteDrafts(sink.spec, `${run.setting.context.id}-${task.id}`, records, run);
    case "gatherParts":
      return writeGatheredFiles(sink.spec, `${run.setting.context.id}-${task.id}`, records, run);
    case "saveNamedFiles": {
      const files = await writeNamedFiles(sink.target, `${run.setting.context.id}-${task.id}`, records, run);
      run.metrics.recordsWritten = files.length;
      return files;
    }
    case "save": {
      const attemptId = `${run.setting.context.id}-${task.id}`;
      const part = { partition: task.partition, piece: task.continuation?.piece ?? 0, attemptId };
      const written = await writePart(sink.spec, part, records, run);
      run.metrics.recordsWritten = written.records;
      return [written];
    }
  }
}

async function collect(
  records: Batches,
  { maxBytes, limit = Number.POSITIVE_INFINITY }: { maxBytes: number; limit?: number },
  run: TaskRun,
): Promise<TaskOutput> {
  const blocks: Buffer[] = [];
  let [count, heapBytes] = [0, 0];
  for await (const batch of records) {
    const wanted = batch.length > limit - count ? batch.slice(0, limit - count) : batch;
    count += wanted.length;
    heapBytes += estimateBytes(wanted);
    if (heapBytes > maxBytes) {
      // A higher limit would be no remedy for a record that is large only through its shared references.
      for (const record of wanted) checkExpansion(record, "Cannot return a record");
      throw resultTooLarge(maxBytes);
    }
    if (wanted.length > 0) blocks.push(encodeBlock(wanted, run.classes));
    if (count === limit) break;
  }
  return { kind: "result", bytes: Buffer.concat(blocks), heapBytes };
}

async function spool(records: Batches, run: TaskRun): Promise<StoredCopy[]> {
  let writer: CopyWriter | undefined;
  try {
    for await (const batch of records) {
      if (batch.length === 0) continue;
      writer ??= new CopyWriter(run.store, run.keys.shared(`spool-${run.task.id}`));
      await writer.add(encodeBlock(batch, run.classes));
    }
    return writer ? [await writer.finish()] : [];
  } finally {
    await writer?.abandon();
  }
}

async function* valuesOf(key: unknown, pairs: Batches): AsyncGenerator<Batch> {
  for await (const batch of pairs) {
    yield batch.filter((record) => keysEqual(asPair(record)[0], key)).map((record) => asPair(record)[1]);
  }
}
