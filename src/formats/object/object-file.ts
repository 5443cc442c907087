// An object file is a header, blocks of records laid end to end, and a trailer:
//   "HIBANOBJ", format version (uint32) | block ... | record count (uint64), "HIBANEND"
// Numbers are little-endian. Blocks carry their own checksums; the trailer shows a file that is cut between two.
import { decodeBlock } from "../../codec/block.ts";
import { encodeBlocks, readBlocks } from "../../codec/block-stream.ts";
import type { Batch, Batches } from "../../core/batches.ts";
import type { ClassRegistry } from "../../core/class-registry.ts";
import { HibanaError, hasCode } from "../../core/errors.ts";
import type { FileEncoder } from "../write/file-encoder.ts";

const FORMAT_VERSION = 1;
const HEADER_MAGIC = Buffer.from("HIBANOBJ");
const TRAILER_MAGIC = Buffer.from("HIBANEND");
const HEADER_BYTES = HEADER_MAGIC.length + 4;
const TRAILER_BYTES = 8 + TRAILER_MAGIC.length;

export function objectFileEncoder(classes: ClassRegistry, compress: boolean): FileEncoder {
  let count = 0;
  return {
    start(): Uint8Array {
      const header = Buffer.concat([HEADER_MAGIC], HEADER_BYTES);
      header.writeUInt32LE(FORMAT_VERSION, HEADER_MAGIC.length);
      return header;
    },
    encode(records: Batch): Uint8Array {
      count += records.length;
      return encodeBlocks(records, classes, { compress });
    },
    end: () => trailerFor(count),
  };
}

export async function* readObjectFile(
  chunks: AsyncIterable<Uint8Array>,
  path: string,
  classes: ClassRegistry,
): Batches {
  const tail = { bytes: Buffer.alloc(0) };
  let count = 0;
  try {
    for await (const block of readBlocks(bodyOf(chunks, path, tail))) {
      const records = decodeBlock(block, classes);
      count += records.length;
      yield records;
    }
  } catch (cause) {
    if (!hasCode(cause, "CORRUPT")) throw cause;
    throw new HibanaError("BAD_INPUT", `The object file ${path} is cut or damaged. ${cause.message}`, { cause });
  }
  if (!tail.bytes.equals(trailerFor(count))) throw cutShort(path);
}

function trailerFor(count: number): Buffer {
  const countBytes = Buffer.alloc(8);
  countBytes.writeBigUInt64LE(BigInt(count));
  return Buffer.concat([countBytes, TRAILER_MAGIC]);
}

/** The bytes between header and trailer. The last bytes seen wait in `tail`, since they may be the trailer. */
async function* bodyOf(
  chunks: AsyncIterable<Uint8Array>,
  path: string,
  tail: { bytes: Buffer },
): AsyncGenerator<Uint8Array> {
  let hasHeader = false;
  for await (const chunk of chunks) {
    let bytes = Buffer.concat([tail.bytes, chunk]);
    if (!hasHeader && bytes.length >= HEADER_BYTES) {
      checkHeader(bytes, path);
      hasHeader = true;
      bytes = bytes.subarray(HEADER_BYTES);
    }
    const bodyBytes = Math.max(0, bytes.length - TRAILER_BYTES);
    tail.bytes = bytes.subarray(bodyBytes);
    yield bytes.subarray(0, bodyBytes);
  }
  if (!hasHeader) throw tail.bytes.length === 0 ? cutShort(path) : notAnObjectFile(path);
}

function checkHeader(bytes: Buffer, path: string): void {
  if (!bytes.subarray(0, HEADER_MAGIC.length).equals(HEADER_MAGIC)) throw notAnObjectFile(path);
  const version = bytes.readUInt32LE(HEADER_MAGIC.length);
  if (version === FORMAT_VERSION) return;
  const message = `The object file ${path} has format version ${version}, and this Hibana reads ${FORMAT_VERSION}.`;
  throw new HibanaError("BAD_INPUT", `${message} Upgrade Hibana.`);
}

function notAnObjectFile(path: string): HibanaError {
  return new HibanaError("BAD_INPUT", `${path} is not an object file. objectFile reads what saveAsObjectFile wrote.`);
}

function cutShort(path: string): HibanaError {
  return new HibanaError("BAD_INPUT", `The object file ${path} is cut or damaged: its end is missing. Save it again.`);
}
