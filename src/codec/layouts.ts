import type { ClassCodec } from "../core/class-registry.ts";
import type { PreciseDate } from "../core/precise-date.ts";
import { bytesOf, type ValueKind } from "../core/value-kind.ts";
import type { ByteWriter } from "./byte-writer.ts";
import { Tag } from "./column-tag.ts";
import { numberColumnOf } from "./number-column.ts";
import { extraNames, isEnumerable } from "./own-properties.ts";
import { splitRows, type Values } from "./split-rows.ts";
import { writeStrings, writeText } from "./string-column.ts";

/** Where a layout puts its own bytes and the columns inside it. */
export interface ColumnSink {
  readonly out: ByteWriter;
  /** The oldest format version that has every layout written so far. */
  formatVersion: number;
  column(values: Values): void;
  /** Writes each list's length, then one column of all their elements. */
  lists(lists: readonly (readonly unknown[])[]): void;
}

/** Writes, as one column, values that are all of one sort. There is at least one. */
export type Layout = (sink: ColumnSink, values: readonly never[]) => void;

const MAX_TUPLE_WIDTH = 16;

function tagged<T>(tag: number, writeBody?: (sink: ColumnSink, values: readonly T[]) => void): Layout {
  return (sink, values) => {
    sink.out.uint8(tag);
    writeBody?.(sink, values);
  };
}

export const UNDEFINEDS: Layout = tagged(Tag.undefined);
export const NULLS: Layout = tagged(Tag.null);
export const BARE_OBJECTS: Layout = tagged(Tag.bareObject);
export const STRINGS: Layout = tagged<string>(Tag.string, (sink, values) => writeStrings(sink.out, values));
export const BOOLEANS: Layout = tagged(Tag.boolean, (sink, values) => sink.column(numberColumnOf(values, Number)));

export const NUMBERS: Layout = (sink, values) => sink.column(values);

export const BIGINTS: Layout = (sink, values: readonly bigint[]) => {
  const out = sink.out;
  if (values.every((value) => BigInt.asIntN(64, value) === value)) {
    out.uint8(Tag.int64);
    const start = out.claim(values.length * 8);
    for (let index = 0; index < values.length; index++) out.view.setBigInt64(start + index * 8, values[index], true);
  } else {
    out.uint8(Tag.bigint);
    sink.column(values.map((value) => value.toString(16)));
  }
};

export const ARRAYS: Layout = (sink, arrays: readonly unknown[][]) => {
  const width = arrays[0].length;
  if (arrays.length === 1 || width === 0 || width > MAX_TUPLE_WIDTH || arrays.some((array) => array.length !== width)) {
    sink.out.uint8(Tag.list);
    sink.lists(arrays);
    return;
  }
  sink.out.uint8(Tag.tuple);
  sink.out.varint(width);
  const positions = [...Array(width).keys()];
  // V8 stores arrays of numbers in their own way, and code that met both kinds would box every number.
  const holdsNumbers = positions.every((at) => typeof Reflect.get(arrays[0], at) === "number");
  const columnAt = splitRows(arrays, positions, holdsNumbers ? "numbers" : "mixed");
  for (const at of positions) sink.column(columnAt(at));
};

/** This layout is given pairs that are already split: the column of their keys, and that of their values. */
export const PAIR_COLUMNS: Layout = tagged<Values>(Tag.tuple, (sink, columns) => {
  sink.out.varint(columns.length);
  for (const column of columns) sink.column(column);
});

/** This layout stores only the lengths of sparse arrays, since their elements are stored as properties. */
export const HOLES: Layout = tagged<unknown[]>(Tag.holes, (sink, arrays) => {
  sink.column(numberColumnOf(arrays, (array) => array.length));
});

export const DATES: Layout = tagged<Date>(Tag.date, (sink, dates) => {
  sink.column(numberColumnOf(dates, (date) => Date.prototype.getTime.call(date)));
});

export const PRECISE_DATES: Layout = tagged<PreciseDate>(Tag.preciseDate, (sink, dates) => {
  sink.formatVersion = Math.max(sink.formatVersion, 2);
  sink.column(numberColumnOf(dates, (date) => Date.prototype.getTime.call(date)));
  sink.column(numberColumnOf(dates, (date) => date.extraNanoseconds));
});

export const URLS: Layout = tagged<URL>(Tag.url, (sink, urls) => sink.column(urls.map((url) => url.href)));

export const REGEXPS: Layout = tagged<RegExp>(Tag.regexp, (sink, patterns) => {
  sink.column(patterns.map((pattern) => pattern.source));
  sink.column(patterns.map((pattern) => pattern.flags));
  sink.column(patterns.map((pattern) => pattern.lastIndex));
});

export const SETS: Layout = tagged<Set<unknown>>(Tag.set, (sink, sets) => {
  sink.lists(sets.map((set) => [...Set.prototype.values.call(set)]));
});

export const MAPS: Layout = tagged(Tag.map, writeEntries);
export const VALUE_MAPS: Layout = tagged(Tag.valueMap, writeEntries);

function writeEntries(sink: ColumnSink, maps: readonly Map<unknown, unknown>[]): void {
  sink.lists(maps.map((map) => [...Map.prototype.keys.call(map)]));
  sink.lists(maps.map((map) => [...Map.prototype.values.call(map)]));
}

export function bytesLayout(builtIn: string): Layout {
  return tagged<ArrayBuffer>(Tag.bytes, (sink, values) => {
    writeText(sink.out, builtIn);
    sink.column(numberColumnOf(values, (value) => value.byteLength));
    for (const value of values) sink.out.append(bytesOf(value));
  });
}

/** This layout stores only an error's type, since its message, stack and cause are stored as properties. */
export function errorLayout(builtIn: string): Layout {
  return tagged(Tag.error, (sink) => writeText(sink.out, builtIn));
}

/** Objects that have exactly these fields, in this order. */
export function structLayout(names: readonly string[], codec: ClassCodec | undefined): Layout {
  return tagged<object>(codec === undefined ? Tag.struct : Tag.instance, (sink, rows) => {
    if (codec !== undefined) writeClass(sink, codec, rows);
    sink.out.varint(names.length);
    writeStrings(sink.out, names);
    const columnAt = splitRows(rows, names, codec?.id ?? "");
    for (let at = 0; at < names.length; at++) sink.column(columnAt(at));
  });
}

/** Instances of a class that extends a built-in other than Object. */
export function subclassLayout(base: Layout, codec: ClassCodec): Layout {
  return tagged<never>(Tag.subclass, (sink, instances) => {
    writeClass(sink, codec, instances);
    base(sink, instances);
  });
}

function writeClass(sink: ColumnSink, { id, name, privateFields }: ClassCodec, instances: readonly object[]): void {
  writeText(sink.out, id);
  writeText(sink.out, name);
  sink.out.uint8(privateFields === undefined ? 0 : 1);
  if (privateFields !== undefined) sink.column(instances.map((instance) => privateFields.read(instance)));
}

/** What `base` stores, and each value's other own properties by name. */
export function withProperties(base: Layout, kind: ValueKind): Layout {
  return tagged<never>(Tag.properties, (sink, values) => {
    base(sink, values);
    const names = values.map((value) => extraNames(value, kind));
    sink.lists(names);
    sink.lists(values.map((value, row) => names[row].map((name) => isEnumerable(value, name))));
    sink.lists(values.map((value, row) => names[row].map((name) => value[name])));
  });
}
