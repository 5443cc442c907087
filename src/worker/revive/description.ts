import type { ClassRegistry } from "../../core/class-registry.ts";
import { readersOf } from "./contents.ts";

/**
 * Words that tell any two values apart if their data differs, and are the same in every process. Any value will
 * do, also one that cannot be stored. None of the user's code runs.
 */
export function* describeValue(root: unknown, classes: ClassRegistry): Generator<string> {
  if (typeof root !== "object" || root === null) return yield describePrimitive(root);
  const positions = new Map<object, number>([[root, 0]]);
  for (const object of positions.keys()) {
    const parts = partsOf(object, classes);
    yield `${Array.isArray(object) ? "[" : "{"}${parts.length},`;
    for (const part of parts) {
      if (typeof part !== "object" || part === null) {
        yield describePrimitive(part);
        continue;
      }
      if (!positions.has(part)) positions.set(part, positions.size);
      yield `@${positions.get(part)},`;
    }
  }
}

export function partsOf(object: object, classes: ClassRegistry): unknown[] {
  const lists = readersOf(object, false).map((reader) => reader.read(object as never));
  const prototype = Object.getPrototypeOf(object);
  const codec = prototype && classes.codecOf(prototype);
  if (codec) lists.push([codec.name], codec.privateFields?.read(object) ?? []);
  return lists.reduce((all, list) => all.concat(list));
}

function describePrimitive(value: unknown): string {
  if (typeof value === "string") return `${value.length}"${value}`;
  if (typeof value === "function") return "function,";
  return typeof value === "bigint" ? `${value}n,` : `${String(value)},`;
}
