import { compiledFor } from "../codec/generated-code.ts";
import type { PairColumns } from "../core/pair-columns.ts";
import { ABSENT, type KeyTable } from "./key-table.ts";
import { unpinned } from "./pinned-strings.ts";
import type { Copy } from "./record-copy.ts";
import { BULKY_BYTES, bulkOf } from "./value-sizer.ts";

export type Merge = (combiner: unknown, value: unknown) => unknown;

export interface CombineFunctions {
  /** Without `create`, a key's first value is its combiner. */
  readonly create?: (value: unknown) => unknown;
  readonly merge: Merge;
  /** Given where something else may hold a value too. A combiner may be changed, so it must share nothing with one. */
  readonly copy?: Copy;
  /** Notes the pair at which a function threw, and gives the error back. */
  readonly blame?: (error: unknown, pair: unknown) => unknown;
}

/**
 * The inner loop of a combiner table, compiled for one merge function. V8 then inlines that function, and keeps sums
 * of numbers unboxed, whatever other tables in the process hold.
 */
export interface MergeLoop {
  newCombiners(): unknown[];
  /**
   * `isFullAfter` hears of each combiner that is new or may have grown, and of what was added: the combiner itself, or
   * a bulky value merged into it. Gives the index of the next pair. It keeps `place` at the current pair for a
   * caller that catches errors, because a `try` in the loop would slow the merge function.
   */
  run(
    pairs: PairColumns,
    start: number,
    table: KeyTable,
    combiners: unknown[],
    functions: Omit<CombineFunctions, "merge">,
    isFullAfter: (entry: number, isNumber: boolean, added: unknown) => boolean,
    place: { index: number },
  ): number;
}

const SOURCE = `return {
  newCombiners: () => [],
  run({ keys, values }, start, table, combiners, { create, copy }, isFullAfter, place) {
    for (let index = start; index < keys.length; index++) {
      place.index = index;
      const key = keys[index];
      let entry = typeof key === "number" ? table.entryOfNumber(key) : ${ABSENT};
      if (entry === ${ABSENT}) entry = table.entryAt(keys, index, true);
      const given = values[index];
      const bulk = typeof given === "number" ? 0 : bulkOf(given);
      // The functions may keep any part of a value.
      const value = bulk === 0 ? given : unpinned(given);
      const isShared = typeof value === "object" && copy !== undefined;
      if (entry < combiners.length) {
        let combiner = combiners[entry];
        if (!isShared) combiner = merge(combiner, value);
        else if (typeof combiner === "object") combiner = merge(combiner, copy(value));
        else combiner = copy(merge(combiner, value));
        combiners[entry] = combiner;
        if (typeof combiner === "number") continue;
        if (isFullAfter(entry, false, bulk < ${BULKY_BYTES} ? undefined : value)) return index + 1;
      } else {
        const own = isShared ? copy(value) : value;
        const combiner = create === undefined ? own : create(own);
        combiners.push(combiner);
        if (isFullAfter(entry, typeof combiner === "number", combiner)) return index + 1;
      }
    }
    return keys.length;
  },
};`;

export const mergeLoopFor: (merge: Merge) => MergeLoop = compiledFor({ bulkOf, unpinned }, SOURCE);
