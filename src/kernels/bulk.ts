import { SHORTEST_SLICE_CHARS } from "./pinned-strings.ts";

/** Past this, measuring a value costs little beside making it. */
export const BULKY_BYTES = 2048;

/** A value with more fields than this is bulky, which also ends the walk of a circular one. */
const MOST_FIELDS = 256;

let fieldsLeft = 0;

/**
 * The length of a value's long strings and buffers, or `BULKY_BYTES` and more for any large value. It is quick enough
 * for every record, where sampling would miss a large one among many small ones. With 0, there is nothing to unpin.
 */
export function bulkOf(value: unknown): number {
  fieldsLeft = MOST_FIELDS;
  return bulkOfField(value);
}

function bulkOfField(field: unknown): number {
  if (typeof field === "string") return field.length < SHORTEST_SLICE_CHARS ? 0 : field.length;
  if (typeof field !== "object" || field === null) return 0;
  return Array.isArray(field) ? bulkOfArray(field) : bulkOfObject(field);
}

function bulkOfArray(array: readonly unknown[]): number {
  fieldsLeft -= array.length;
  if (fieldsLeft < 0) return BULKY_BYTES;
  let bytes = 0;
  for (let index = 0; index < array.length; index++) {
    // As in `keyOfPair`, `at` leaves an array of numbers unboxed.
    const element = array.at(index);
    if (typeof element !== "number") bytes += bulkOfField(element);
  }
  return bytes;
}

function bulkOfObject(object: object): number {
  if (object.constructor !== Object) {
    if (ArrayBuffer.isView(object) || object instanceof ArrayBuffer) return object.byteLength;
    if (object instanceof Map || object instanceof Set) {
      return object.size > fieldsLeft ? BULKY_BYTES : bulkOfArray([...object]);
    }
  }
  let bytes = 0;
  for (const name in object) {
    if (--fieldsLeft < 0) return BULKY_BYTES;
    bytes += bulkOfField((object as Record<string, unknown>)[name]);
  }
  return bytes;
}
