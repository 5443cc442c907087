import type { Lanes } from "./lanes.ts";
import type { Work } from "./work.ts";

/** Where a work would like to run, and how long it will wait for that while other lanes are free. */
export interface Preference {
  readonly lane: number;
  readonly patienceMs: number;
}

export interface Placement {
  readonly work: Work;
  readonly lane: number;
}

interface LaneQueue {
  readonly works: Set<Work>;
  /** Waiting starts over whenever the lane takes one, so a queue that moves is never raided. */
  movedAtMs: number;
}

/** One stage's runnable work, placed by delay scheduling. */
export class ReadyQueue {
  readonly #preferences = new Map<Work, Preference>();
  readonly #byLane = new Map<number, LaneQueue>();
  /** Those that will run anywhere. */
  readonly #movable = new Set<Work>();

  get size(): number {
    return this.#preferences.size;
  }

  has(work: Work): boolean {
    return this.#preferences.has(work);
  }

  add(work: Work, preference: Preference, nowMs: number): void {
    this.delete(work);
    this.#preferences.set(work, preference);
    const queue = this.#byLane.get(preference.lane) ?? { works: new Set(), movedAtMs: nowMs };
    this.#byLane.set(preference.lane, queue);
    queue.works.add(work);
    if (preference.patienceMs === 0) this.#movable.add(work);
  }

  delete(work: Work): void {
    const preference = this.#preferences.get(work);
    if (!preference) return;
    this.#preferences.delete(work);
    this.#movable.delete(work);
    const queue = this.#byLane.get(preference.lane);
    queue?.works.delete(work);
    if (queue?.works.size === 0) this.#byLane.delete(preference.lane);
  }

  /** Removes and returns a work that can start now: on its own lane if any can. */
  take(lanes: Lanes, nowMs: number): Placement | undefined {
    if (this.size === 0 || lanes.free.size === 0) return undefined;
    const placement = this.#onOwnLane(lanes, nowMs) ?? this.#onAnotherLane(lanes, nowMs);
    if (placement) this.delete(placement.work);
    return placement;
  }

  #onOwnLane(lanes: Lanes, nowMs: number): Placement | undefined {
    let best: { lane: number; queue: LaneQueue } | undefined;
    for (const lane of lanes.free.size < this.#byLane.size ? lanes.free : this.#byLane.keys()) {
      const queue = this.#byLane.get(lane);
      if (!queue || !lanes.free.has(lane)) continue;
      if (!best || lanes.loadOf(lane) < lanes.loadOf(best.lane)) best = { lane, queue };
      if (lanes.loadOf(lane) === 0) break;
    }
    if (!best) return undefined;
    best.queue.movedAtMs = nowMs;
    const [work] = best.queue.works;
    return { work, lane: best.lane };
  }

  #onAnotherLane(lanes: Lanes, nowMs: number): Placement | undefined {
    const [movable] = this.#movable;
    const work = movable ?? this.#outOfPatience(nowMs);
    if (!work) return undefined;
    const [anyLane] = lanes.free;
    return { work, lane: lanes.anyFreeBut(work.failedOnLane) ?? anyLane };
  }

  #outOfPatience(nowMs: number): Work | undefined {
    for (const { works, movedAtMs } of this.#byLane.values()) {
      const [work] = works;
      if (nowMs - movedAtMs >= (this.#preferences.get(work)?.patienceMs ?? 0)) return work;
    }
    return undefined;
  }
}
