import { types } from "node:util";
import { builtInName } from "../runtime/built-ins.ts";

/** Deeper data goes through the graph, which needs no stack. */
const DEPTH_LIMIT = 100;
const TYPED_ARRAY = Object.getPrototypeOf(Uint8Array);

/** Finds the objects that V8's serializer copies exactly, with all that is inside them. It is far faster than the graph. */
export class PlainData {
  readonly objects: Set<object> = new Set();
  readonly #others = new Set<object>();
  readonly #isExcluded: (object: object) => boolean;
  #assumed: object[] = [];

  constructor(isExcluded: (object: object) => boolean) {
    this.#isExcluded = isExcluded;
  }

  includes(object: object): boolean {
    this.#assumed = [];
    if (this.#check(object, 0)) return true;
    // Any of them may lead back to what failed.
    for (const assumed of this.#assumed) this.objects.delete(assumed);
    return false;
  }

  #check(value: unknown, depth: number): boolean {
    if (typeof value !== "object" || value === null) return typeof value !== "function" && typeof value !== "symbol";
    if (this.objects.has(value)) return true;
    if (depth > DEPTH_LIMIT || this.#others.has(value)) return false;
    this.objects.add(value);
    this.#assumed.push(value);
    if (this.#checkInside(value, depth + 1)) return true;
    this.#others.add(value);
    return false;
  }

  #checkInside(object: object, depth: number): boolean {
    if (types.isProxy(object) || !Object.isExtensible(object) || this.#isExcluded(object)) return false;
    const prototype = Object.getPrototypeOf(object);
    if (prototype === Object.prototype) return !builtInName(object) && this.#checkProperties(object, depth);
    if (prototype === Array.prototype) return Array.isArray(object) && this.#checkArray(object, depth);
    if (ArrayBuffer.isView(object)) {
      const isBuiltIn =
        prototype === DataView.prototype || Object.getPrototypeOf(prototype.constructor) === TYPED_ARRAY;
      return isBuiltIn && !types.isSharedArrayBuffer(object.buffer);
    }
    if (prototype === RegExp.prototype)
      return (object as RegExp).lastIndex === 0 && Reflect.ownKeys(object).length === 1;
    if (Reflect.ownKeys(object).length > 0) return false;
    if (prototype === Map.prototype)
      return (
        this.#checkAll((object as Map<unknown, unknown>).keys(), depth) &&
        this.#checkAll((object as Map<unknown, unknown>).values(), depth)
      );
    if (prototype === Set.prototype) return this.#checkAll(object as Set<unknown>, depth);
    return prototype === Date.prototype || prototype === ArrayBuffer.prototype;
  }

  #checkAll(items: Iterable<unknown>, depth: number): boolean {
    for (const item of items) if (!this.#check(item, depth)) return false;
    return true;
  }

  #checkArray(array: unknown[], depth: number): boolean {
    // `Object.values` takes in any extra properties, and passes over holes without naming each index.
    return Object.getOwnPropertySymbols(array).length === 0 && this.#checkAll(Object.values(array), depth);
  }

  #checkProperties(object: object, depth: number): boolean {
    for (const key of Reflect.ownKeys(object)) {
      const { value, writable, enumerable, configurable } = Object.getOwnPropertyDescriptor(object, key) ?? {};
      if (typeof key === "symbol" || !writable || !enumerable || !configurable || !this.#check(value, depth))
        return false;
    }
    return true;
  }
}
