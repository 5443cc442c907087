import type { Lanes, LaneWatcher } from "./lanes.ts";
import { SetQueue } from "./set-queue.ts";

/** Where a work would like to run, and how long it will wait for that while other lanes are free. */
export interface Preference {
  readonly lane: number;
  readonly patienceMs: number;
}

export interface LaneAssignment<Work> {
  readonly work: Work;
  readonly lane: number;
  /** The lane that the work gave up waiting for. */
  readonly awaitedLane?: number;
}

interface LaneQueue<Work> {
  readonly works: SetQueue<Work>;
  /** The wait restarts whenever the lane takes a work, so other lanes never take from a queue that is moving. */
  movedAtMs: number;
}

/** One stage's runnable work, placed by delay scheduling. */
export class ReadyQueue<Work extends { readonly failedOnLane?: number }> implements LaneWatcher {
  readonly #preferences = new Map<Work, Preference>();
  readonly #byLane = new Map<number, LaneQueue<Work>>();
  /** The lanes with a queue that are not known to be full, in the order of their turns. */
  readonly #openLanes = new SetQueue<number>();
  /** The work that may run on any lane. */
  readonly #movable = new SetQueue<Work>();
  /** No work's locality wait ends before this time, which saves looking at every lane at every event. */
  #allPatientUntilMs = Number.POSITIVE_INFINITY;

  get size(): number {
    return this.#preferences.size;
  }

  has(work: Work): boolean {
    return this.#preferences.has(work);
  }

  add(work: Work, preference: Preference, nowMs: number): void {
    this.delete(work);
    this.#preferences.set(work, preference);
    const queue = this.#byLane.get(preference.lane) ?? { works: new SetQueue(), movedAtMs: nowMs };
    this.#byLane.set(preference.lane, queue);
    this.#openLanes.add(preference.lane);
    queue.works.add(work);
    if (preference.patienceMs === 0) this.#movable.add(work);
    this.#notePatience(queue);
  }

  delete(work: Work): void {
    const preference = this.#preferences.get(work);
    if (!preference) return;
    this.#preferences.delete(work);
    this.#movable.delete(work);
    const queue = this.#byLane.get(preference.lane) as LaneQueue<Work>;
    queue.works.delete(work);
    if (queue.works.size > 0) {
      this.#notePatience(queue);
    } else {
      this.#byLane.delete(preference.lane);
      this.#openLanes.delete(preference.lane);
    }
  }

  /** The next work that could run on this lane without waiting. */
  nextFor(lane: number): Work | undefined {
    return this.#byLane.get(lane)?.works.first ?? this.#movable.first;
  }

  laneFreed(lane: number): void {
    if (this.#byLane.has(lane)) this.#openLanes.add(lane);
  }

  /** Removes and returns a work that can start now: on its own lane if any can. Some lane must be free. */
  take(lanes: Lanes, nowMs: number): LaneAssignment<Work> | undefined {
    const assignment = this.#onOwnLane(lanes, nowMs) ?? this.#onAnotherLane(lanes, nowMs);
    if (assignment) this.delete(assignment.work);
    return assignment;
  }

  #onOwnLane(lanes: Lanes, nowMs: number): LaneAssignment<Work> | undefined {
    for (let lane = this.#openLanes.first; lane !== undefined; lane = this.#openLanes.first) {
      this.#openLanes.delete(lane);
      if (lanes.isFree(lane)) {
        const queue = this.#byLane.get(lane) as LaneQueue<Work>;
        queue.movedAtMs = nowMs;
        this.#openLanes.add(lane);
        return { work: queue.works.first as Work, lane };
      }
      lanes.watch(lane, this);
    }
    return undefined;
  }

  #onAnotherLane(lanes: Lanes, nowMs: number): LaneAssignment<Work> | undefined {
    const movable = this.#movable.first;
    const work = movable ?? this.#outOfPatience(nowMs);
    if (!work) return undefined;
    const lane = lanes.anyFreeBut(work.failedOnLane) ?? (lanes.anyFree as number);
    return { work, lane, awaitedLane: movable ? undefined : this.#preferences.get(work)?.lane };
  }

  #outOfPatience(nowMs: number): Work | undefined {
    if (nowMs < this.#allPatientUntilMs) return undefined;
    let soonestMs = Number.POSITIVE_INFINITY;
    for (const queue of this.#byLane.values()) {
      soonestMs = Math.min(soonestMs, this.#patienceEndsAtMs(queue));
      if (soonestMs <= nowMs) return queue.works.first;
    }
    this.#allPatientUntilMs = soonestMs;
    return undefined;
  }

  #notePatience(queue: LaneQueue<Work>): void {
    this.#allPatientUntilMs = Math.min(this.#allPatientUntilMs, this.#patienceEndsAtMs(queue));
  }

  #patienceEndsAtMs({ works, movedAtMs }: LaneQueue<Work>): number {
    return movedAtMs + (this.#preferences.get(works.first as Work) as Preference).patienceMs;
  }
}
