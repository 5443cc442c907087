import { typeRefusal } from "../../codec/refusal.ts";
import type { Batch } from "../../core/batches.ts";
import type { ClassRegistry } from "../../core/class-registry.ts";
import { remembered } from "../../core/remembered.ts";
import { isObject } from "../../core/value-kind.ts";
import { textOfValue } from "../../plan/library-state.ts";
import { partsOf } from "../revive/description.ts";

const FLOAT = new Float64Array(1);
const FLOAT_WORDS = new Int32Array(FLOAT.buffer);

/**
 * A checksum of records that cannot be stored. Unlike `RecordsChecksum`, it is quick enough for every record of a job, and
 * it counts a library's object only by the value that it shows, since its caches differ between workers.
 */
export class UnstorableChecksum {
  readonly #classes: ClassRegistry;
  readonly #isLibraryType = new Map<object, boolean>();
  readonly #state = Int32Array.of(1, 2);

  constructor(classes: ClassRegistry) {
    this.#classes = classes;
  }

  get value(): string {
    return this.#state.join();
  }

  add(records: Batch): void {
    for (const record of records) {
      const objects = new Set<object>();
      this.#addPart(record, objects);
      for (const object of objects) {
        const parts = this.#partsOf(object);
        this.#mix(parts.length);
        for (const part of parts) this.#addPart(part, objects);
      }
    }
  }

  #partsOf(object: object): unknown[] {
    const prototype = Object.getPrototypeOf(object) ?? Object.prototype;
    if (prototype === Object.prototype) return [...Object.keys(object), ...Object.values(object)];
    if (prototype === Array.prototype) return Object.values(object);
    const isLibrarys = remembered(this.#isLibraryType, prototype, () => !!typeRefusal(object, this.#classes));
    if (!isLibrarys) return partsOf(object, this.#classes);
    const shown = primitiveOf(object) ?? textOfValue(object);
    return shown === undefined ? Object.values(object).filter((part) => !isObject(part)) : [shown];
  }

  #addPart(part: unknown, objects: Set<object>): void {
    if (isObject(part)) {
      if (typeof part === "object") objects.add(part);
      this.#mix(-1);
    } else if (typeof part === "number" && !Number.isNaN(part)) {
      FLOAT[0] = part;
      this.#mix(FLOAT_WORDS[0]);
      this.#mix(FLOAT_WORDS[1]);
    } else {
      const text = String(part);
      this.#mix(typeof part === "string" ? text.length : -2);
      for (let index = 0; index < text.length; index++) this.#mix(text.charCodeAt(index));
    }
  }

  /** Two multiplicative hashes of 32 bits run side by side. */
  #mix(word: number): void {
    const state = this.#state;
    const first = Math.imul(state[0] ^ word, 0x85ebca6b);
    const second = Math.imul(state[1] + word, 0xc2b2ae35);
    state[0] = first ^ (first >>> 15);
    state[1] = second ^ (second >>> 13);
  }
}

/** A date's time is many times quicker to get than its text. Some classes throw, to keep `<` from being used on them. */
function primitiveOf(object: object): unknown {
  try {
    const value: unknown = object.valueOf();
    return isObject(value) ? undefined : value;
  } catch {
    return undefined;
  }
}
