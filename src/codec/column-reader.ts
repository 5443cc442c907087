import { type Batch, LazyBatch } from "../core/batches.ts";
import type { ClassCodec, ClassRegistry } from "../core/class-registry.ts";
import { HibanaError } from "../core/errors.ts";
import { PairColumns } from "../core/pair-columns.ts";
import { preciseDateAt } from "../core/precise-date.ts";
import { ValueMap } from "../core/value-map.ts";
import { cursorOver, rowsColumn, valuesOf } from "./build-rows.ts";
import { bytesMaker, copyContent, errorMaker, parseHexBigInt } from "./built-ins.ts";
import { ByteReader, corruptBlock } from "./byte-reader.ts";
import { MAX_COLUMN_LENGTH, Tag } from "./column-tag.ts";
import { type Column, defineField, type RowShape } from "./columns.ts";
import { readConstant, readIntegers, readNumberLists } from "./number-column.ts";
import { packedArray } from "./packed-array.ts";
import { readStrings, readText } from "./string-column.ts";

const WIDEST_VECTOR = 64;

/** Rebuilds the records that a `ColumnWriter` wrote. They share no memory with `body`. */
export function readRecords(body: Uint8Array, count: number, classes: ClassRegistry): Batch {
  const input = new ByteReader(body);
  return valuesOf(readWhole(input, count, classes), input.view, count);
}

/** The same records, in two columns if they are all plain pairs. */
export function readPairs(body: Uint8Array, count: number, classes: ClassRegistry): Batch | PairColumns {
  const input = new ByteReader(body);
  const column = readWhole(input, count, classes);
  if (column.kind !== "rows" || column.names || column.fields.length !== 2) return valuesOf(column, input.view, count);
  const [keys, values] = column.fields.map((field) => valuesOf(field, input.view, count));
  return new PairColumns(keys, values);
}

/** The same records, left in `body` until each is asked for, where their shape allows. */
export function openRecords(body: Uint8Array, count: number, classes: ClassRegistry): Batch | LazyBatch {
  const input = new ByteReader(body);
  const column = readWhole(input, count, classes);
  const cursor = cursorOver(column, input.view, count);
  return cursor ? new LazyBatch(count, cursor) : valuesOf(column, input.view, count);
}

function readWhole(input: ByteReader, count: number, classes: ClassRegistry): Column {
  const column = new ColumnReader(input, classes).column(count);
  if (!input.isAtEnd) throw corruptBlock("bytes follow its last column");
  return column;
}

class ColumnReader {
  readonly #input: ByteReader;
  readonly #classes: ClassRegistry;

  constructor(input: ByteReader, classes: ClassRegistry) {
    this.#input = input;
    this.#classes = classes;
  }

  values<T>(count: number): T[] {
    return valuesOf(this.column(count), this.#input.view, count) as T[];
  }

  column(count: number): Column {
    if (count < 0 || count > MAX_COLUMN_LENGTH) throw corruptBlock(`a column claims to hold ${count} values`);
    const input = this.#input;
    const tag = input.uint8();
    if (tag === Tag.float64) return { kind: "double", data: input.take(count * 8) };
    if (tag >= Tag.constantInteger && tag <= Tag.int32)
      return { kind: "integer", data: readIntegers(input, count, tag) };
    if (tag === Tag.tuple) return this.#rows({}, input.varint(), count);
    if (tag === Tag.struct) return this.#structs(undefined, count);
    if (tag === Tag.list) return this.#listColumn(count);
    return { kind: "any", data: this.#body(tag, count) };
  }

  #body(tag: number, count: number): unknown[] {
    const input = this.#input;
    switch (tag) {
      case Tag.string:
        return readStrings(input, count);
      case Tag.union:
        return this.#union(count);
      case Tag.undefined:
        return packedArray(count).fill(undefined);
      case Tag.null:
        return packedArray(count).fill(null);
      case Tag.boolean:
        return this.#mapped(count, (bit: number) => bit !== 0);
      case Tag.int64:
        return generate(count, () => input.view.getBigInt64(input.take(8), true));
      case Tag.bigint:
        return this.#mapped(count, parseHexBigInt);
      case Tag.holes:
        return this.#mapped(count, (length: number) => Object.assign([], { length }));
      case Tag.bareObject:
        return generate(count, () => Object.create(null));
      case Tag.instance:
        return this.#instances(count, (codec) => valuesOf(this.#structs(codec, count), input.view, count) as object[]);
      case Tag.subclass:
        return this.#instances(count, (codec) => this.#mapped(count, (base: object) => asInstance(base, codec)));
      case Tag.properties:
        return this.#withProperties(count);
      case Tag.date:
        return this.#mapped(count, (time: number) => new Date(time));
      case Tag.preciseDate:
        return this.#preciseDates(count);
      case Tag.bytes:
        return this.#bytes(count);
      case Tag.map:
        return this.#maps(count, Map);
      case Tag.valueMap:
        return this.#maps(count, ValueMap);
      case Tag.set:
        return this.#lists(count).map((members) => new Set(members));
      case Tag.regexp:
        return this.#regexps(count);
      case Tag.url:
        return this.#mapped(count, (href: string) => new URL(href));
      case Tag.error:
        return generate(count, errorMaker(readText(input)));
      default:
        throw corruptBlock(`a column has the unknown tag ${tag}`);
    }
  }

  #mapped<T, U>(count: number, convert: (value: T) => U): U[] {
    const values = this.values<T>(count);
    return generate(count, (index) => convert(values[index]));
  }

  #rows(shape: RowShape, width: number, count: number): Column {
    const columns: Column[] = [];
    for (let at = 0; at < width; at++) columns.push(this.column(count));
    return rowsColumn(shape, columns, this.#input.view, count);
  }

  #structs(codec: ClassCodec | undefined, count: number): Column {
    const names = readStrings(this.#input, this.#input.varint());
    return this.#rows({ names, codec }, names.length, count);
  }

  #lists<T>(count: number): T[][] {
    return valuesOf(this.#listColumn(count), this.#input.view, count) as T[][];
  }

  #listColumn(count: number): Column {
    const input = this.#input;
    const lengthsTag = input.uint8();
    if (lengthsTag !== Tag.constantInteger)
      return { kind: "any", data: this.#listsOf(readIntegers(input, count, lengthsTag)) };
    const width = readConstant(input);
    if (input.peek() !== Tag.float64 || width < 1 || width > WIDEST_VECTOR) {
      return { kind: "any", data: this.#listsOf(packedArray<number>(count, "integer").fill(width)) };
    }
    input.uint8();
    return { kind: "vector", data: input.take(count * width * 8), width };
  }

  #listsOf(lengths: readonly number[]): unknown[][] {
    const input = this.#input;
    const count = lengths.length;
    // Numbers go from the block straight into their lists, with no long array in between.
    if (input.peek() >= Tag.uint8 && input.peek() <= Tag.float64) return readNumberLists(input, lengths);
    let total = 0;
    for (let index = 0; index < count; index++) total += lengths[index];
    const elements = this.values(total);
    const lists = packedArray<unknown[]>(count);
    for (let index = 0, start = 0; index < count; index++) {
      const end = start + lengths[index];
      lists[index] = count === 1 ? elements : elements.slice(start, end);
      start = end;
    }
    return lists;
  }

  #union(count: number): unknown[] {
    const groupCount = this.#input.varint();
    if (groupCount > count) throw corruptBlock("a column has more groups than values");
    const positions = readIntegers(this.#input, count);
    const sizes = new Array<number>(groupCount).fill(0);
    for (const position of positions) sizes[position]++;
    const groups = sizes.map((size) => this.values(size));
    const values = packedArray(count);
    for (let index = count - 1; index >= 0; index--) {
      const position = positions[index];
      values[index] = groups[position][--sizes[position]];
    }
    return values;
  }

  #instances(count: number, readInstances: (codec: ClassCodec) => object[]): object[] {
    const id = readText(this.#input);
    const name = readText(this.#input);
    const hasPrivateFields = this.#input.uint8() === 1;
    const codec = this.#classes.resolve(id, name);
    if (codec === undefined || hasPrivateFields !== (codec.privateFields !== undefined)) {
      const cause = codec === undefined ? "which this program does not know" : "whose #fields have changed since";
      throw new HibanaError(
        "BAD_VALUE",
        `Stored records hold instances of the class ${name}, ${cause}. ` +
          `Pass the class that wrote them as { classes: [${name}] } where they are read.`,
      );
    }
    const privateValues = hasPrivateFields ? this.values<unknown[]>(count) : [];
    if (privateValues.length > 0) codec.privateFields?.expect?.(privateValues[0]);
    const instances = readInstances(codec);
    for (let index = 0; index < privateValues.length; index++) {
      codec.privateFields?.write(instances[index], privateValues[index]);
    }
    return instances;
  }

  #withProperties(count: number): object[] {
    const targets = this.values<object>(count);
    const names = this.#lists<string>(count);
    const enumerable = this.#lists<boolean>(count);
    const values = this.#lists(count);
    for (let row = 0; row < count; row++) {
      for (let at = 0; at < names[row].length; at++) {
        defineField(targets[row], names[row][at], values[row][at], enumerable[row][at]);
      }
    }
    return targets;
  }

  #preciseDates(count: number): Date[] {
    const times = this.values<number>(count);
    const nanoseconds = this.values<number>(count);
    return generate(count, (row) => preciseDateAt(times[row], nanoseconds[row]));
  }

  #bytes(count: number): object[] {
    const input = this.#input;
    const copy = bytesMaker(readText(input));
    return this.#mapped(count, (length: number) => {
      const start = input.take(length);
      return copy(input.bytes.subarray(start, start + length));
    });
  }

  #maps(count: number, EmptyMap: new () => Map<unknown, unknown>): Map<unknown, unknown>[] {
    const keys = this.#lists(count);
    const values = this.#lists(count);
    return generate(count, (row) => {
      const map = new EmptyMap();
      for (let at = 0; at < keys[row].length; at++) map.set(keys[row][at], values[row][at]);
      return map;
    });
  }

  #regexps(count: number): RegExp[] {
    const sources = this.values<string>(count);
    const flags = this.values<string>(count);
    const lastIndexes = this.values<number>(count);
    return generate(count, (row) =>
      Object.assign(new RegExp(sources[row], flags[row]), { lastIndex: lastIndexes[row] }),
    );
  }
}

function generate<T>(count: number, make: (index: number) => T): T[] {
  const values = packedArray<T>(count);
  for (let index = 0; index < count; index++) values[index] = make(index);
  return values;
}

/** Only the class's codec can make an object that has its `#fields`. */
function asInstance(base: object, codec: ClassCodec): object {
  if (codec.privateFields === undefined) return Object.setPrototypeOf(base, codec.prototype);
  return copyContent(base, codec.create());
}
