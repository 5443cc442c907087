import { compareKeys } from "./key-order.ts";

export type Ranked = readonly [rank: unknown, record: unknown];

/** The `count` records of lowest rank, or of highest if reversed. Among equals, the earlier comes first. */
export class Ranking {
  readonly #count: number;
  readonly #sign: number;
  #best: Ranked[] = [];
  /** Once `count` records are held, a new record must rank before this one. */
  #worst?: Ranked;

  constructor(count: number, reversed: boolean) {
    this.#count = count;
    this.#sign = reversed ? -1 : 1;
  }

  add(rank: unknown, record: unknown): void {
    if (this.#worst && this.#sign * compareKeys(rank, this.#worst[0]) >= 0) return;
    // Sorting at twice the size costs O(log count) for each record kept, like a heap, and is stable.
    if (this.#best.push([rank, record]) >= 2 * this.#count) this.#trim();
  }

  best(): Ranked[] {
    this.#trim();
    return this.#best;
  }

  #trim(): void {
    this.#best = this.#best.sort((a, b) => this.#sign * compareKeys(a[0], b[0])).slice(0, this.#count);
    this.#worst = this.#best[this.#count - 1];
  }
}
