import { SetQueue } from "./set-queue.ts";

export interface LaneWatcher {
  laneFreed(lane: number): void;
}

/** How many invocations each lane is running, and which lanes have room for more. */
export class Lanes {
  readonly count: number;
  readonly #slotsPerLane: number;
  readonly #loads: number[];
  /** The lane that has gone longest without a launch or an end comes first. */
  readonly #free = new SetQueue<number>();
  readonly #watchers = new Map<number, Set<LaneWatcher>>();

  constructor(count: number, slotsPerLane: number) {
    this.count = count;
    this.#slotsPerLane = slotsPerLane;
    this.#loads = Array.from({ length: count }, () => 0);
    for (const lane of this.#loads.keys()) this.#free.add(lane);
  }

  get anyFree(): number | undefined {
    return this.#free.first;
  }

  isFree(lane: number): boolean {
    return this.#free.has(lane);
  }

  /** The lane bound to the home prefix of partitions with this index. */
  homeOf(partition: number): number {
    return partition % this.count;
  }

  anyFreeBut(avoided: number | undefined): number | undefined {
    if (this.anyFree !== avoided) return this.anyFree;
    const [, second] = this.#free;
    return second;
  }

  /** Tells the watcher, once, when this full lane has room again. */
  watch(lane: number, watcher: LaneWatcher): void {
    this.#watchers.set(lane, (this.#watchers.get(lane) ?? new Set<LaneWatcher>()).add(watcher));
  }

  occupy(lane: number): void {
    this.#free.delete(lane);
    if (++this.#loads[lane] < this.#slotsPerLane) this.#free.add(lane);
  }

  release(lane: number): void {
    this.#loads[lane]--;
    this.#free.add(lane);
    for (const watcher of this.#watchers.get(lane) ?? []) watcher.laneFreed(lane);
    this.#watchers.delete(lane);
  }
}
