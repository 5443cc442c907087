import type { Batch, Batches, LazyBatches, Pair } from "../core/batches.ts";
import { HibanaError } from "../core/errors.ts";
import type { PairColumns } from "../core/pair-columns.ts";
import { type Aggregation, aggregate } from "./hash-aggregate.ts";
import type { KernelContext } from "./kernel-context.ts";
import { KeyTable } from "./key-table.ts";
import type { MemoryBudget } from "./memory-budget.ts";
import { outputBatches } from "./output-batches.ts";
import { preview } from "./pair-check.ts";
import { type GroupedValues, ValueLists } from "./value-lists.ts";
import { ValueSizer } from "./value-sizer.ts";

type GroupMaker = (sides: readonly GroupedValues[], entry: number) => unknown;

/** `[key, values]` for each key, with the values in input order. */
export function groupByKey(input: LazyBatches, context: KernelContext): Batches<Pair> {
  const groupOf: GroupMaker = (sides, entry) => valuesOf(sides[0], entry);
  return aggregate([input], new Grouping(1, groupOf, context.memory), context);
}

/** `[key, [values0, values1, ...]]` for each key of any input. */
export function cogroup(inputs: readonly LazyBatches[], context: KernelContext): Batches<Pair> {
  const groupOf: GroupMaker = (sides, entry) => sides.map((side) => valuesOf(side, entry));
  return aggregate(inputs, new Grouping(inputs.length, groupOf, context.memory), context);
}

function valuesOf({ starts, values }: GroupedValues, entry: number): unknown[] {
  return values.slice(starts[entry], starts[entry + 1]);
}

class Grouping implements Aggregation<Batch<Pair>> {
  readonly #groupOf: GroupMaker;
  readonly #memory: MemoryBudget;
  #keys: KeyTable;
  #sides: ValueLists[];

  constructor(sides: number, groupOf: GroupMaker, memory: MemoryBudget) {
    this.#groupOf = groupOf;
    this.#memory = memory;
    this.#keys = new KeyTable(memory.limitBytes);
    this.#sides = Array.from({ length: sides }, () => new ValueLists(this.#keys));
  }

  get bytes(): number {
    return this.#sides.reduce((total, side) => total + side.bytes, this.#keys.bytes);
  }

  add(side: number, pairs: PairColumns, start: number, limitBytes: number): number {
    const lists = this.#sides[side];
    const otherSidesBytes = this.bytes - this.#keys.bytes - lists.bytes;
    return lists.add(pairs, start, limitBytes - otherSidesBytes);
  }

  canSplit(): boolean {
    if (this.#keys.hasSeveralHashes()) return true;
    if (this.bytes > this.#memory.largestGroupBytes) throw this.#tooLarge();
    return false;
  }

  contents(side: number): Iterable<Batch<Pair>> {
    return this.#sides[side].pairs();
  }

  results(): Iterable<Batch<Pair>> {
    const { keys } = this.#keys;
    const sides = this.#sides.map((side) => side.group());
    const bytesPerValue = sides.map(({ values }, side) => this.#sides[side].bytes / Math.max(1, values.length));
    const keySizer = new ValueSizer();
    const bytesOf = (pair: Pair, entry: number): number => {
      let bytes = keySizer.bytesOf(pair[0]);
      for (let side = 0; side < sides.length; side++) {
        bytes += (sides[side].starts[entry + 1] - sides[side].starts[entry]) * bytesPerValue[side];
      }
      return bytes;
    };
    return outputBatches(keys.length, (entry): Pair => [keys[entry], this.#groupOf(sides, entry)], bytesOf);
  }

  clear(): void {
    this.#keys = new KeyTable(this.#memory.limitBytes);
    this.#sides = this.#sides.map(() => new ValueLists(this.#keys));
  }

  #tooLarge(): HibanaError {
    const { keys } = this.#keys;
    const counts = new Int32Array(keys.length);
    for (const side of this.#sides) side.countInto(counts);
    const largest = counts.reduce((best, count, entry) => (count > counts[best] ? entry : best), 0);
    return new HibanaError(
      "TOO_LARGE",
      `The group of key ${preview(keys[largest])} has at least ${counts[largest]} values and takes at least ` +
        `${(this.bytes / 1024 ** 2).toFixed(1)} MB, more than a worker can hold. Use reduceByKey, aggregateByKey or ` +
        "join, which never hold a whole group, or give the workers more memory.",
    );
  }
}
