/** The epoch at which each input was read. */
export type Reading = Map<OutputSet<unknown>, number>;

const FEWEST_READERS_TO_PRUNE = 64;

/**
 * The committed outputs of one stage, or the blocks of one persisted node, by partition.
 * When its records change, all that was made from the old ones is dropped, however far downstream. That is what keeps
 * a function that is not deterministic from losing or doubling rows when only part of its work is done again.
 */
export class OutputSet<T> {
  /** The epoch goes up whenever the set's records may differ from those that it held before. */
  epoch = 0;
  readonly outputs = new Map<number, T>();
  /** Readers are held weakly, so that a long-lived input does not keep alive every RDD that ever read it. */
  readonly #readers = new Set<WeakRef<OutputSet<unknown>>>();
  #asReader?: WeakRef<OutputSet<unknown>>;
  #pruneAtSize = FEWEST_READERS_TO_PRUNE;

  /** Notes that an output came from these inputs, as they are now. */
  madeFrom(reading: Reading): void {
    for (const input of reading.keys()) {
      this.#asReader ??= new WeakRef(this);
      input.#addReader(this.#asReader);
    }
  }

  /** Starts a new epoch, here and downstream. Says whether anything had been made from the old one. */
  protected recordsChanged(): boolean {
    const changed = new Set<OutputSet<unknown>>([this]);
    for (const set of changed) {
      set.epoch++;
      if (set !== this) set.rollBack();
      for (const reference of set.#readers) {
        const reader = reference.deref();
        if (reader) changed.add(reader);
      }
      set.#readers.clear();
    }
    return changed.size > 1;
  }

  protected rollBack(): void {
    this.outputs.clear();
  }

  #addReader(reader: WeakRef<OutputSet<unknown>>): void {
    if (this.#readers.add(reader).size < this.#pruneAtSize) return;
    for (const reference of this.#readers) {
      if (!reference.deref()) this.#readers.delete(reference);
    }
    this.#pruneAtSize = Math.max(FEWEST_READERS_TO_PRUNE, 2 * this.#readers.size);
  }
}

export function isCurrent(reading: Reading): boolean {
  return [...reading].every(([input, epoch]) => input.epoch === epoch);
}
