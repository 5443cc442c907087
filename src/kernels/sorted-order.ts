import { compareKeys } from "../core/key-order.ts";
import { RadixSorter } from "./radix-sort.ts";

const MOST_FOR_INSERTION_SORT = 24;

/** The indexes of the keys in sorted order. Equal keys keep their order, in either direction. */
export function sortedOrder(keys: readonly unknown[], ascending: boolean): Uint32Array {
  const order = new Uint32Array(keys.length);
  for (let index = 0; index < order.length; index++) order[index] = index;
  if (keys.length <= MOST_FOR_INSERTION_SORT) sortByComparing(order, keys, ascending);
  else if (keys.every((key) => typeof key === "string")) sortStrings(order, keys, ascending);
  else if (keys.every((key) => typeof key === "number")) sortNumbers(order, keys, ascending);
  else sortByComparing(order, keys, ascending);
  return order;
}

function sortByComparing(order: Uint32Array, keys: readonly unknown[], ascending: boolean): void {
  const direction = ascending ? 1 : -1;
  order.sort((a, b) => direction * compareKeys(keys[a], keys[b]));
}

/** By the bits of each double, low word first, changed so that they order as unsigned integers. */
function sortNumbers(order: Uint32Array, keys: readonly number[], ascending: boolean): void {
  const sorter = new RadixSorter(order);
  const bits = new DataView(new ArrayBuffer(8));
  const inversion = ascending ? 0 : -1;
  for (const isHighWord of [false, true]) {
    for (let index = 0; index < order.length; index++) {
      const key = keys[order[index]];
      // Adding zero turns -0 into 0.
      bits.setFloat64(0, key + 0);
      const negation = bits.getInt32(0) >> 31;
      const digit = isHighWord ? bits.getInt32(0) ^ (negation | (1 << 31)) : bits.getInt32(4) ^ negation;
      sorter.digits[index] = (Number.isNaN(key) ? -1 : digit) ^ inversion;
    }
    sorter.sort(0, order.length);
  }
}

/** By the few code units that follow the prefix that all share; then the same again within each stretch of ties. */
function sortStrings(order: Uint32Array, keys: readonly string[], ascending: boolean): void {
  const sorter = new RadixSorter(order);
  const { digits } = sorter;
  const unsorted = [{ start: 0, end: order.length, sharedChars: 0 }];
  for (let stretch = unsorted.pop(); stretch !== undefined; stretch = unsorted.pop()) {
    const { start, end } = stretch;
    const indexes = order.subarray(start, end);
    const sharedChars = sharedPrefixChars(indexes, keys, stretch.sharedChars);
    const fill = (unitBits: number): boolean =>
      fillDigits(digits.subarray(start, end), indexes, keys, sharedChars, unitBits, ascending);
    if (!fill(8)) fill(16);
    sorter.sort(start, end);
    if (digits[start] === digits[end - 1]) {
      // The keys are equal, or differ after NUL characters, which digits cannot tell from a key's end.
      if (indexes.some((index) => keys[index].length > sharedChars)) sortByComparing(indexes, keys, ascending);
      continue;
    }
    for (let first = start, last = start; first < end; first = last) {
      while (last < end && digits[last] === digits[first]) last++;
      if (last - first > MOST_FOR_INSERTION_SORT) unsorted.push({ start: first, end: last, sharedChars });
      else if (last - first > 1) insertionSort(order, first, last, keys, ascending);
    }
  }
}

function sharedPrefixChars(indexes: Uint32Array, keys: readonly string[], knownChars: number): number {
  const model = keys[indexes[0]];
  let shared = model.length;
  for (let index = 1; index < indexes.length && shared > knownChars; index++) {
    const key = keys[indexes[index]];
    const most = Math.min(shared, key.length);
    shared = knownChars;
    while (shared < most && key.charCodeAt(shared) === model.charCodeAt(shared)) shared++;
  }
  return shared;
}

/** False, and the digits useless, if a code unit needs more than `unitBits`. */
function fillDigits(
  digits: Uint32Array,
  indexes: Uint32Array,
  keys: readonly string[],
  firstChar: number,
  unitBits: number,
  ascending: boolean,
): boolean {
  const endChar = firstChar + 32 / unitBits;
  for (let index = 0; index < indexes.length; index++) {
    const key = keys[indexes[index]];
    let digit = 0;
    for (let char = firstChar; char < endChar; char++) {
      const unit = char < key.length ? key.charCodeAt(char) : 0;
      if (unit >>> unitBits !== 0) return false;
      digit = (digit << unitBits) | unit;
    }
    digits[index] = ascending ? digit : ~digit;
  }
  return true;
}

function insertionSort(order: Uint32Array, start: number, end: number, keys: readonly string[], up: boolean): void {
  for (let next = start + 1; next < end; next++) {
    const index = order[next];
    const key = keys[index];
    let place = next;
    for (; place > start && (up ? key < keys[order[place - 1]] : key > keys[order[place - 1]]); place--) {
      order[place] = order[place - 1];
    }
    order[place] = index;
  }
}
