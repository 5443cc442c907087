/** A set that is also a queue. A plain `Set` finds its first item by stepping over every deleted one before it. */
export class SetQueue<T> extends Set<T> {
  #cursor?: Iterator<T, undefined>;
  #first?: T;

  get first(): T | undefined {
    if (this.#first !== undefined || this.size === 0) return this.#first;
    // A set's iterator goes on through later additions and deletions, as long as it has not reached the end.
    this.#cursor ??= this.values();
    this.#first = this.#cursor.next().value;
    return this.#first;
  }

  override delete(item: T): boolean {
    if (item === this.#first) this.#first = undefined;
    return super.delete(item);
  }
}
