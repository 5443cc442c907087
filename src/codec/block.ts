import { brotliCompressSync, brotliDecompressSync, constants } from "node:zlib";
import type { Batch, LazyBatch } from "../core/batches.ts";
import type { ClassRegistry } from "../core/class-registry.ts";
import { messageOf } from "../core/errors.ts";
import type { PairColumns } from "../core/pair-columns.ts";
import { type BlockHeader, bodyOf, frameBlock, HEADER_BYTES, readHeader, trustedRecordCount } from "./block-header.ts";
import { corruptBlock } from "./byte-reader.ts";
import { ByteWriter } from "./byte-writer.ts";
import { openRecords, readPairs, readRecords } from "./column-reader.ts";
import { ColumnWriter, type Records } from "./column-writer.ts";

export interface EncodeOptions {
  /** Compress with Brotli at its fastest, if that makes the block usefully smaller. */
  readonly compress?: boolean;
  /**
   * The records are pairs of which only the key and the value count, as in a shuffle by key. Skips looking for named
   * properties on the pairs themselves, which is most of the cost of encoding small ones.
   */
  readonly barePairs?: boolean;
}

export interface DecodeOptions {
  /** Skip the checksum, for a block that never left memory. */
  readonly trusted?: boolean;
}

const MIN_BYTES_TO_COMPRESS = 256;
/** A smaller saving does not pay for decompressing. */
const MAX_COMPRESSED_RATIO = 0.9;

/** One self-delimiting block. Equal records give equal bytes, whether or not they are in columns. */
export function encodeBlock(
  records: readonly unknown[] | PairColumns,
  classes: ClassRegistry,
  options?: EncodeOptions,
): Buffer {
  return encodeNamedRecords({ values: records, classes, nameOf: (index) => `record[${index}]` }, options);
}

export function encodeNamedRecords(records: Records, options: EncodeOptions = {}): Buffer {
  return ByteWriter.borrow((out) => {
    const writer = new ColumnWriter(out, records);
    writer.writeRecords(options.barePairs ?? false);
    const body = out.written();
    const header = { version: writer.formatVersion, records: records.values.length, rawBodyBytes: body.length };
    return frameBlock(options.compress ? compressIfUseful(body) : body, header);
  });
}

/** The records of exactly one block. They are new on each call, and share no memory with `bytes`. */
export function decodeBlock(bytes: Uint8Array, classes: ClassRegistry, options?: DecodeOptions): unknown[] {
  const header = readHeader(bytes);
  return readRecords(rawBodyOf(bytes, header, options), header.records, classes);
}

/** Like `decodeBlock`, but records that are all plain pairs stay in columns. */
export function decodePairs(bytes: Uint8Array, classes: ClassRegistry): Batch | PairColumns {
  const header = readHeader(bytes);
  return readPairs(rawBodyOf(bytes, header), header.records, classes);
}

function rawBodyOf(bytes: Uint8Array, header: BlockHeader, options?: DecodeOptions): Uint8Array {
  const body = bodyOf(bytes, header, options?.trusted ?? false);
  return header.isCompressed ? decompress(body, header.rawBodyBytes) : body;
}

/** Opens a block that was not compressed and never left memory. It must not change while its records are read. */
export function openBlock(block: Uint8Array, classes: ClassRegistry): Batch | LazyBatch {
  return openRecords(block.subarray(HEADER_BYTES), trustedRecordCount(block), classes);
}

/** The block as `compress: true` would have made it. Shares the memory of `block` when that is no different. */
export function compressBlock(block: Uint8Array): Buffer {
  const header = readHeader(block);
  // The body is checked first, or the new checksum would vouch for damaged bytes.
  const body = bodyOf(block, header, false);
  const stored = header.isCompressed ? body : compressIfUseful(body);
  if (stored === body) return Buffer.from(block.buffer, block.byteOffset, block.length);
  return frameBlock(stored, header);
}

export function blockRecordCount(block: Uint8Array): number {
  return readHeader(block).records;
}

/** The block's length were it not compressed, header included. */
export function blockRawBytes(block: Uint8Array): number {
  return HEADER_BYTES + readHeader(block).rawBodyBytes;
}

function compressIfUseful(body: Uint8Array): Uint8Array {
  if (body.length < MIN_BYTES_TO_COMPRESS) return body;
  const compressed = brotliCompressSync(body, {
    chunkSize: body.length,
    params: { [constants.BROTLI_PARAM_QUALITY]: 0 },
  });
  return compressed.length <= body.length * MAX_COMPRESSED_RATIO ? compressed : body;
}

function decompress(body: Uint8Array, rawBytes: number): Buffer {
  try {
    // The chunk has one byte to spare, or Node would allocate a second chunk to learn that nothing follows.
    return brotliDecompressSync(body, { chunkSize: rawBytes + 1, maxOutputLength: rawBytes });
  } catch (error) {
    throw corruptBlock(`it cannot be decompressed (${messageOf(error)})`);
  }
}
