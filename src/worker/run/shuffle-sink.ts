import { decodeValue } from "../../codec/value.ts";
import type { LazyBatches } from "../../core/batches.ts";
import { type Partitioner, RangePartitioner } from "../../core/partitioner.ts";
import { MB } from "../../core/units.ts";
import type { Routing } from "../../plan/operation.ts";
import type { ShuffleSink } from "../../plan/sink.ts";
import type { TaskOutput } from "../../plan/task-outcome.ts";
import { type Bucketing, layoutOf } from "../../shuffle/bucketing.ts";
import { writeMapOutput } from "../../shuffle/write-map-output.ts";
import { isS3Url } from "../../storage/urls.ts";
import type { TaskRun } from "./task-run.ts";

/** A small output rides in the reply, and saves a PUT and every reader's GET. */
const MAX_INLINE_BYTES = 8 * 1024;
/** The driver holds a shuffle's inlined outputs, and passes them on. */
const MAX_INLINE_BYTES_IN_SHUFFLE = 4 * MB;

export async function writeShuffle(sink: ShuffleSink, records: LazyBatches, run: TaskRun): Promise<TaskOutput> {
  const url = run.keys.mapOutput(sink.shuffleId, run.task.partition, run.task.id);
  const inlineBytes = Math.min(MAX_INLINE_BYTES, MAX_INLINE_BYTES_IN_SHUFFLE / sink.maps);
  const options = { bucketing: bucketingOf(sink, run), url, inlineBytes, compress: isS3Url(url) };
  const output = await writeMapOutput(records, options, run);
  run.metrics.shuffleBytesWritten = output.offsets[output.offsets.length - 1];
  return { kind: "map", ...output };
}

function bucketingOf({ routing, merge }: ShuffleSink, run: TaskRun): Bucketing {
  if (!merge || routing.by === "growingHash") return directBucketing(routing, run);
  const { level, ranges, width } = merge;
  if (routing.by === "turns") {
    const inThisRange = Math.min(width, routing.partitions - (run.task.partition % ranges) * width);
    return directBucketing({ by: "turns", partitions: level === "first" ? ranges : inThisRange }, run);
  }
  const { bucketOf } = layoutOf(directBucketing(routing, run));
  const partitioner: Partitioner =
    level === "first"
      ? { numPartitions: ranges, getPartition: (key) => Math.floor(bucketOf(key) / width) }
      : { numPartitions: width, getPartition: (key) => bucketOf(key) % width };
  return { kind: "partitioner", partitioner };
}

function directBucketing(routing: Routing, { stage, classes, task }: TaskRun): Bucketing {
  switch (routing.by) {
    case "hash":
      return { kind: "hash", buckets: routing.partitions };
    case "growingHash":
      return { kind: "growingHash", ...routing };
    case "turns":
      return { kind: "roundRobin", buckets: routing.partitions, seed: task.partition };
    case "custom":
      return { kind: "partitioner", partitioner: stage.revive<Partitioner>(routing.partitioner) };
    case "range": {
      const bounds = decodeValue(routing.bounds, classes) as unknown[];
      return { kind: "partitioner", partitioner: new RangePartitioner(bounds, routing.ascending) };
    }
  }
}
