import { Decompress } from "fzstd";
import xxhash, { type XXHashAPI } from "xxhash-wasm";
import { MB } from "../../core/units.ts";
import type { ByteStream } from "./byte-stream.ts";

const MAGIC = 0xfd2fb528;
const SKIPPABLE_MAGIC_PREFIX = 0x184d2a5;
const LARGEST_BLOCK_BYTES = 128 * 1024;
/** As in the zstd command. The whole window is held in memory. */
const LARGEST_WINDOW_BYTES = 128 * MB;
const REPEATED_BYTE_BLOCK = 1;

let hashing: Promise<XXHashAPI> | undefined;

interface FrameHeader {
  readonly bytes: Buffer;
  readonly hasChecksum: boolean;
}

/** fzstd expands blocks but checks nothing. So the frames are walked here, and it is given one block at a time. */
export async function* unzstd(stored: ByteStream): AsyncGenerator<Buffer> {
  while ((await stored.peek(1)).length > 0) {
    const magic = await take(stored, 4);
    if (magic.readUInt32LE() === MAGIC) yield* frameContent(stored, await frameHeader(stored, magic));
    else if (magic.readUInt32LE() >>> 4 === SKIPPABLE_MAGIC_PREFIX) await passFrame(stored);
    else throw new Error("other data follows a frame");
  }
}

async function frameHeader(stored: ByteStream, magic: Buffer): Promise<FrameHeader> {
  const [flags] = await take(stored, 1);
  const isOneSegment = (flags & 0x20) !== 0;
  const window = await take(stored, isOneSegment ? 0 : 1);
  const dictionaryId = await take(stored, [0, 1, 2, 4][flags & 3]);
  const contentSize = await take(stored, [isOneSegment ? 1 : 0, 2, 4, 8][flags >> 6]);
  if (dictionaryId.some((byte) => byte !== 0)) throw new Error("it needs a dictionary");
  const windowBytes = isOneSegment
    ? contentSize.reduceRight((size, byte) => size * 256 + byte, 0)
    : 2 ** (10 + (window[0] >> 3)) * (1 + (window[0] & 7) / 8);
  if (windowBytes > LARGEST_WINDOW_BYTES) throw new Error("it needs a window of over 128 MiB");
  const bytes = Buffer.concat([magic, Buffer.of(flags), window, dictionaryId, contentSize]);
  return { bytes, hasChecksum: (flags & 0x04) !== 0 };
}

async function* frameContent(stored: ByteStream, header: FrameHeader): AsyncGenerator<Buffer> {
  hashing ??= xxhash();
  const hash = header.hasChecksum ? (await hashing).create64() : undefined;
  const expanded: Buffer[] = [];
  const decoder = new Decompress((block) => {
    hash?.update(block);
    expanded.push(Buffer.from(block.buffer, block.byteOffset, block.length));
  });
  decoder.push(header.bytes);
  for (let isLast = false; !isLast; ) {
    yield* expanded.splice(0);
    const blockHeader = await take(stored, 3);
    const fields = blockHeader.readUIntLE(0, 3);
    const [type, size] = [(fields >> 1) & 3, fields >> 3];
    if (size > LARGEST_BLOCK_BYTES) throw new Error("a block is too long");
    isLast = (fields & 1) === 1;
    decoder.push(Buffer.concat([blockHeader, await take(stored, type === REPEATED_BYTE_BLOCK ? 1 : size)]));
  }
  const checksum = await take(stored, hash ? 4 : 0);
  decoder.push(checksum, true);
  if (hash && Number(BigInt.asUintN(32, hash.digest())) !== checksum.readUInt32LE()) {
    throw new Error("a frame fails its checksum");
  }
  yield* expanded;
}

async function passFrame(stored: ByteStream): Promise<void> {
  for (let left = (await take(stored, 4)).readUInt32LE(); left > 0; left -= LARGEST_BLOCK_BYTES) {
    await take(stored, Math.min(left, LARGEST_BLOCK_BYTES));
  }
}

async function take(stored: ByteStream, count: number): Promise<Buffer> {
  const bytes = await stored.peek(count);
  if (bytes.length < count) throw new Error("it ends inside a frame");
  stored.skip(count);
  return bytes;
}
