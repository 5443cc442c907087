import { sequence } from "../core/sequence.ts";
import { MB } from "../core/units.ts";
import type { ShuffleLevel } from "../plan/decisions.ts";
import { newDataset } from "../plan/logical-node.ts";
import type { MergeLayout, Routing } from "../plan/operation.ts";
import { PRICES } from "../plan/prices.ts";

/** What the planner knows of where the job runs. */
export interface ShuffleEconomy {
  readonly parallelism: number;
  /** Whether shuffle reads and writes are S3 requests. */
  readonly billsRequests: boolean;
  readonly usdPerInvocationSecond: number;
}

/** The raw bytes that the engine aims for in a partition, when the count is left to it. */
const TARGET_PARTITION_BYTES = 64 * MB;
/** On S3, reads grow with the count, so data that keeps every worker busy anyway gets partitions of up to this. */
const LARGEST_PARTITION_BYTES = 2 * TARGET_PARTITION_BYTES;
/** Under this, another partition costs more to start than it saves. */
const MIN_PARTITION_BYTES = MB;
/** The driver holds an offset for each map task and bucket: this many take 32 MB. */
const MAX_OFFSETS = 4 * 1024 * 1024;
const BUCKETS = { fewest: 8, mostAtFirst: 64, most: 16_384 };
/** A merging task's pace, from its link's 78 MB/s each way and the codec's speed, its fixed cost, and its input. */
const MERGE = { bytesPerSecond: 30 * MB, startSeconds: 0.1, taskBytes: 256 * MB };
/** The size may be a guess, so a merging task takes on no more than this many map tasks' worth of records. */
const MOST_MAPS_PER_MERGE = 4;
/** A merge level adds a stage, which is not worth a smaller saving. */
const MIN_SAVING_USD = 0.02;
/** Outputs this small mostly ride in replies, and cost no requests. */
const INLINED_BYTES = 4096;

export type FixedRouting = Exclude<Routing, { by: "growingHash" }>;
export type MergeShape = Omit<MergeLayout, "level">;

const powerOfTwoAtLeast = (value: number): number => 2 ** Math.ceil(Math.log2(Math.max(1, value)));
const clamp = (value: number, least: number, most: number): number => Math.min(most, Math.max(least, value));

/** A count for this much data: enough to bound each partition, and to keep the workers as busy as they were. */
export function partitionsFor(bytes: number, maps: number, economy: ShuffleEconomy): number {
  const forBusyWorkers = Math.max(Math.min(maps, BUCKETS.mostAtFirst), Math.ceil(bytes / MIN_PARTITION_BYTES));
  const forSize = Math.ceil(bytes / partitionBytesFor(bytes, economy));
  return Math.max(1, forSize, Math.min(economy.parallelism, forBusyWorkers));
}

function partitionBytesFor(bytes: number, { billsRequests, parallelism }: ShuffleEconomy): number {
  if (!billsRequests) return TARGET_PARTITION_BYTES;
  return clamp(bytes / parallelism, TARGET_PARTITION_BYTES, LARGEST_PARTITION_BYTES);
}

/** A shuffle that can be written before its partition count is known. Hash buckets nest, so any count can read them. */
export function earlyShuffle(mapTasks: number, { parallelism }: ShuffleEconomy, leastBuckets = 1): ShuffleLevel {
  const maps = Math.max(1, mapTasks);
  const maxBuckets = clamp(powerOfTwoAtLeast(MAX_OFFSETS / maps) / 2, BUCKETS.mostAtFirst, BUCKETS.most);
  const forWorkers = powerOfTwoAtLeast(clamp(parallelism, BUCKETS.fewest, BUCKETS.mostAtFirst));
  const minBuckets = clamp(leastBuckets, forWorkers, maxBuckets);
  return shuffleLevel({ by: "growingHash", minBuckets, maxBuckets, bucketBytes: TARGET_PARTITION_BYTES / maps }, 1);
}

/** The count for early shuffles, whose finest map output has `buckets`. */
export function hashPartitionsFor(bytes: number, maps: number, buckets: number, economy: ShuffleEconomy): number {
  const forSize = powerOfTwoAtLeast(bytes / partitionBytesFor(bytes, economy));
  return Math.max(forSize, Math.min(buckets, powerOfTwoAtLeast(partitionsFor(bytes, maps, economy))));
}

/** Moves the output of `maps` tasks in one level, or in two where that is cheaper. An early shuffle is the first. */
export function chooseLevels(
  maps: number,
  routing: FixedRouting,
  estimatedBytes: number,
  economy: ShuffleEconomy,
  early?: ShuffleLevel,
): ShuffleLevel[] {
  return levelsOf(routing, chooseMerge(maps, routing.partitions, estimatedBytes, economy, early), early);
}

/** Gives a shuffle's one level, or two levels if there is a merge `shape`. */
export function levelsOf(routing: FixedRouting, shape?: MergeShape, early?: ShuffleLevel): ShuffleLevel[] {
  const { partitions } = routing;
  const first = early ?? shuffleLevel(routing, partitions);
  if (!shape) return [{ ...first, partitions }];
  const operation = { ...first.operation, merge: { ...shape, level: "first" } } as const;
  return [
    { ...first, operation, partitions: shape.groups * shape.ranges },
    shuffleLevel(routing, partitions, { ...shape, level: "second" }),
  ];
}

/**
 * The shape that makes the fewest reads with about this many merging tasks: 2√(M × R × tasks), in place of M × R.
 * Its ranges cover the partitions exactly where they can, and always for a power of two.
 */
export function mergeShape(maps: number, partitions: number, tasks: number, mostRanges = partitions): MergeShape {
  const idealRanges = clamp(Math.sqrt((partitions * tasks) / maps), 1, Math.min(tasks, partitions));
  const narrowest = Math.ceil(Math.max(partitions / idealRanges / Math.SQRT2, partitions / mostRanges));
  const widths = sequence(narrowest, narrowest);
  const unused = (width: number): number => Math.ceil(partitions / width) * width - partitions;
  const width = widths.reduce((best, each) => (unused(each) < unused(best) ? each : best));
  const ranges = Math.ceil(partitions / width);
  return { ranges, width, groups: clamp(Math.round(tasks / ranges), 1, maps) };
}

function shuffleLevel(routing: Routing, partitions: number, merge?: MergeLayout): ShuffleLevel {
  return { dataset: newDataset(), operation: { kind: "shuffle", routing, merge }, partitions };
}

function chooseMerge(
  maps: number,
  partitions: number,
  bytes: number,
  economy: ShuffleEconomy,
  early?: ShuffleLevel,
): MergeShape | undefined {
  const written = early?.operation.routing;
  // What is already written can be merged only along its own buckets.
  if (maps === 0 || (written && partitions !== powerOfTwoAtLeast(partitions))) return undefined;
  const buckets = written?.by === "growingHash" ? written.maxBuckets : partitions;
  const tasks = Math.max(Math.min(maps, economy.parallelism), maps / MOST_MAPS_PER_MERGE, bytes / MERGE.taskBytes);
  const shape = mergeShape(maps, partitions, tasks, buckets);
  return partitions > buckets || isWorthMerging(maps, partitions, bytes, shape, economy) ? shape : undefined;
}

function isWorthMerging(
  maps: number,
  partitions: number,
  bytes: number,
  { ranges, groups }: MergeShape,
  economy: ShuffleEconomy,
): boolean {
  const [directReads, mergedReads] = [maps * partitions, maps * ranges + partitions * groups];
  if (directReads > MAX_OFFSETS && mergedReads < directReads) return true;
  if (!economy.billsRequests || bytes / maps < INLINED_BYTES) return false;
  const tasks = groups * ranges;
  const seconds = tasks * MERGE.startSeconds + bytes / MERGE.bytesPerSecond;
  const mergeUsd = tasks * (PRICES.s3Put + PRICES.invocation) + seconds * economy.usdPerInvocationSecond;
  return (directReads - mergedReads) * PRICES.s3Get - mergeUsd > MIN_SAVING_USD;
}
