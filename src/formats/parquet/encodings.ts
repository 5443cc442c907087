import type { DataReader, DecodedArray, Encoding, ParquetType } from "hyparquet";
import { alpDecode } from "hyparquet/src/alp.js";
import { deltaBinaryUnpack, deltaByteArray, deltaLengthByteArray } from "hyparquet/src/delta.js";
import { byteStreamSplit, readRleBitPackedHybrid } from "hyparquet/src/encoding.js";
import { readPlain } from "hyparquet/src/plain.js";
import { readVarInt } from "hyparquet/src/thrift.js";

// hyparquet believes every count in a page, and a damaged one can keep it busy for minutes. So each count is first
// held against the bytes that are there.

export interface StoredType {
  readonly type: ParquetType;
  readonly length?: number;
}

const WIDEST_INDEX_BITS = 32;

export function readerOf(bytes: Uint8Array): DataReader {
  return { view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length), offset: 0 };
}

/** The values that are not null; or their indexes, under a dictionary encoding. */
export function decodeValues(bytes: Uint8Array, encoding: Encoding, count: number, stored: StoredType): DecodedArray {
  if (count === 0) return [];
  if (encoding.endsWith("_DICTIONARY")) return decodeRuns(bytes.subarray(1), bytes[0], new Uint32Array(count));
  if (encoding === "RLE") return Array.from(decodeRuns(bytes.subarray(4), 1, new Uint8Array(count)), Boolean);
  const reader = readerOf(bytes);
  const values = readValues(reader, encoding, count, stored);
  // Writers may leave out the padding after the last delta, which the offset counts.
  if (reader.offset > bytes.length && encoding !== "DELTA_BINARY_PACKED") throw tooFewBytes();
  return values;
}

function readValues(reader: DataReader, encoding: Encoding, count: number, { type, length }: StoredType): DecodedArray {
  const isPacked = encoding.startsWith("DELTA_") || encoding === "ALP";
  const leastBytes = type === "BOOLEAN" ? count / 8 : count * (type === "FIXED_LEN_BYTE_ARRAY" ? (length ?? 1) : 4);
  if (!isPacked && leastBytes > reader.view.byteLength) throw tooFewBytes();
  switch (encoding) {
    case "PLAIN":
      return readPlain(reader, type, count, length);
    case "BYTE_STREAM_SPLIT":
      return byteStreamSplit(reader, count, type, length);
    case "ALP":
      return alpDecode(reader, count, type);
    case "DELTA_BINARY_PACKED":
      return readDeltas(reader, type === "INT32" ? new Int32Array(count) : new BigInt64Array(count));
    case "DELTA_LENGTH_BYTE_ARRAY":
    case "DELTA_BYTE_ARRAY": {
      const sharesPrefixes = encoding === "DELTA_BYTE_ARRAY";
      checkLengths({ ...reader }, count, sharesPrefixes);
      const values = new Array<Uint8Array>(count);
      (sharesPrefixes ? deltaByteArray : deltaLengthByteArray)(reader, count, values);
      return values;
    }
    default:
      throw new Error(`a page has the encoding ${encoding}`);
  }
}

/** Fills `output` from Parquet's mix of repeated and bit-packed runs. */
export function decodeRuns<Output extends Uint8Array | Uint32Array>(
  bytes: Uint8Array,
  width: number,
  output: Output,
): Output {
  if (width === 0) return output;
  if (!(width <= WIDEST_INDEX_BITS)) throw new Error("a page's values are too wide");
  const reader = readerOf(bytes);
  for (let left = output.length; left > 0; ) {
    const header = readVarInt(reader);
    const isPacked = (header & 1) === 1;
    const count = (header >>> 1) * (isPacked ? 8 : 1);
    // A packed run may be padded, but only with bytes that are there.
    reader.offset += isPacked ? (count * width) / 8 : Math.ceil(width / 8);
    if (reader.offset > bytes.length || (!isPacked && count > left + 8)) throw new Error("a run outlasts its page");
    left -= count;
  }
  readRleBitPackedHybrid(readerOf(bytes), width, output, bytes.length);
  return output;
}

function readDeltas<Output extends Int32Array | BigInt64Array>(reader: DataReader, output: Output): Output {
  const ahead = { ...reader };
  const [blockValues, miniblocks] = [readVarInt(ahead), readVarInt(ahead)];
  if (blockValues <= 0 || miniblocks <= 0 || (blockValues / miniblocks) % 8 !== 0) {
    throw new Error("a page's deltas have no proper block size");
  }
  deltaBinaryUnpack(reader, output.length, output);
  return output;
}

function checkLengths(reader: DataReader, count: number, sharesPrefixes: boolean): void {
  const prefixes = sharesPrefixes ? readDeltas(reader, new Int32Array(count)) : new Int32Array(count);
  const suffixes = readDeltas(reader, new Int32Array(count));
  for (let index = 0, previous = 0; index < count; index++) {
    reader.offset += suffixes[index];
    const fits = prefixes[index] >= 0 && prefixes[index] <= previous && suffixes[index] >= 0;
    if (!fits || reader.offset > reader.view.byteLength) throw tooFewBytes();
    previous = prefixes[index] + suffixes[index];
  }
}

function tooFewBytes(): Error {
  return new Error("a page has too few bytes for its values");
}
