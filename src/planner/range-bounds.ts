import { compareKeys } from "../core/key-order.ts";
import { RangePartitioner } from "../core/partitioner.ts";
import type { DrawnSample } from "../plan/sink.ts";

const SAMPLES_PER_PARTITION = 60;
const SAMPLES_IN_ALL = 20_000;
const MOST_SAMPLES_PER_MAP = 1000;
const FEWEST_MAPS_TO_SKIP_ANY = 128;
const FEWEST_MAPS_SAMPLED = 32;
/** The stride is a prime, so that it does not fall in step with files that each have the same number of splits. */
const LONGEST_STRIDE = 19;
const MOST_SIZE_RATIO = 4;
const MOST_MEDIAN_DRIFT = 0.25;
/** A range may hold this many times an even share. */
const MOST_CROWDING = 1.5;

/** How many keys each map partition should give. The count of partitions is not always known yet. */
export function samplesPerMap(maps: number, partitions = maps): number {
  const forEvenCuts = Math.ceil((SAMPLES_PER_PARTITION * partitions) / Math.max(1, maps));
  return Math.max(forEvenCuts, Math.min(MOST_SAMPLES_PER_MAP, Math.ceil(SAMPLES_IN_ALL / Math.max(1, maps))));
}

/** The first round of sampling reads one partition in this many. A stride of 1 reads them all. */
export function samplingStride(maps: number): number {
  return maps < FEWEST_MAPS_TO_SKIP_ANY ? 1 : Math.min(LONGEST_STRIDE, Math.floor(maps / FEWEST_MAPS_SAMPLED));
}

/**
 * Whether these partitions can speak for those between them: they are alike in size, and each holds keys from all
 * over the range. Input that is sorted or clustered by its key fails this, and is then sampled in full.
 */
export function areRepresentative(samples: readonly DrawnSample[]): boolean {
  const counts = samples.map(({ records }) => records);
  if (Math.min(...counts) === 0 || Math.max(...counts) > MOST_SIZE_RATIO * Math.min(...counts)) return false;
  const [median] = rangeBounds(samples, 2);
  return samples.every(({ drawn }) => {
    const shareBelow = drawn.filter(([, key]) => compareKeys(key, median) <= 0).length / drawn.length;
    return Math.abs(shareBelow - 0.5) <= MOST_MEDIAN_DRIFT;
  });
}

/** Ascending keys that cut the sampled records into even parts. There are fewer where few keys are distinct. */
export function rangeBounds(samples: readonly DrawnSample[], partitions: number): unknown[] {
  const weighted = samples.flatMap(({ drawn, records }) =>
    drawn.map(([, key]) => ({ key, weight: records / drawn.length })),
  );
  weighted.sort((a, b) => compareKeys(a.key, b.key));
  const share = samples.reduce((sum, { records }) => sum + records, 0) / partitions;
  const bounds: unknown[] = [];
  let passed = 0;
  for (const { key, weight } of weighted) {
    if (bounds.length === partitions - 1) break;
    passed += weight;
    const isNew = bounds.length === 0 || compareKeys(key, bounds[bounds.length - 1]) > 0;
    if (isNew && passed >= share * (bounds.length + 1)) bounds.push(key);
  }
  return bounds;
}

/** The same bounds if they spread the sampled records about as well as `partitions` even parts; else more of them. */
export function boundsWithRoomFor(
  samples: readonly DrawnSample[],
  partitions: number,
  bounds: readonly unknown[],
): readonly unknown[] {
  const partitioner = new RangePartitioner(bounds);
  const counts = new Float64Array(partitioner.numPartitions);
  for (const { drawn, records } of samples) {
    for (const [, key] of drawn) counts[partitioner.getPartition(key)] += records / drawn.length;
  }
  const share = samples.reduce((sum, { records }) => sum + records, 0) / partitions;
  if (counts.every((count) => count <= MOST_CROWDING * share)) return bounds;
  const all = [...bounds, ...rangeBounds(samples, partitions)].sort(compareKeys);
  return all.filter((key, index) => index === 0 || compareKeys(key, all[index - 1]) > 0);
}
