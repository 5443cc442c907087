/** The epoch at which each input was read. */
export type Reading = Map<Versioned, number>;

export interface Versioned {
  /** Goes up when the records that it holds may differ from those that it held. */
  epoch: number;
}

/**
 * The committed outputs of one stage, or the blocks of one persisted node, by partition.
 * All of them come from the same epoch of each input. That is what keeps a function that is not deterministic
 * from losing or doubling rows when only part of its work is done again.
 */
export class OutputSet<T> implements Versioned {
  epoch = 0;
  readonly outputs = new Map<number, T>();
  #builtFrom: Reading = new Map();

  /** Drops every output that came from other epochs than these, and says whether there was any. */
  alignWith(reading: Reading): boolean {
    const conflict = [...reading].some(([input, epoch]) => (this.#builtFrom.get(input) ?? epoch) !== epoch);
    if (conflict) {
      this.outputs.clear();
      this.#builtFrom = new Map();
    }
    for (const [input, epoch] of reading) this.#builtFrom.set(input, epoch);
    return conflict;
  }
}

export function isCurrent(reading: Reading): boolean {
  return [...reading].every(([input, epoch]) => input.epoch === epoch);
}
