// The mergeable sketch of Manku, Rajagopalan and Lindsay. A value at level h stands for 2^h values. A full level is
// sorted, and every other value moves up. That shifts any rank by 2^h at most, and happens once for each
// 2^h * LEVEL_VALUES values at most. So each level adds an error of 1 / LEVEL_VALUES of the count, and no more.

/** Up to this many values, all are kept. */
const EXACT_VALUES = 10_000;
const LEVEL_VALUES = 4096;

/** A summary of some numbers, as plain data. */
export interface QuantileSketch {
  readonly levels: number[][];
  /** Bit h says whether level h next keeps its odd values. Taking turns lets the errors cancel. */
  turns: number;
  min: number;
  max: number;
}

export function noQuantiles(): QuantileSketch {
  return { levels: [[]], turns: 0, min: Number.POSITIVE_INFINITY, max: Number.NEGATIVE_INFINITY };
}

export function addToQuantiles(sketch: QuantileSketch, value: number): QuantileSketch {
  if (value < sketch.min) sketch.min = value;
  if (value > sketch.max) sketch.max = value;
  if (sketch.levels[0].push(value) >= LEVEL_VALUES) compact(sketch);
  return sketch;
}

/** Changes and returns `sketch`. */
export function mergeQuantiles(sketch: QuantileSketch, other: QuantileSketch): QuantileSketch {
  sketch.min = Math.min(sketch.min, other.min);
  sketch.max = Math.max(sketch.max, other.max);
  for (const [height, values] of other.levels.entries()) {
    sketch.levels[height] ??= [];
    for (const value of values) sketch.levels[height].push(value);
  }
  compact(sketch);
  return sketch;
}

/** The values at these fractions of the sorted order, interpolated as NumPy does. The sketch must not be empty. */
export function quantilesOf({ levels, min, max }: QuantileSketch, fractions: readonly number[]): number[] {
  const weighted = levels.flatMap((values, height) => values.map((value) => ({ value, weight: 2 ** height })));
  weighted.sort((a, b) => a.value - b.value);
  let count = 0;
  const ends = weighted.map(({ weight }) => {
    count += weight;
    return count;
  });

  function valueAt(rank: number): number {
    if (rank === 0) return min;
    if (rank === count - 1) return max;
    let [low, high] = [0, ends.length - 1];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (ends[middle] > rank) high = middle;
      else low = middle + 1;
    }
    return weighted[low].value;
  }

  return fractions.map((fraction) => {
    const rank = fraction * (count - 1);
    return interpolate(valueAt(Math.floor(rank)), valueAt(Math.ceil(rank)), rank % 1);
  });
}

function interpolate(low: number, high: number, share: number): number {
  if (low === high) return low;
  const gap = high - low;
  if (!Number.isFinite(gap)) return low * (1 - share) + high * share;
  return share < 0.5 ? low + gap * share : high - gap * (1 - share);
}

function compact(sketch: QuantileSketch): void {
  const { levels } = sketch;
  if (levels.length === 1 && levels[0].length <= EXACT_VALUES) return;
  for (let height = 0; height < levels.length; height++) {
    if (levels[height].length < LEVEL_VALUES) continue;
    const sorted = new Float64Array(levels[height]).sort();
    const paired = sorted.length - (sorted.length % 2);
    levels[height] = Array.from(sorted.subarray(paired));
    levels[height + 1] ??= [];
    for (let index = (sketch.turns >>> height) & 1; index < paired; index += 2) levels[height + 1].push(sorted[index]);
    sketch.turns ^= 1 << height;
  }
}
