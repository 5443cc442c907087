import type { ClassRegistry } from "../core/class-registry.ts";
import { decodeBlock, encodeNamedRecords } from "./block.ts";
import { corruptBlock } from "./byte-reader.ts";
import { ByteWriter } from "./byte-writer.ts";
import { readRecords } from "./column-reader.ts";
import { ColumnWriter, type Records } from "./column-writer.ts";

/** Encodes one value of up to 2 GiB as a block of one record. */
export function encodeValue(value: unknown, classes: ClassRegistry): Buffer {
  return encodeNamedRecords(asRecords(value, classes));
}

export function decodeValue(bytes: Uint8Array, classes: ClassRegistry): unknown {
  const records = decodeBlock(bytes, classes);
  if (records.length !== 1) throw corruptBlock(`it holds ${records.length} records in place of one value`);
  return records[0];
}

/** A deep copy, just as another process would receive the value. */
export function cloneValue<T>(value: T, classes: ClassRegistry): T {
  if (typeof value !== "object" && typeof value !== "function" && typeof value !== "symbol") return value;
  return ByteWriter.borrow((out) => {
    new ColumnWriter(out, asRecords(value, classes)).writeRecords(false);
    return readRecords(out.written(), 1, classes)[0] as T;
  });
}

function asRecords(value: unknown, classes: ClassRegistry): Records {
  return { values: [value], classes, nameOf: () => "value" };
}
