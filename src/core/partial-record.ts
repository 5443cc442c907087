import type { ClassCodec } from "./class-registry.ts";
import { HibanaError } from "./errors.ts";

// A reader leaves out the fields that no function reads. If that analysis were ever wrong, a field would pass for
// `undefined`, so each one that is left out throws instead. Such records travel as instances of a class.

const ID_PREFIX = "partial:";
/** Each worker keeps this many prototypes. Past that, readers build whole records. */
const MOST_PROTOTYPES = 4096;
/** The language and the engine look for these on any object, so they cannot throw. */
const PROBED_NAMES: ReadonlySet<string> = new Set(["then", "toJSON", ...Object.getOwnPropertyNames(Object.prototype)]);

const codecsById = new Map<string, ClassCodec>();
const codecsByPrototype = new Map<object, ClassCodec>();

/** A field with one of a few special names must be read, whether or not it is needed. */
export function mayLeaveOut(name: string): boolean {
  return !PROBED_NAMES.has(name);
}

/**
 * Gives the prototype for records that lack these fields. That is a plain object's if no field is omitted, and
 * undefined if there are too many shapes.
 */
export function partialRecordPrototype(omitted: readonly string[]): object | undefined {
  if (omitted.length === 0) return Object.prototype;
  const id = ID_PREFIX + JSON.stringify(omitted);
  return codecsById.has(id) || codecsById.size < MOST_PROTOTYPES ? partialRecordCodec(id)?.prototype : undefined;
}

export function partialRecordCodecOf(prototype: object): ClassCodec | undefined {
  return codecsByPrototype.get(prototype);
}

/** The id names the omitted fields, so any worker can rebuild the class from it. */
export function partialRecordCodec(id: string): ClassCodec | undefined {
  if (!id.startsWith(ID_PREFIX)) return undefined;
  const known = codecsById.get(id);
  if (known) return known;
  class PartialRecord {}
  const { prototype } = PartialRecord;
  for (const name of JSON.parse(id.slice(ID_PREFIX.length)) as string[]) {
    Object.defineProperty(prototype, name, { get: () => refuseUnread(name) });
  }
  const codec = { id, name: PartialRecord.name, prototype, create: () => new PartialRecord() };
  codecsById.set(id, codec);
  codecsByPrototype.set(prototype, codec);
  return codec;
}

function refuseUnread(name: string): never {
  throw new HibanaError(
    "TASK_FAILED",
    `Hibana did not read the field ${JSON.stringify(name)}, having concluded that no function uses it. ` +
      "That is a fault in Hibana. To avoid it, use createContext({ optimize: false }).",
  );
}
