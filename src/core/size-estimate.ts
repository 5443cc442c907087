import { typeOfObject } from "./value-kind.ts";

// Sizes in 64-bit V8 without pointer compression, as Node is built.
const SLOT_BYTES = 8;
const BOXED_NUMBER_BYTES = 16;
const BIGINT_BYTES = 24;
const STRING_BYTES = 20;
const OBJECT_BYTES = 24;
const ARRAY_BYTES = 48;
const DATE_BYTES = 112;
const VIEW_BYTES = 184;
const TABLE_BYTES = 160;
const MAP_ENTRY_BYTES = 40;
const SET_ENTRY_BYTES = 28;
const DICTIONARY_ENTRY_BYTES = 72;
const MAX_FAST_FIELDS = 128;

const MAX_SAMPLES = 32;
const MAX_VISITS = 4096;
const MAX_DEPTH = 64;

/** The containers being measured, outermost first. */
const ancestors: object[] = [];

/**
 * Roughly the heap and buffer bytes that a value holds. Equal values give equal answers. Long arrays, Maps and Sets are
 * sampled; an object's field names are all listed. A part that is reachable twice counts twice, a cycle once.
 */
export function estimateBytes(value: unknown): number {
  if (typeof value !== "object") return SLOT_BYTES + primitiveBytes(value);
  // A getter that threw may have left some behind.
  if (ancestors.length > 0) ancestors.length = 0;
  return SLOT_BYTES + Math.ceil(heldBytes(value, MAX_VISITS));
}

function primitiveBytes(value: unknown): number {
  if (typeof value === "string") return STRING_BYTES + value.length * bytesPerCharacter(value);
  if (typeof value === "number") return (value | 0) === value ? 0 : BOXED_NUMBER_BYTES;
  if (typeof value !== "bigint") return 0;
  return BigInt.asIntN(64, value) === value ? BIGINT_BYTES : BIGINT_BYTES + (value.toString(16).length >> 1);
}

function bytesPerCharacter(text: string): number {
  // Reading a character flattens a concatenation, which would be quadratic for a long string that is still growing.
  if (text.length > 256) return 2;
  return text.length > 0 && (text.charCodeAt(0) | text.charCodeAt(text.length >> 1)) > 0xff ? 2 : 1;
}

/** `visits` is shared out among a container's samples, which bounds the whole walk. */
function heldBytes(value: unknown, visits: number): number {
  if (typeof value !== "object") return primitiveBytes(value);
  if (value === null || ancestors.includes(value)) return 0;
  if (ancestors.length === MAX_DEPTH) return OBJECT_BYTES;
  ancestors.push(value);
  const bytes = Array.isArray(value) ? arrayBytes(value, visits) : objectBytes(value, visits);
  ancestors.pop();
  return bytes;
}

function arrayBytes(array: readonly unknown[], visits: number): number {
  const slots = ARRAY_BYTES + array.length * SLOT_BYTES;
  return array.length === 0 || looksUnboxed(array) ? slots : slots + sampledBytes(array, array.length, visits);
}

/** An array of nothing but numbers holds them in its slots. */
function looksUnboxed(array: readonly unknown[]): boolean {
  const last = array.length - 1;
  return typeof array[last] === "number" && typeof array[0] === "number" && typeof array[last >> 1] === "number";
}

function objectBytes(value: object, visits: number): number {
  switch (typeOfObject(value).kind) {
    case "date":
      return DATE_BYTES;
    case "bytes":
      return VIEW_BYTES + (value as ArrayBuffer).byteLength;
    case "map": {
      const map = value as Map<unknown, unknown>;
      const keys = sampledBytes(firstOf(map.keys()), map.size, visits / 2);
      const values = sampledBytes(firstOf(map.values()), map.size, visits / 2);
      return TABLE_BYTES + map.size * MAP_ENTRY_BYTES + keys + values;
    }
    case "set": {
      const set = value as Set<unknown>;
      return TABLE_BYTES + set.size * SET_ENTRY_BYTES + sampledBytes(firstOf(set), set.size, visits);
    }
    default: {
      const fields = Object.values(value);
      const fieldBytes = fields.length > MAX_FAST_FIELDS ? DICTIONARY_ENTRY_BYTES : SLOT_BYTES;
      return OBJECT_BYTES + fields.length * fieldBytes + sampledBytes(fields, fields.length, visits);
    }
  }
}

/** Estimates the size of `count` values from a sample of them. */
function sampledBytes(values: readonly unknown[], count: number, visits: number): number {
  if (values.length === 0) return 0;
  const samples = Math.min(values.length, MAX_SAMPLES, Math.max(1, Math.floor(visits)));
  const stride = values.length / samples;
  let bytes = 0;
  for (let sample = 0; sample < samples; sample++) {
    // A different place in each stride, so that data with a period is not always met in the same phase.
    const index = stride === 1 ? sample : Math.floor((sample + ((sample * 0.618034) % 1)) * stride);
    bytes += heldBytes(values[index], visits / samples);
  }
  return (bytes / samples) * count;
}

function firstOf(values: Iterable<unknown>): unknown[] {
  const first: unknown[] = [];
  for (const value of values) {
    if (first.push(value) === MAX_SAMPLES) break;
  }
  return first;
}
