import type { Encoding, SchemaElement } from "hyparquet";
import { alpDecode } from "hyparquet/src/alp.js";
import { PackedBytes, RunDecoder, tooFewBytes, unpackBits, viewOf } from "./bit-packing.ts";
import { DeltaDecoder } from "./deltas.ts";
import { bufferOf, type PageBytes } from "./page-bytes.ts";

const NO_OFFSETS = new Int32Array(0);
const WIDTHS: Record<string, number> = { INT32: 4, FLOAT: 4, INT64: 8, DOUBLE: 8, INT96: 12 };
const LENGTH_BYTES = 4;
const USUAL_LENGTHS_BYTES = 64 * 1024;

/**
 * Some values that are not null, decoded but not converted. Numbers lie side by side as in a plain page, and a boolean
 * is a 32-bit integer. Byte arrays lie in order, each between its start and its end.
 */
export class StoredValues {
  readonly count: number;
  readonly bytes: Buffer;
  readonly view: DataView;
  readonly starts: Int32Array;
  readonly ends: Int32Array;

  constructor(count: number, bytes: ArrayBufferView, starts: Int32Array = NO_OFFSETS, ends: Int32Array = NO_OFFSETS) {
    this.count = count;
    this.bytes = bufferOf(bytes);
    this.view = viewOf(bytes);
    this.starts = starts;
    this.ends = ends;
  }

  bytesAt(index: number): Buffer {
    return this.bytes.subarray(this.starts[index], this.ends[index]);
  }
}

/** Gives one of the values as a record holds it. */
export type ValueConverter = (stored: StoredValues, index: number) => unknown;

/** Gives a page's next values. */
export type ValueDecoder = (count: number) => StoredValues;

/** The bytes that each plain value takes, if they all take the same. */
export function widthOf({ type, type_length: length }: SchemaElement): number | undefined {
  return type === "FIXED_LEN_BYTE_ARRAY" ? length : WIDTHS[type ?? ""];
}

/** `pageValues` is the most that will be asked for. */
export function valueDecoder(
  page: PageBytes,
  encoding: Encoding,
  element: SchemaElement,
  pageValues: number,
): ValueDecoder {
  const { type } = element;
  const width = widthOf(element);
  const isBytes = type === "BYTE_ARRAY" || type === "FIXED_LEN_BYTE_ARRAY";
  if (type === "BOOLEAN" && encoding === "PLAIN") return plainBooleans(page.takeRest());
  if (type === "BOOLEAN" && encoding === "RLE") return runsOfBooleans(page.takeRest(), pageValues);
  if (type === "BYTE_ARRAY" && encoding === "PLAIN") return (count) => plainByteArrays(page, count);
  if (isBytes && encoding === "DELTA_LENGTH_BYTE_ARRAY") return deltaLengthByteArrays(page);
  if (isBytes && encoding === "DELTA_BYTE_ARRAY") return deltaByteArrays(page);
  if ((type === "INT32" || type === "INT64") && encoding === "DELTA_BINARY_PACKED") {
    const deltas = new DeltaDecoder(new PackedBytes(page.takeRest()));
    return (count) => new StoredValues(count, deltas.read(count, type === "INT32" ? 1 : 2));
  }
  if (width !== undefined && width >= 0) {
    const next = fixedWidthBytes(page, encoding, element, width);
    if (next) return (count) => fixedWidthValues(next(count), count, isBytes ? width : undefined);
  }
  throw new Error(`a page has the encoding ${encoding}`);
}

/** Gives the plain bytes of the next values. */
function fixedWidthBytes(
  page: PageBytes,
  encoding: Encoding,
  { type }: SchemaElement,
  width: number,
): ((count: number) => Uint8Array) | undefined {
  if (encoding === "PLAIN") return (count) => page.take(count * width);
  if (encoding === "BYTE_STREAM_SPLIT") return joinedStreams(page.takeRest(), width);
  if (encoding === "ALP" && (type === "FLOAT" || type === "DOUBLE")) return alpFloats(page.takeRest(), type, width);
  return undefined;
}

function fixedWidthValues(bytes: Uint8Array, count: number, byteArrayWidth: number | undefined): StoredValues {
  if (byteArrayWidth === undefined) return new StoredValues(count, bytes);
  const edges = new Int32Array(count + 1);
  for (let index = 0; index <= count; index++) edges[index] = index * byteArrayWidth;
  return new StoredValues(count, bytes, edges, edges.subarray(1));
}

function plainBooleans(bytes: Buffer): ValueDecoder {
  const { view } = new PackedBytes(bytes);
  let done = 0;
  return (count) => {
    if (done + count > bytes.length * 8) throw tooFewBytes();
    const output = new Int32Array(count);
    unpackBits(view, done, 1, 1, output, 0, count);
    done += count;
    return new StoredValues(count, output);
  };
}

function runsOfBooleans(bytes: Buffer, pageValues: number): ValueDecoder {
  const runs = new RunDecoder(bytes.subarray(LENGTH_BYTES), 1, pageValues);
  return (count) => {
    const output = new Int32Array(count);
    runs.read(output, 0, count);
    return new StoredValues(count, output);
  };
}

function plainByteArrays(page: PageBytes, count: number): StoredValues {
  let bytes = page.peek(count * LENGTH_BYTES);
  const starts = new Int32Array(count);
  const ends = new Int32Array(count);
  let end = 0;
  for (let index = 0; index < count; index++) {
    const start = end + LENGTH_BYTES;
    if (start > bytes.length) bytes = page.peek(start);
    const length = bytes[end] | (bytes[end + 1] << 8) | (bytes[end + 2] << 16) | (bytes[end + 3] << 24);
    if (length < 0) throw tooFewBytes();
    end = start + length;
    if (end > bytes.length) bytes = page.peek(end);
    starts[index] = start;
    ends[index] = end;
  }
  return new StoredValues(count, page.take(end), starts, ends);
}

/** The first byte of every value comes first, then every second byte, and so on. */
function joinedStreams(bytes: Buffer, width: number): (count: number) => Uint8Array {
  const streamBytes = Math.floor(bytes.length / width);
  let done = 0;
  return (count) => {
    if (done + count > streamBytes) throw tooFewBytes();
    const output = new Uint8Array(count * width);
    for (let stream = 0; stream < width; stream++) {
      const start = stream * streamBytes + done;
      for (let index = 0; index < count; index++) output[index * width + stream] = bytes[start + index];
    }
    done += count;
    return output;
  };
}

function alpFloats(bytes: Buffer, type: "FLOAT" | "DOUBLE", width: number): (count: number) => Uint8Array {
  const view = viewOf(bytes);
  // The count of values follows three bytes of settings.
  let rest = bufferOf(alpDecode({ view, offset: 0 }, view.getInt32(3, true), type) as Float64Array);
  return (count) => {
    if (count * width > rest.length) throw tooFewBytes();
    const taken = rest.subarray(0, count * width);
    rest = rest.subarray(count * width);
    return taken;
  };
}

/** Takes the lengths at the start of a page. Their size is not stated, so more is offered until they fit. */
function takeLengths(page: PageBytes): DeltaDecoder {
  for (let size = USUAL_LENGTHS_BYTES; ; size *= 4) {
    const isAll = size >= page.remaining;
    const packed = new PackedBytes(page.peek(Math.min(size, page.remaining)).subarray(0, size));
    try {
      new DeltaDecoder(packed).skipAll();
    } catch (error) {
      if (isAll) throw error;
      continue;
    }
    return new DeltaDecoder(new PackedBytes(page.take(Math.min(packed.offset, page.remaining))));
  }
}

/** All the lengths come first, then all the bytes. */
function deltaLengthByteArrays(page: PageBytes): ValueDecoder {
  const deltas = takeLengths(page);
  return (count) => {
    const lengths = deltas.read(count, 1);
    const { remaining } = page;
    const edges = new Int32Array(count + 1);
    for (let index = 0; index < count; index++) {
      const end = edges[index] + lengths[index];
      if (lengths[index] < 0 || end > remaining) throw tooFewBytes();
      edges[index + 1] = end;
    }
    return new StoredValues(count, page.take(edges[count]), edges, edges.subarray(1));
  };
}

/** Each value is a prefix of the one before it, and a suffix of its own. */
function deltaByteArrays(page: PageBytes): ValueDecoder {
  const deltas = takeLengths(page);
  const nextSuffixes = deltaLengthByteArrays(page);
  let last: Buffer = Buffer.alloc(0);
  return (count) => {
    const prefixes = deltas.read(count, 1);
    const { bytes: suffixes, starts, ends } = nextSuffixes(count);
    const edges = new Int32Array(count + 1);
    for (let index = 0, previousLength = last.length; index < count; index++) {
      if (prefixes[index] < 0 || prefixes[index] > previousLength) throw tooFewBytes();
      previousLength = prefixes[index] + ends[index] - starts[index];
      edges[index + 1] = edges[index] + previousLength;
      if (edges[index + 1] < 0) throw new Error("a page is over 1 GiB");
    }
    const output = Buffer.allocUnsafe(edges[count]);
    // Values are mostly short, and a loop copies those faster than a call does.
    for (let index = 0, at = 0; index < count; index++) {
      const previous = index === 0 ? last : output;
      const previousStart = index === 0 ? 0 : edges[index - 1];
      for (let from = 0; from < prefixes[index]; from++) output[at++] = previous[previousStart + from];
      for (let from = starts[index]; from < ends[index]; from++) output[at++] = suffixes[from];
    }
    last = output.subarray(edges[count - 1]);
    return new StoredValues(count, output, edges, edges.subarray(1));
  };
}
