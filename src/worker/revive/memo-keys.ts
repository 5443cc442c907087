// Keeps apart the keys of a memo that differ, but turn into the same text. One would get the other's value.
import type { ClassRegistry } from "../../core/class-registry.ts";
import { HibanaError } from "../../core/errors.ts";
import { avalanche, hashKey } from "../../core/key-hash.ts";
import { typeOfObject } from "../../core/value-kind.ts";
import { chainOf } from "../../plan/shipped-names.ts";
import { describeValue } from "./description.ts";

/** What is known of an object or array that holds a memo's entries as properties. */
interface PropertyTable {
  /** Keys of this primitive type, the first that was used, keep their own names. */
  plainType?: string;
  /** So do the entries that the table began with, such as the base cases of a recursion. */
  readonly initial: object;
}

const propertyTables = new WeakMap<object, PropertyTable>();
/** An instance may fill its own fields lazily, and must keep its key between a store and the read that follows. */
const instanceTexts = new WeakMap<object, string>();

export class MemoKeys {
  /** The first fault that was found. It is not thrown, since the function could catch it. */
  clash: HibanaError | undefined;
  readonly #classes: ClassRegistry;
  /** For each memo and joined key, this has the hash of the parts that first gave the key. */
  readonly #hashes = new Map<string, Map<unknown, number>>();
  #lastTable: unknown;
  #lastPlainType: string | undefined;

  constructor(classes: ClassRegistry) {
    this.#classes = classes;
  }

  /** The name under which `table[key]` is kept. */
  property(key: unknown, table: unknown): unknown {
    return table === this.#lastTable && typeof key === this.#lastPlainType ? key : this.#nameIn(table, key);
  }

  /** The key to use for `key`, which was joined from `parts`. Without `mayRename` it must stay, so a clash is a fault. */
  joined(key: unknown, parts: unknown, memo: string, mayRename: boolean): unknown {
    if (!Array.isArray(parts)) return key;
    let hash = 0;
    for (const part of parts) hash = (avalanche(hash + 1) + this.#hashOf(part)) | 0;
    let known = this.#hashes.get(memo);
    if (!known) {
      known = new Map();
      this.#hashes.set(memo, known);
    }
    const first = known.get(key);
    if (first === undefined) known.set(key, hash);
    if (first === undefined || first === hash) return key;
    if (mayRename) return `${key}\0${parts.map((part) => this.#describe(part))}`;
    this.clash ??= new HibanaError(
      "CANNOT_SHIP",
      `A function uses \`${chainOf([memo])}\`, which is a memo whose key is the same text for different parts. ` +
        "Use that key only to look up and store the entry, or compute the value from the key alone.",
    );
    return key;
  }

  #nameIn(table: unknown, key: unknown): unknown {
    if (typeof table !== "object" || table === null || ArrayBuffer.isView(table)) return key;
    let known = propertyTables.get(table);
    if (!known) {
      known = { initial: Array.isArray(table) ? table.slice() : { ...table } };
      propertyTables.set(table, known);
    }
    if (typeof key === "symbol" || typeof key === "function") return key;
    if (typeof key !== "object" && key !== undefined) known.plainType ??= typeof key;
    this.#lastTable = table;
    this.#lastPlainType = known.plainType;
    if (typeof key === known.plainType || Object.hasOwn(known.initial, key as PropertyKey)) return key;
    return `${key}\0${this.#describe(key)}`;
  }

  #hashOf(part: unknown): number {
    if (typeof part === "bigint") return ~hashKey(part);
    if (typeof part === "object" && part !== null && typeOfObject(part).isInstance)
      return hashKey(this.#describe(part));
    try {
      return hashKey(part);
    } catch {
      // It is, or holds, a function or another value that is no key.
      return hashKey(this.#describe(part));
    }
  }

  #describe(value: unknown): string {
    const isInstance = typeof value === "object" && value !== null && typeOfObject(value).isInstance;
    const text = instanceTexts.get(value as object) ?? [...describeValue(value, this.#classes)].join("");
    if (isInstance) instanceTexts.set(value, text);
    return text;
  }
}
