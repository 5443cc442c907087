import { sequence } from "../core/sequence.ts";
import { sliceStart } from "../plan/lineage.ts";
import type { Shuffle } from "../plan/operation.ts";
import { type PhysicalNode, partitionCount } from "../plan/physical-node.ts";
import type { MapOutput, ShuffleBlock } from "../plan/shuffle-output.ts";
import type { PartitionData } from "../plan/task.ts";
import type { StageOutputs } from "./output-table.ts";

type ShuffleData = Extract<PartitionData, { kind: "shuffle" }>;

/** Which map outputs a partition reads, and which of `ranges` equal runs of each one's buckets. */
interface Share {
  readonly maps: readonly number[];
  readonly range: number;
  readonly ranges: number;
}

/** The non-empty blocks that one partition of a filled shuffle must read, in map order. */
export function shuffleData(shuffle: PhysicalNode, partition: number, { outputs }: StageOutputs): ShuffleData {
  const operation = shuffle.operation as Shuffle;
  const { maps, range, ranges } = shareOf(shuffle, operation, partition);
  const blocks: ShuffleBlock[] = [];
  for (const map of maps) {
    for (const { data, offsets } of outputs.get(map) as readonly MapOutput[]) {
      // Only a growing hash leaves a map task with more or fewer buckets than its readers have ranges.
      const buckets = operation.routing.by === "growingHash" ? offsets.length - 1 : ranges;
      const start = offsets[Math.floor((range * buckets) / ranges)];
      const end = offsets[Math.ceil(((range + 1) * buckets) / ranges)];
      if (end === start) continue;
      const needsFilter = buckets % ranges !== 0;
      if (typeof data === "string") blocks.push({ map, data, start, end, needsFilter });
      else blocks.push({ map, data: data.subarray(start, end), start: 0, end: end - start, needsFilter });
    }
  }
  return { kind: "shuffle", blocks, ranges };
}

function shareOf(shuffle: PhysicalNode, { merge }: Shuffle, partition: number): Share {
  const mapCount = partitionCount(shuffle.inputs[0]);
  if (!merge) return { maps: sequence(mapCount), range: partition, ranges: partitionCount(shuffle) };
  const { ranges, width, groups } = merge;
  if (merge.level === "second") {
    return { maps: sequence(groups, Math.floor(partition / width), ranges), range: partition % width, ranges: width };
  }
  const group = Math.floor(partition / ranges);
  const firstMap = sliceStart(group, mapCount, groups);
  const maps = sequence(sliceStart(group + 1, mapCount, groups) - firstMap, firstMap);
  return { maps, range: partition % ranges, ranges };
}
