import type { ClassCodec } from "./class-registry.ts";
import { HibanaError } from "./errors.ts";
import { constructorSource, typeOfPrototype } from "./value-kind.ts";

type Reader = (instance: object) => unknown[];

const NO_FIELDS: Reader = () => [];
const PRIVATE_ACCESS = /\.(#[\p{ID_Continue}$]+)(\()?/gu;
const STATIC_PRIVATE = /\bstatic\s+(#[\p{ID_Continue}$]+)/gu;
/** What esbuild, TypeScript and Babel compile `#fields` to for older targets, and the same idiom by hand. */
const FIELDS_IN_WEAK_MAP = /__privateAdd\(|_classPrivateField|\.set\(this,/;

const readersByPrototype = new WeakMap<object, Reader>();

/** Lets keys of this class compare by their `#fields` too. Until then, such keys are refused. */
export function revealPrivateFields(codec: ClassCodec): void {
  const fields = codec.privateFields;
  if (fields !== undefined) readersByPrototype.set(codec.prototype, (instance) => fields.read(instance));
}

/** The values of a key's `#fields`. Throws when it has some that cannot be read. */
export function privateFieldsOfKey(instance: object): unknown[] {
  const prototype: object = Object.getPrototypeOf(instance);
  let read = readersByPrototype.get(prototype);
  if (read === undefined) {
    if (hasPrivateState(prototype)) {
      throw new HibanaError(
        "BAD_VALUE",
        `An instance of ${typeOfPrototype(prototype).name} cannot be a key, because its private fields cannot be ` +
          "compared. Key by a string, number or array made from it.",
      );
    }
    read = NO_FIELDS;
    readersByPrototype.set(prototype, read);
  }
  return read(instance);
}

/** No reflection shows `#fields`, so this goes by the text of the class and of those that it extends. */
function hasPrivateState(prototype: object): boolean {
  for (let link = prototype; typeOfPrototype(link).isInstance; link = Object.getPrototypeOf(link)) {
    const source = constructorSource(link);
    if (FIELDS_IN_WEAK_MAP.test(source)) return true;
    const statics = new Set(Array.from(source.matchAll(STATIC_PRIVATE), ([, name]) => name));
    for (const [, name, call] of source.matchAll(PRIVATE_ACCESS)) {
      if (call === undefined && !statics.has(name)) return true;
    }
  }
  return false;
}
