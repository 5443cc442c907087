import { LRUCache } from "lru-cache";
import { HibanaError } from "../../core/errors.ts";
import { digestOfState, readState, type StateCheck } from "../../plan/library-state.ts";

const PLACES_REMEMBERED = 4096;

/** Compares a realm's packages and rebuilt objects with the driver's. */
export class StateChecks {
  /** What each place has held. Its first reading is from before any task could have used it as scratch space. */
  readonly #readings = new LRUCache<string, Set<string>>({ max: PLACES_REMEMBERED });

  /** `rootId` names `root` for the life of the realm. */
  perform({ place, expected, refusal }: StateCheck, rootId: string, root: unknown): void {
    const id = JSON.stringify([rootId, place]);
    const earlier = this.#readings.get(id);
    if (earlier && (expected === undefined || earlier.has(expected))) return;
    const digests = readState(root, place).map((value) => digestOfState(value, "settings"));
    this.#readings.set(id, new Set([...(earlier ?? []), ...digests]));
    // With no digest, the bundler has left no variable that can be told to be the driver's.
    if (expected === undefined || digests.length === 0 || digests.includes(expected)) return;
    throw new HibanaError("CANNOT_SHIP", refusal as string);
  }
}
