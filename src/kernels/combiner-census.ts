import { seededRandom } from "../core/random.ts";
import { estimateBytes } from "../core/size-estimate.ts";
import { NO_INTS, withRoomFor } from "./growing-ints.ts";

const SAMPLES = 16;
const USUAL_UPDATES_BETWEEN_COUNTS = 2048;
/** Measuring an object may visit all its fields, so large ones are measured less often. */
const MEASURED_BYTES_PER_UPDATE = 64;

/**
 * Estimates the bytes of a table's combiners, which the user's functions may grow in any way. Half of its samples are
 * drawn evenly from the entries, and half by how often each was updated, which finds one hot key among millions.
 * Weighing each by its chance of being drawn either way (the balance heuristic) gives a steady, unbiased sum.
 */
export class CombinerCensus {
  bytes = 0;
  readonly #random = seededRandom(0);
  readonly #stepBytes: number;
  readonly #busyEntries = new Int32Array(SAMPLES);
  #updatesByEntry = NO_INTS;
  #updates = 0;
  #updatesAtLastCount = 0;
  #nextCountAt = 1;
  #measuredBytes = 0;

  constructor(budgetBytes: number) {
    this.#stepBytes = budgetBytes / 32;
  }

  /** Tells of a combiner that was made or merged into, unless it is a number: those never grow. */
  noteUpdate(entry: number, combiners: readonly unknown[]): void {
    if (entry >= this.#updatesByEntry.length) this.#updatesByEntry = withRoomFor(this.#updatesByEntry, entry);
    this.#updatesByEntry[entry]++;
    if (++this.#updates === this.#nextCountAt) this.#count(entry, combiners);
  }

  #count(latestEntry: number, combiners: readonly unknown[]): void {
    const shareOfLatest = 1 - this.#updatesAtLastCount / this.#updates;
    for (let sample = 0; sample < SAMPLES; sample++) {
      if (this.#random() < shareOfLatest) this.#busyEntries[sample] = latestEntry;
    }
    this.#measuredBytes = 0;
    const combinerBytes = combiners.length <= 2 * SAMPLES ? this.#sumOfAll(combiners) : this.#sumOfSamples(combiners);
    this.bytes = combinerBytes + this.#updatesByEntry.byteLength;

    const updatesPerStep = (this.#stepBytes * this.#updates) / (combinerBytes + 1);
    const affordableGap = Math.max(USUAL_UPDATES_BETWEEN_COUNTS, this.#measuredBytes / MEASURED_BYTES_PER_UPDATE);
    const gap = Math.min(this.#updates / 4, updatesPerStep, affordableGap);
    this.#updatesAtLastCount = this.#updates;
    this.#nextCountAt = this.#updates + 1 + Math.floor(gap * (0.5 + this.#random() / 2));
  }

  #sumOfSamples(combiners: readonly unknown[]): number {
    const weighted = (entry: number): number => {
      const chance = 1 / combiners.length + ((this.#updatesByEntry[entry] ?? 0) >>> 0) / this.#updates;
      return this.#measure(combiners[entry]) / (SAMPLES * chance);
    };
    let bytes = 0;
    for (const busyEntry of this.#busyEntries) {
      bytes += weighted(busyEntry) + weighted(Math.floor(this.#random() * combiners.length));
    }
    return bytes;
  }

  #sumOfAll(combiners: readonly unknown[]): number {
    return combiners.reduce<number>((total, combiner) => total + this.#measure(combiner), 0);
  }

  #measure(combiner: unknown): number {
    const bytes = typeof combiner === "number" ? 0 : estimateBytes(combiner);
    this.#measuredBytes += bytes;
    return bytes;
  }
}
