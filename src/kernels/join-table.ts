import { BATCH_BYTES, BATCH_RECORDS, type Batch, type Pair } from "../core/batches.ts";
import type { PairColumns } from "../core/pair-columns.ts";
import { ABSENT, KeyTable } from "./key-table.ts";
import { outputBatches } from "./output-batches.ts";
import { type GroupedValues, ValueLists } from "./value-lists.ts";
import { pairSizer, ValueSizer } from "./value-sizer.ts";

/** What a join gives, in terms of the side that is held in a table and the side that streams past it. */
export interface JoinRoles {
  readonly heldIsLeft: boolean;
  /** This is false for an anti join, whose output is the unmatched pairs as they are. */
  readonly givesMatches: boolean;
  readonly givesUnmatchedHeld: boolean;
  readonly givesUnmatchedStreamed: boolean;
}

/** The held side of a hash join, or as much of it as fits. Add to it, then probe it. */
export class JoinTable {
  readonly #roles: JoinRoles;
  readonly #budgetBytes: number;
  #keys: KeyTable;
  #lists: ValueLists;
  readonly #keySizer = new ValueSizer();
  readonly #streamedSizer = new ValueSizer();
  readonly #heldSizer = new ValueSizer();
  #sealed: (GroupedValues & { readonly matched: Uint8Array }) | undefined;
  /** Where the probing of a batch has got to: the pair, its key's entry, and how many of its matches have been given. */
  #nextPair = 0;
  #entry = ABSENT;
  #matchesGiven = 0;

  constructor(roles: JoinRoles, budgetBytes: number) {
    this.#roles = roles;
    this.#budgetBytes = budgetBytes;
    this.#keys = new KeyTable(budgetBytes);
    this.#lists = new ValueLists(this.#keys);
  }

  get bytes(): number {
    return this.#keys.bytes + this.#lists.bytes;
  }

  /** Takes pairs from `start` on, at least one, until `bytes` passes the limit. Gives the index of the next. */
  add(pairs: PairColumns, start: number, limitBytes: number): number {
    if (this.#needsValues) return this.#lists.add(pairs, start, limitBytes);
    for (let index = start; index < pairs.length; index++) {
      this.#keys.entryAt(pairs.keys, index, true);
      if (this.bytes > limitBytes) return index + 1;
    }
    return pairs.length;
  }

  contents(): Iterable<Batch<Pair>> {
    if (this.#needsValues) return this.#lists.pairs();
    const { keys } = this.#keys;
    return outputBatches(keys.length, (entry): Pair => [keys[entry], null], pairSizer());
  }

  /** Frees the memory, which dropping the table would not: a paused generator may still refer to it. */
  clear(): void {
    this.#keys = new KeyTable(this.#budgetBytes);
    this.#lists = new ValueLists(this.#keys);
    this.#sealed = undefined;
  }

  /** Says for each pair whether its key is held. */
  matchesOf(pairs: PairColumns): boolean[] {
    return pairs.keys.map((_, index) => this.#keys.entryAt(pairs.keys, index, false) !== ABSENT);
  }

  *probe(pairs: PairColumns): Generator<Batch<Pair>> {
    this.#nextPair = 0;
    while (this.#nextPair < pairs.length) {
      const output = this.#probeUntilFull(pairs);
      if (output.length > 0) yield output;
    }
  }

  /** The output for the held pairs that no probe has matched. */
  *unmatched(): Generator<Batch<Pair>> {
    if (!this.#roles.givesUnmatchedHeld) return;
    const { starts, values, matched } = this.#seal();
    const count = matched.reduce((total, flag, entry) => total + (flag ? 0 : starts[entry + 1] - starts[entry]), 0);
    let entry = 0;
    let position = 0;
    const nextOutput = (): Pair => {
      while (matched[entry] || position === starts[entry + 1]) position = starts[++entry];
      return this.#alone(this.#keys.keys[entry], values[position++], this.#roles.heldIsLeft);
    };
    yield* outputBatches(count, nextOutput, pairSizer());
  }

  /** An anti join needs only the keys of its right side. */
  get #needsValues(): boolean {
    return this.#roles.givesMatches || this.#roles.givesUnmatchedHeld;
  }

  #probeUntilFull(pairs: PairColumns): Batch<Pair> {
    const { starts, values, matched } = this.#seal();
    const { heldIsLeft, givesMatches, givesUnmatchedHeld, givesUnmatchedStreamed } = this.#roles;
    // Each of these saves a cache miss for every match.
    const hasUniqueKeys = values.length === matched.length;
    const hasLargeValues = this.#lists.largestValueBytes > BATCH_BYTES / BATCH_RECORDS;
    const output: Pair[] = [];
    let bytes = 0;
    let index = this.#nextPair;
    let entry = this.#entry;
    let matchesGiven = this.#matchesGiven;
    while (index < pairs.length && output.length < BATCH_RECORDS && bytes < BATCH_BYTES) {
      // The rest of a pair's matches need no second search.
      if (matchesGiven === 0) entry = this.#keys.entryAt(pairs.keys, index, false);
      const key = pairs.keys[index];
      const streamed = pairs.values[index];
      bytes += this.#keySizer.bytesOf(key) + this.#streamedSizer.bytesOf(streamed);
      if (entry === ABSENT) {
        if (givesUnmatchedStreamed) output.push(this.#alone(key, streamed, !heldIsLeft));
      } else {
        if (givesUnmatchedHeld) matched[entry] = 1;
        if (givesMatches) {
          const position = hasUniqueKeys ? entry : starts[entry] + matchesGiven++;
          const held = values[position];
          if (hasLargeValues) bytes += this.#heldSizer.bytesOf(held);
          output.push(heldIsLeft ? [this.#leftKey(key, entry), [held, streamed]] : [key, [streamed, held]]);
          if (!hasUniqueKeys && position + 1 < starts[entry + 1]) continue;
        }
      }
      index++;
      matchesGiven = 0;
    }
    this.#nextPair = index;
    this.#entry = entry;
    this.#matchesGiven = matchesGiven;
    return output;
  }

  /** 5 meets 5n, and the left one is given. An object never leaves the table, where a change would hide it. */
  #leftKey(streamedKey: unknown, entry: number): unknown {
    return typeof streamedKey === "number" || typeof streamedKey === "bigint" ? this.#keys.keys[entry] : streamedKey;
  }

  #alone(key: unknown, value: unknown, isLeft: boolean): Pair {
    if (!this.#roles.givesMatches) return [key, value];
    return [key, isLeft ? [value, undefined] : [undefined, value]];
  }

  #seal(): GroupedValues & { readonly matched: Uint8Array } {
    this.#sealed ??= { ...this.#lists.group(), matched: new Uint8Array(this.#keys.keys.length) };
    return this.#sealed;
  }
}
