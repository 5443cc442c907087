import { seededRandom } from "../core/random.ts";
import { estimateBytes } from "../core/size-estimate.ts";
import { NO_INTS, withRoomFor } from "./growing-ints.ts";
import { BULKY_BYTES, bulkOf } from "./value-sizer.ts";

const SAMPLES = 16;
const USUAL_UPDATES_BETWEEN_COUNTS = 2048;
/** Measuring an object may visit all its fields, so large ones are measured less often. */
const MEASURED_BYTES_PER_UPDATE = 64;
const REMEASURE_GROWTH = 1.5;

/** A combiner that was given a large value. It is taken to keep such values until it is measured again. */
interface BulkyCombiner {
  readonly measuredBytes: number;
  readonly bytes: number;
}

/**
 * Estimates the bytes of a table's combiners, which the user's functions may grow in any way. Half of its samples are
 * drawn evenly from the entries, and half by how often each was updated, which finds one hot key among millions.
 * Weighing each by its chance of being drawn either way (the balance heuristic) gives a steady, unbiased sum.
 * Samples would miss a few large values among many small ones, so those are counted as they come.
 */
export class CombinerCensus {
  readonly #random = seededRandom(0);
  readonly #stepBytes: number;
  readonly #busyEntries = new Int32Array(SAMPLES);
  readonly #bulky = new Map<number, BulkyCombiner>();
  #bulkyBytes = 0;
  #sampledBytes = 0;
  #updatesByEntry = NO_INTS;
  #updates = 0;
  #updatesAtLastCount = 0;
  #nextCountAt = 1;
  #measuredBytes = 0;

  constructor(budgetBytes: number) {
    this.#stepBytes = budgetBytes / 32;
  }

  get bytes(): number {
    return this.#bulkyBytes + this.#sampledBytes;
  }

  /** Tells of a combiner that was made or merged into, unless it is a number: those never grow. */
  noteUpdate(entry: number, added: unknown, combiners: readonly unknown[]): void {
    if (bulkOf(added) >= BULKY_BYTES) this.#noteBulk(entry, estimateBytes(added), combiners[entry]);
    if (entry >= this.#updatesByEntry.length) this.#updatesByEntry = withRoomFor(this.#updatesByEntry, entry);
    this.#updatesByEntry[entry]++;
    if (++this.#updates === this.#nextCountAt) this.#count(entry, combiners);
  }

  #noteBulk(entry: number, addedBytes: number, combiner: unknown): void {
    const before = this.#bulky.get(entry) ?? { measuredBytes: 0, bytes: 0 };
    let { measuredBytes, bytes } = before;
    bytes += addedBytes;
    if (bytes > REMEASURE_GROWTH * measuredBytes) bytes = measuredBytes = estimateBytes(combiner);
    if (before.bytes === 0 && bytes < BULKY_BYTES) return;
    this.#bulky.set(entry, { measuredBytes, bytes });
    this.#bulkyBytes += bytes - before.bytes;
  }

  #count(latestEntry: number, combiners: readonly unknown[]): void {
    const shareOfLatest = 1 - this.#updatesAtLastCount / this.#updates;
    for (let sample = 0; sample < SAMPLES; sample++) {
      if (this.#random() < shareOfLatest) this.#busyEntries[sample] = latestEntry;
    }
    this.#measuredBytes = 0;
    const otherBytes = combiners.length <= 2 * SAMPLES ? this.#sumOfAll(combiners) : this.#sumOfSamples(combiners);
    this.#sampledBytes = otherBytes + this.#updatesByEntry.byteLength;

    const updatesPerStep = (this.#stepBytes * this.#updates) / (otherBytes + 1);
    const affordableGap = Math.max(USUAL_UPDATES_BETWEEN_COUNTS, this.#measuredBytes / MEASURED_BYTES_PER_UPDATE);
    const gap = Math.min(this.#updates / 4, updatesPerStep, affordableGap);
    this.#updatesAtLastCount = this.#updates;
    this.#nextCountAt = this.#updates + 1 + Math.floor(gap * (0.5 + this.#random() / 2));
  }

  #sumOfSamples(combiners: readonly unknown[]): number {
    const weighted = (entry: number): number => {
      const chance = 1 / combiners.length + ((this.#updatesByEntry[entry] ?? 0) >>> 0) / this.#updates;
      return this.#measure(combiners[entry], entry) / (SAMPLES * chance);
    };
    let bytes = 0;
    for (const busyEntry of this.#busyEntries) {
      bytes += weighted(busyEntry) + weighted(Math.floor(this.#random() * combiners.length));
    }
    return bytes;
  }

  #sumOfAll(combiners: readonly unknown[]): number {
    return combiners.reduce<number>((total, combiner, entry) => total + this.#measure(combiner, entry), 0);
  }

  /** What it holds that is not counted already. */
  #measure(combiner: unknown, entry: number): number {
    const bytes = typeof combiner === "number" ? 0 : estimateBytes(combiner);
    this.#measuredBytes += bytes;
    return Math.max(0, bytes - (this.#bulky.get(entry)?.bytes ?? 0));
  }
}
