import type { ClassCodec } from "../core/class-registry.ts";
import { HibanaError } from "../core/errors.ts";
import { HashPartitioner, RangePartitioner } from "../core/partitioner.ts";
import { PreciseDate } from "../core/precise-date.ts";
import { typeOfPrototype } from "../core/value-kind.ts";
import { ValueMap } from "../core/value-map.ts";
import type { PrivateFields } from "./shipped-graph.ts";

export type Constructor = (new (...args: unknown[]) => object) & { readonly prototype: object };

/** What shipped code may use of Hibana itself. A worker has its own copies. */
export const HIBANA_EXPORTS: Readonly<Record<string, object>> = {
  HashPartitioner,
  RangePartitioner,
  ValueMap,
  PreciseDate,
  HibanaError,
};

const PLACEHOLDER_COUNT = 16;

/** Survives destructuring, calls and arithmetic in a constructor's parameter list. */
const placeholder: unknown = new Proxy(() => {}, {
  get(_target, key) {
    if (key === Symbol.toPrimitive) return () => 1;
    if (key === Symbol.iterator) return () => PLACEHOLDER_ARGUMENTS.values();
    return placeholder;
  },
  set: () => true,
  apply: () => placeholder,
});

/** Only `new` can give an object its `#fields`. These are the arguments for a `new` whose results are overwritten. */
export const PLACEHOLDER_ARGUMENTS: readonly unknown[] = new Array(PLACEHOLDER_COUNT).fill(placeholder);

/** Makes instances of a class that has no `#fields`, running no constructor but that of a built-in beneath it. */
export function blankInstance(type: Constructor): () => object {
  const { prototype } = type;
  const { kind, builtIn } = typeOfPrototype(prototype);
  if (kind === "object") return () => Object.create(prototype);
  return () => Reflect.construct(Reflect.get(globalThis, builtIn), kind === "url" ? ["about:blank"] : [], type);
}

/** Finds the only class of this name, for data that was stored before the class's text was edited. */
export function findCodec(codecs: Iterable<ClassCodec>, name: string): ClassCodec | undefined {
  const named = [...codecs].filter((codec) => codec.name === name);
  return named.length === 1 ? named[0] : undefined;
}

export function withoutOwnProperties(instance: object): object {
  // The last property is deleted first, which lets V8 keep the object's fast layout.
  for (const key of Reflect.ownKeys(instance).reverse()) Reflect.deleteProperty(instance, key);
  return instance;
}

/** The fields of a chain of classes, base first, as one list. A name may occur in several of them. */
export function joinPrivateFields(levels: readonly PrivateFields[]): PrivateFields {
  if (levels.length === 1) return levels[0];
  return {
    read: (instance) => levels.flatMap((level) => level.read(instance)),
    write(instance, values) {
      let start = 0;
      for (const level of levels) {
        const end = start + level.read(instance).length;
        level.write(instance, values.slice(start, end));
        start = end;
      }
    },
  };
}
