import { crc32 } from "node:zlib";
import { HibanaError } from "../core/errors.ts";
import { corruptBlock } from "./byte-reader.ts";

export const HEADER_BYTES = 24;

/** "HB", read as a little-endian number. */
const MAGIC = 0x4248;
/** The newest version. A block carries the oldest that can hold its records, so older releases read all they can. */
const FORMAT_VERSION = 2;
const Offset = {
  magic: 0,
  version: 2,
  compression: 3,
  bodyBytes: 4,
  rawBodyBytes: 8,
  records: 12,
  bodyCrc: 16,
  crc: 20,
};

export interface BlockHeader {
  readonly version: number;
  readonly isCompressed: boolean;
  /** The stored size of the header and the body together. */
  readonly blockBytes: number;
  readonly rawBodyBytes: number;
  readonly records: number;
  readonly bodyCrc: number;
}

/** Copies a body into a new block. It is taken to be compressed when it is shorter than `rawBodyBytes`. */
export function frameBlock(
  body: Uint8Array,
  { version, records, rawBodyBytes }: Pick<BlockHeader, "version" | "records" | "rawBodyBytes">,
): Buffer {
  // The buffer avoids Node's shared pool, because a cached block would keep the whole pool alive.
  const block = Buffer.allocUnsafeSlow(HEADER_BYTES + body.length);
  block.writeUInt16LE(MAGIC, Offset.magic);
  block.writeUInt8(version, Offset.version);
  block.writeUInt8(body.length < rawBodyBytes ? 1 : 0, Offset.compression);
  block.writeUInt32LE(body.length, Offset.bodyBytes);
  block.writeUInt32LE(rawBodyBytes, Offset.rawBodyBytes);
  block.writeUInt32LE(records, Offset.records);
  block.writeUInt32LE(crc32(body), Offset.bodyCrc);
  block.writeUInt32LE(crc32(block.subarray(0, Offset.crc)), Offset.crc);
  block.set(body, HEADER_BYTES);
  return block;
}

/** The header has its own checksum, so that a damaged length is caught before anything waits for that many bytes. */
export function readHeader(bytes: Uint8Array): BlockHeader {
  if (bytes.length < HEADER_BYTES) throw cutBlock();
  const view = new DataView(bytes.buffer, bytes.byteOffset, HEADER_BYTES);
  if (view.getUint16(Offset.magic, true) !== MAGIC) {
    throw new HibanaError(
      "CORRUPT",
      "These bytes are not a block of Hibana records. Check that saveAsObjectFile or checkpoint wrote the file.",
    );
  }
  const isIntact = view.getUint32(Offset.crc, true) === crc32(bytes.subarray(0, Offset.crc));
  const version = view.getUint8(Offset.version);
  if (version > FORMAT_VERSION) {
    throw new HibanaError(
      isIntact ? "BAD_INPUT" : "CORRUPT",
      `A block of records ${isIntact ? "has" : "is damaged, or has"} format version ${version}, from a newer Hibana. ` +
        `This one reads up to version ${FORMAT_VERSION}. Upgrade Hibana to read it.`,
    );
  }
  if (!isIntact) throw corruptBlock("its header fails its checksum");
  return {
    version,
    isCompressed: view.getUint8(Offset.compression) === 1,
    blockBytes: HEADER_BYTES + view.getUint32(Offset.bodyBytes, true),
    rawBodyBytes: view.getUint32(Offset.rawBodyBytes, true),
    records: view.getUint32(Offset.records, true),
    bodyCrc: view.getUint32(Offset.bodyCrc, true),
  };
}

/** Reads the record count from a block's header, without validating the block. */
export function trustedRecordCount(block: Uint8Array): number {
  return new DataView(block.buffer, block.byteOffset, HEADER_BYTES).getUint32(Offset.records, true);
}

/** The stored body of exactly one block. */
export function bodyOf(block: Uint8Array, header: BlockHeader, isTrusted: boolean): Uint8Array {
  if (block.length < header.blockBytes) throw cutBlock();
  if (block.length > header.blockBytes) throw corruptBlock("bytes follow its end");
  const body = block.subarray(HEADER_BYTES);
  if (!isTrusted && crc32(body) !== header.bodyCrc) throw corruptBlock("it fails its checksum");
  return body;
}

export function cutBlock(): HibanaError {
  return corruptBlock("it is cut short");
}
