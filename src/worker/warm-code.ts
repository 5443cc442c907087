import { LRUCache } from "lru-cache";
import type { ShippedValue } from "../plan/shipped-value.ts";

const MAX_FUNCTIONS = 256;
const MAX_LOOPS = 256;
/** A larger capture would outlast its stage in memory. */
const MAX_SHARED_PAYLOAD_BYTES = 16 * 1024;

export interface Revived {
  /** Equal only for the very same revived value. */
  readonly serial: number;
  readonly shipped: ShippedValue;
  readonly value: unknown;
}

/**
 * Functions and loops that V8 has already optimized. Each iteration of a program's loop is a new stage with the same
 * functions, and would otherwise begin in the interpreter again.
 */
export class WarmCode {
  readonly #functions = new LRUCache<string, Revived>({ max: MAX_FUNCTIONS });
  readonly #loops = new LRUCache<string, object>({ max: MAX_LOOPS });
  #serial = 0;

  revived(shipped: ShippedValue, revive: () => unknown): Revived {
    const { payload, handles, hash } = shipped;
    // Shared variables are bound to one stage. The payload is in the key since it holds the place in the source.
    const isShareable = handles.length === 0 && payload.length <= MAX_SHARED_PAYLOAD_BYTES;
    const key = isShareable ? hash + Buffer.from(payload).toString("latin1") : undefined;
    const revived = (key && this.#functions.get(key)) || { serial: this.#serial++, shipped, value: revive() };
    if (key) this.#functions.set(key, revived);
    return revived;
  }

  loop<T extends object>(key: string, compile: () => T): T {
    const loop = (this.#loops.get(key) as T | undefined) ?? compile();
    this.#loops.set(key, loop);
    return loop;
  }
}
