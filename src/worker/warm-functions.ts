import { LRUCache } from "lru-cache";
import type { ShippedValue } from "../plan/shipped-value.ts";

const MAX_FUNCTIONS = 256;
/** A larger capture would outlast its stage in memory. */
const MAX_SHARED_PAYLOAD_BYTES = 16 * 1024;

export interface Revived {
  readonly shipped: ShippedValue;
  readonly value: unknown;
}

/**
 * Revived functions, for later stages that ship the very same. Each iteration of a program's loop is a new stage,
 * and would otherwise lose the code that was compiled around them.
 */
export class WarmFunctions {
  readonly #functions = new LRUCache<string, Revived>({ max: MAX_FUNCTIONS });

  get(shipped: ShippedValue, revive: () => unknown): Revived {
    const { payload, handles, hash } = shipped;
    // Shared variables are bound to one stage.
    if (handles.length > 0 || payload.length > MAX_SHARED_PAYLOAD_BYTES) return { shipped, value: revive() };
    // Unlike the hash, the payload holds the function's place in the source.
    const key = hash + Buffer.from(payload).toString("latin1");
    const revived = this.#functions.get(key) ?? { shipped, value: revive() };
    this.#functions.set(key, revived);
    return revived;
  }
}
