import type { MergeLayout, Routing } from "../plan/operation.ts";
import { type PlanNode, partitionCount, planNode, sizeOf } from "../plan/plan-node.ts";
import { PRICES } from "../plan/prices.ts";

/** What the planner knows of where the job runs. */
export interface ShuffleEconomy {
  readonly parallelism: number;
  /** Whether shuffle reads and writes are S3 requests. */
  readonly billsRequests: boolean;
  readonly usdPerInvocationSecond: number;
}

/** The raw bytes that the engine aims for in a partition, when the count is left to it. */
export const TARGET_PARTITION_BYTES = 64 * 1024 * 1024;
/** Under this, another partition costs more to start than it saves. */
const MIN_PARTITION_BYTES = 1024 * 1024;
/** The driver holds an offset for each map task and bucket: this many take 32 MB. */
const MAX_OFFSETS = 4 * 1024 * 1024;
const BUCKETS = { fewest: 8, mostAtFirst: 64, most: 16_384 };
/** A merging task's pace, from its link's 78 MB/s each way and the codec's speed, and its fixed cost. */
const MERGE = { bytesPerSecond: 30 * 1024 * 1024, startSeconds: 0.1 };
/** A merge level adds a stage, which is not worth a smaller saving. */
const MIN_SAVING_USD = 0.02;
/** Outputs this small mostly ride in replies, and cost no requests. */
const INLINED_BYTES = 4096;

const powerOfTwoAtLeast = (value: number): number => 2 ** Math.ceil(Math.log2(Math.max(1, value)));
const clamp = (value: number, least: number, most: number): number => Math.min(most, Math.max(least, value));

/** A count for this much data: enough to bound each partition, and to keep the workers as busy as they were. */
export function partitionsFor(bytes: number, maps: number, { parallelism }: ShuffleEconomy): number {
  const forBusyWorkers = Math.max(Math.min(maps, BUCKETS.mostAtFirst), Math.ceil(bytes / MIN_PARTITION_BYTES));
  return Math.max(1, Math.ceil(bytes / TARGET_PARTITION_BYTES), Math.min(parallelism, forBusyWorkers));
}

/**
 * Gives an exchange a shuffle that can be written before its partition count is known, and returns that shuffle.
 * Hash buckets nest, so any count can be read from them afterwards.
 */
export function writeBeforeSizing(exchange: PlanNode, { parallelism }: ShuffleEconomy): PlanNode {
  const [input] = exchange.inputs;
  if (input.operation.kind === "shuffle") return input;
  const maps = Math.max(1, partitionCount(input));
  const maxBuckets = clamp(powerOfTwoAtLeast(MAX_OFFSETS / maps) / 2, BUCKETS.mostAtFirst, BUCKETS.most);
  const minBuckets = powerOfTwoAtLeast(clamp(parallelism, BUCKETS.fewest, BUCKETS.mostAtFirst));
  const routing: Routing = { by: "growingHash", minBuckets, maxBuckets, bucketBytes: TARGET_PARTITION_BYTES / maps };
  const shuffle = shuffleOf(exchange, input, routing);
  exchange.inputs = [shuffle];
  return shuffle;
}

/** The count for exchanges that were written before sizing, whose finest map output has `buckets`. */
export function hashPartitionsFor(bytes: number, maps: number, buckets: number, economy: ShuffleEconomy): number {
  const forSize = powerOfTwoAtLeast(bytes / TARGET_PARTITION_BYTES);
  return Math.max(forSize, Math.min(buckets, powerOfTwoAtLeast(partitionsFor(bytes, maps, economy))));
}

/** Puts the shuffle behind an exchange: in one level, or in two where that is cheaper. */
export function lowerExchange(
  exchange: PlanNode,
  routing: Exclude<Routing, { by: "growingHash" }>,
  estimatedBytes: number,
  economy: ShuffleEconomy,
): void {
  const [input] = exchange.inputs;
  const written = input.operation.kind === "shuffle" ? input.operation : undefined;
  const maps = partitionCount(written ? input.inputs[0] : input);
  const { partitions } = routing;
  const layout = mergeLayout(maps, partitions);
  const tooCoarse = written?.routing.by === "growingHash" && partitions > written.routing.maxBuckets;
  // What is already written can be merged only along its own buckets.
  const canMerge = !written || partitions === powerOfTwoAtLeast(partitions);
  const merges = canMerge && (tooCoarse || isWorthMerging(maps, partitions, estimatedBytes, layout, economy));

  let last = written ? input : shuffleOf(exchange, input, routing);
  if (merges) {
    last.operation = { kind: "shuffle", routing: written?.routing ?? routing, merge: { ...layout, level: "first" } };
    last.size = { partitions: layout.groups * layout.ranges, estimatedBytes };
    last = shuffleOf(exchange, last, routing, { ...layout, level: "second" });
  }
  last.size = { partitions, estimatedBytes };
  exchange.inputs = [last];
  exchange.size = sizeOf(last);
}

function shuffleOf({ origin }: PlanNode, input: PlanNode, routing: Routing, merge?: MergeLayout): PlanNode {
  return planNode({ origin, internal: true, operation: { kind: "shuffle", routing, merge }, inputs: [input] });
}

/** About √R ranges, with as many merging tasks as map tasks: 2M√R reads in place of M × R. */
function mergeLayout(maps: number, partitions: number): Omit<MergeLayout, "level"> {
  const root = Math.ceil(Math.sqrt(partitions));
  const widths = Array.from({ length: root }, (_, index) => root + index);
  const unused = (width: number): number => Math.ceil(partitions / width) * width - partitions;
  const width = widths.reduce((best, each) => (unused(each) < unused(best) ? each : best));
  const ranges = Math.ceil(partitions / width);
  return { ranges, width, groups: Math.ceil(maps / ranges) };
}

function isWorthMerging(
  maps: number,
  partitions: number,
  bytes: number,
  { ranges, groups }: Omit<MergeLayout, "level">,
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
