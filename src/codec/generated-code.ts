import { LRUCache } from "lru-cache";

/** With fewer rows than this, compiling costs more than it saves. */
export const MIN_ROWS_TO_COMPILE = 8;

const MAX_CACHED_SHAPES = 512;
const MAX_KEY_LENGTH = 16_384;

let compiledCount = 0;

/** Compiles a function that shares no type feedback with any other, even one with the same text. */
export function compile<F>(parameters: string, body: string): F {
  return new Function(parameters, `"use strict"; // ${compiledCount++}\n${body}`) as F;
}

/** Gives what `body` returns. It knows each of `helpers` by its name. */
export function runCompiled<T>(helpers: Record<string, unknown>, body: string): T {
  return compile<(...parts: unknown[]) => T>(Object.keys(helpers).join(), body)(...Object.values(helpers));
}

/**
 * Gives, for each function, what `body` returns when it is compiled around that function alone, so that V8 inlines
 * it. The body knows the function as `merge`, and each of `helpers` by its name.
 */
export function compiledFor<T>(helpers: Record<string, unknown>, body: string): (merge: object) => T {
  const made = new WeakMap<object, T>();
  return (merge) => {
    const code = made.get(merge) ?? runCompiled<T>({ merge, ...helpers }, body);
    made.set(merge, code);
    return code;
  };
}

/**
 * Gives the source of a function that tells whether an object's enumerable fields are its own, and just these, in this
 * order. The names come from data, so they enter the source only as JSON.
 */
export function keysTest(names: readonly string[]): string {
  return `((names) => (object) => {
    let count = 0;
    for (const name in object) {
      if (name !== names[count++] || !Object.prototype.hasOwnProperty.call(object, name)) return false;
    }
    return count === names.length;
  })(${JSON.stringify(names)})`;
}

/** The source of an object whose fields have the values of these expressions. */
export function objectLiteral(fields: readonly (readonly [name: string, expression: string])[]): string {
  // Unless computed, the key `__proto__` would set the prototype.
  const keyOf = (name: string): string => (name === "__proto__" ? '["__proto__"]' : JSON.stringify(name));
  return `{ ${fields.map(([name, expression]) => `${keyOf(name)}: ${expression}`).join(", ")} }`;
}

/** Keeps the code for the shapes of record that were met most recently. */
export function cacheByShape<T extends object>(): LRUCache<string, T> {
  return new LRUCache({
    max: MAX_CACHED_SHAPES,
    maxEntrySize: MAX_KEY_LENGTH,
    sizeCalculation: (_, shape) => shape.length + 1,
  });
}
