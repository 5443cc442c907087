import { compareKeys } from "../core/key-order.ts";
import type { DrawnSample } from "../plan/sink.ts";

const SAMPLES_PER_PARTITION = 60;
const SAMPLES_IN_ALL = 20_000;
const MOST_SAMPLES_PER_MAP = 1000;

/** How many keys each map partition should give. The count of partitions is not always known yet. */
export function samplesPerMap(maps: number, partitions = maps): number {
  const forEvenCuts = Math.ceil((SAMPLES_PER_PARTITION * partitions) / Math.max(1, maps));
  return Math.max(forEvenCuts, Math.min(MOST_SAMPLES_PER_MAP, Math.ceil(SAMPLES_IN_ALL / Math.max(1, maps))));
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
