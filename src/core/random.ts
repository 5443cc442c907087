import { HibanaError } from "./errors.ts";
import { avalanche } from "./key-hash.ts";

const WARM_UP_ROUNDS = 12;
/** Past this, `exp(-mean)` would lose precision, so a larger mean is drawn as a sum. */
const POISSON_STEP = 256;

/**
 * A repeatable source of numbers uniform in [0, 1). Each `stream`, such as a partition's index, is independent of the
 * others. The generator is Chris Doty-Humphrey's SFC32.
 */
export function seededRandom(seed: number, ...stream: number[]): () => number {
  if (!Number.isFinite(seed)) {
    throw new HibanaError("BAD_ARGUMENT", `A seed must be a finite number, not ${String(seed)}.`);
  }
  const state = Int32Array.of(0x243f6a88, 0x13198a2e, 0x299f31d0, 1);
  const bits = new DataView(new ArrayBuffer(8));
  for (const part of [seed, ...stream]) {
    // Adding zero turns -0 into 0.
    bits.setFloat64(0, part + 0);
    state[0] ^= avalanche(bits.getInt32(0));
    state[1] ^= avalanche(bits.getInt32(4));
    for (let round = 0; round < WARM_UP_ROUNDS; round++) nextWord(state);
  }
  return () => ((nextWord(state) >>> 5) * 2 ** 26 + (nextWord(state) >>> 6)) / 2 ** 53;
}

function nextWord(state: Int32Array): number {
  const b = state[1];
  const c = state[2];
  const word = (state[0] + b + state[3]++) | 0;
  state[0] = b ^ (b >>> 9);
  state[1] = c + (c << 3);
  state[2] = ((c << 21) | (c >>> 11)) + word;
  return word;
}

/** A Poisson-distributed count. Takes time in proportion to `mean`, as emitting that many records does. */
export function poisson(random: () => number, mean: number): number {
  if (!Number.isFinite(mean) || mean < 0) {
    throw new HibanaError("BAD_ARGUMENT", `A Poisson mean must be a finite number of at least 0, not ${mean}.`);
  }
  let count = 0;
  for (let left = mean; left > 0; left -= POISSON_STEP) {
    const threshold = Math.exp(-Math.min(left, POISSON_STEP));
    for (let product = random(); product > threshold; product *= random()) count++;
  }
  return count;
}
