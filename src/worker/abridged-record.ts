import { types } from "node:util";

/** Roughly the most characters and bytes that are kept of one record. */
const RECORD_SIZE = 16_000;
const VALUE_SIZE = 2000;
const ENTRY_SIZE = 16;
const MOST_LEVELS = 8;
const CUT = "…";

/** A copy of a record that is small, and is plain data whatever the record holds. It calls no getter. */
export function abridgedRecord(record: unknown): unknown {
  let room = RECORD_SIZE;

  function abridge(value: unknown, level: number): unknown {
    room -= ENTRY_SIZE;
    if (typeof value === "string") return abridgeText(value);
    if (typeof value === "function" || typeof value === "symbol") return `[${typeof value}]`;
    if (typeof value !== "object" || value === null) return value;
    if (types.isDate(value)) return new Date(value.getTime());
    if (ArrayBuffer.isView(value)) {
      const length = Math.min(value.byteLength, VALUE_SIZE);
      room -= length;
      return Buffer.from(new Uint8Array(value.buffer, value.byteOffset, length));
    }
    if (level === MOST_LEVELS) return CUT;
    const inner = (part: unknown): unknown => abridge(part, level + 1);
    if (Array.isArray(value)) return whileRoom(value, inner);
    if (types.isSet(value)) return new Set(whileRoom(value, inner));
    if (types.isMap(value)) return new Map(whileRoom(value, ([key, part]) => [inner(key), inner(part)] as const));
    const field = (name: string): unknown => Object.getOwnPropertyDescriptor(value, name)?.value;
    return Object.fromEntries(whileRoom(Object.keys(value), (name) => [abridgeText(name), inner(field(name))]));
  }

  function abridgeText(text: string): string {
    room -= Math.min(text.length, VALUE_SIZE);
    return text.length > VALUE_SIZE ? text.slice(0, VALUE_SIZE) + CUT : text;
  }

  function whileRoom<T, U>(parts: Iterable<T>, convert: (part: T) => U): U[] {
    const kept: U[] = [];
    for (const part of parts) {
      if (room <= 0) break;
      kept.push(convert(part));
    }
    return kept;
  }

  return abridge(record, 0);
}
