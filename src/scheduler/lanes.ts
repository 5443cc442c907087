/** How many invocations each lane is running, and which lanes have room for more. */
export class Lanes {
  readonly count: number;
  readonly #slotsPerLane: number;
  readonly #loads: number[];
  /** The lane that has gone longest without a launch or an end comes first. */
  readonly #free: Set<number>;

  constructor(count: number, slotsPerLane: number) {
    this.count = count;
    this.#slotsPerLane = slotsPerLane;
    this.#loads = Array.from({ length: count }, () => 0);
    this.#free = new Set(this.#loads.keys());
  }

  get free(): ReadonlySet<number> {
    return this.#free;
  }

  loadOf(lane: number): number {
    return this.#loads[lane];
  }

  /** The lane bound to the home prefix of partitions with this index. */
  homeOf(partition: number): number {
    return partition % this.count;
  }

  anyFreeBut(avoided: number | undefined): number | undefined {
    for (const lane of this.#free) {
      if (lane !== avoided) return lane;
    }
    return undefined;
  }

  occupy(lane: number): void {
    this.#free.delete(lane);
    if (++this.#loads[lane] < this.#slotsPerLane) this.#free.add(lane);
  }

  release(lane: number): void {
    this.#loads[lane]--;
    this.#free.add(lane);
  }
}
