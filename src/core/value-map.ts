import { keysEqual } from "./key-equality.ts";
import { hashKey } from "./key-hash.ts";

/**
 * A `Map` that looks its keys up by value. Do not change a key while it is in the map.
 *
 * An instance has `Map.prototype` as its prototype, so it is strictly deep-equal to a plain `Map` with the same
 * entries. Tell the two apart with `instanceof ValueMap`.
 *
 * @example
 * const counts = new ValueMap([[["GET", 200], 3]]);
 * counts.get(["GET", 200]); // 3
 */
export class ValueMap<K, V> extends Map<K, V> {
  /** The stored keys that a plain Map would not find by value: objects and bigints. */
  readonly #keysByHash = new Map<number, K[]>();

  constructor(entries?: Iterable<readonly [K, V]> | null) {
    super();
    if (new.target === ValueMap) {
      Object.setPrototypeOf(this, Map.prototype);
      Object.defineProperties(this, BY_VALUE_METHODS);
    }
    for (const [key, value] of entries ?? []) this.set(key, value);
  }

  static override [Symbol.hasInstance](value: unknown): boolean {
    return typeof value === "object" && value !== null && #keysByHash in value;
  }

  override get(key: K): V | undefined {
    return super.get(this.#storedKey(key));
  }

  override has(key: K): boolean {
    return super.has(this.#storedKey(key));
  }

  override set(key: K, value: V): this {
    const stored = this.#storedKey(key);
    if (needsIndex(stored) && !super.has(stored)) {
      const hash = hashKey(stored);
      this.#keysByHash.set(hash, (this.#keysByHash.get(hash) ?? []).concat([stored]));
    }
    return super.set(stored, value);
  }

  override delete(key: K): boolean {
    const stored = this.#storedKey(key);
    if (needsIndex(stored)) {
      const hash = hashKey(stored);
      const others = this.#keysByHash.get(hash)?.filter((other) => other !== stored) ?? [];
      if (others.length > 0) this.#keysByHash.set(hash, others);
      else this.#keysByHash.delete(hash);
    }
    return super.delete(stored);
  }

  override clear(): void {
    this.#keysByHash.clear();
    super.clear();
  }

  /** The key in the map that equals this one, or this one if there is none. */
  #storedKey(key: K): K {
    if (typeof key === "string" || (typeof key === "number" && this.#keysByHash.size === 0)) return key;
    if (typeof key === "bigint") {
      const asNumber = Number(key) as K;
      if (super.has(asNumber) && keysEqual(asNumber, key)) return asNumber;
    }
    return this.#keysByHash.get(hashKey(key))?.find((stored) => keysEqual(stored, key)) ?? key;
  }
}

const { constructor: _, ...BY_VALUE_METHODS } = Object.getOwnPropertyDescriptors<object>(ValueMap.prototype);

function needsIndex(key: unknown): boolean {
  return typeof key === "bigint" || (typeof key === "object" && key !== null);
}
