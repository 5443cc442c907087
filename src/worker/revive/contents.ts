// What is directly inside an object, as a flat list that can be compared later. None of the user's code runs.
import { types } from "node:util";
import { crc32 } from "node:zlib";

export interface Reader {
  read(object: never): unknown[];
  /** The list is of names and values in turn. */
  readonly isNamed?: boolean;
  /** The list is of `#fields` whose names are not known. */
  readonly isPrivate?: boolean;
}

export const FIELDS: Reader = {
  isNamed: true,
  read(object: object) {
    const contents: unknown[] = [];
    for (const key of Reflect.ownKeys(object)) {
      const descriptor = Object.getOwnPropertyDescriptor(object, key);
      contents.push(key, descriptor?.get ?? descriptor?.value);
    }
    return contents;
  },
};

/** This reader is faster, and serves objects that were revived without getters. */
const PLAIN_FIELDS: Reader = {
  isNamed: true,
  read(object: Record<PropertyKey, unknown>) {
    const keys = Reflect.ownKeys(object);
    const contents = new Array<unknown>(2 * keys.length);
    for (let index = 0; index < keys.length; index++) {
      contents[2 * index] = keys[index];
      contents[2 * index + 1] = object[keys[index]];
    }
    return contents;
  },
};

export const LAST_INDEX: Reader = { isNamed: true, read: (pattern: RegExp) => ["lastIndex", pattern.lastIndex] };

// `Object.values` passes over holes: a sparse array may be billions long.
const ITEMS: Reader = { read: (array: unknown[]) => Object.values(array).concat(array.length) };
const MEMBERS: Reader = { read: (set: Set<unknown>) => [...Set.prototype.values.call(set)] };
const ENTRIES: Reader = {
  read: (map: Map<unknown, unknown>) => [...Map.prototype.keys.call(map), ...Map.prototype.values.call(map)],
};
const TIME: Reader = { read: (date: Date) => [Date.prototype.getTime.call(date)] };
const HREF: Reader = { read: (url: URL) => [URL.prototype.toString.call(url)] };
const QUERY: Reader = { read: (query: URLSearchParams) => [URLSearchParams.prototype.toString.call(query)] };
const BYTES: Reader = { read: (bytes: ArrayBufferView | ArrayBuffer) => [checksumOf(bytes)] };

/** Between them, these see all of an object but its `#fields`. */
export function readersOf(object: object, isPlainData: boolean): Reader[] {
  if (Object.getPrototypeOf(object) === Object.prototype) return [isPlainData ? PLAIN_FIELDS : FIELDS];
  if (Array.isArray(object)) return [ITEMS];
  if (isBytes(object)) return [BYTES];
  if (types.isMap(object)) return [ENTRIES, FIELDS];
  if (types.isSet(object)) return [MEMBERS, FIELDS];
  if (types.isDate(object)) return [TIME, FIELDS];
  if (types.isRegExp(object)) return [LAST_INDEX];
  if (object instanceof URL) return [HREF];
  return object instanceof URLSearchParams ? [QUERY] : [FIELDS];
}

export function areSame(before: readonly unknown[], now: readonly unknown[]): boolean {
  if (before.length !== now.length) return false;
  for (let index = 0; index < now.length; index++) if (!Object.is(before[index], now[index])) return false;
  return true;
}

/** The names that were added, removed or given another value, each with the value that it had. */
export function changedFields(before: readonly unknown[], now: readonly unknown[]): [name: unknown, was: unknown][] {
  const [was, is] = [before, now].map((contents) => {
    const values = new Map<unknown, unknown[]>();
    // A class and its parent may each have a `#field` of one name.
    for (let index = 0; index < contents.length; index += 2) {
      values.set(contents[index], [...(values.get(contents[index]) ?? []), contents[index + 1]]);
    }
    return values;
  });
  const names = [...new Set([...was.keys(), ...is.keys()])];
  return names
    .filter((name) => !areSame(was.get(name) ?? [], is.get(name) ?? []))
    .map((name) => [name, was.get(name)?.at(-1)]);
}

function isBytes(object: object): object is ArrayBufferView | ArrayBuffer {
  return ArrayBuffer.isView(object) || types.isArrayBuffer(object);
}

function checksumOf(bytes: ArrayBufferView | ArrayBuffer): number {
  if (bytes.byteLength === 0) return 0;
  const isView = ArrayBuffer.isView(bytes);
  return crc32(isView ? new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength) : new Uint8Array(bytes));
}
