import zlib from "node:zlib";
import { Decompress } from "fzstd";
import type { CompressionCodec } from "hyparquet";
import { MB } from "../../core/units.ts";
import { joined } from "../read/byte-stream.ts";
import { tooFewBytes } from "./bit-packing.ts";
import { expandSnappy } from "./snappy.ts";

/** Expands one page, in one piece or several. */
export type Expander = (stored: Buffer, expandedBytes: number) => Iterable<Uint8Array>;

const LARGEST_PAGE_BYTES = 1024 * MB;
/** The fast decoder's memory holds a whole page and never shrinks, so a larger page goes to one that streams. */
const LARGEST_WHOLE_ZSTD_BYTES = 16 * MB;
const ZSTD_STEP_BYTES = 16 * 1024;
const NO_BYTES = Buffer.alloc(0);

export const UNCOMPRESSED: Expander = (stored) => [stored];

const expanders = new Map<CompressionCodec, Promise<Expander>>();

export function expanderFor(codec: CompressionCodec): Promise<Expander> {
  const expander = expanders.get(codec) ?? loadExpander(codec);
  expanders.set(codec, expander);
  return expander;
}

async function loadExpander(codec: CompressionCodec): Promise<Expander> {
  switch (codec) {
    case "UNCOMPRESSED":
      return UNCOMPRESSED;
    case "SNAPPY":
      return expandSnappy;
    case "GZIP":
      return (stored, length) => [zlib.gunzipSync(stored, { maxOutputLength: length + 1 })];
    case "BROTLI":
      return (stored, length) => [zlib.brotliDecompressSync(stored, { maxOutputLength: length + 1 })];
    case "ZSTD": {
      const decoder = new (await import("zstddec")).ZSTDDecoder();
      await decoder.init();
      return (stored, length) =>
        length <= LARGEST_WHOLE_ZSTD_BYTES ? [decoder.decode(stored, length)] : zstdInPieces(stored);
    }
    case "LZ4":
    case "LZ4_RAW": {
      const { decompressLz4, decompressLz4Raw } = await import("hyparquet-compressors");
      return (stored, length) => [(codec === "LZ4" ? decompressLz4 : decompressLz4Raw)(stored, length)];
    }
    default:
      throw new Error(`a column has the compression ${codec}`);
  }
}

function* zstdInPieces(stored: Buffer): Generator<Uint8Array> {
  const pieces: Uint8Array[] = [];
  const decoder = new Decompress((piece) => pieces.push(piece));
  for (let at = 0; at < stored.length; at += ZSTD_STEP_BYTES) {
    decoder.push(stored.subarray(at, at + ZSTD_STEP_BYTES), at + ZSTD_STEP_BYTES >= stored.length);
    yield* pieces.splice(0);
  }
}

export function bufferOf(bytes: ArrayBufferView): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

/** The expanded bytes of one page, read from first to last. A large page is expanded only as far as it is read. */
export class PageBytes {
  readonly #pieces: Iterator<Uint8Array>;
  #unexpandedBytes: number;
  #held: Buffer = NO_BYTES;

  constructor(stored: Buffer, expandedBytes: number, expand: Expander) {
    if (!(expandedBytes >= 0 && expandedBytes <= LARGEST_PAGE_BYTES)) throw new Error("a page is over 1 GiB");
    // Some codecs fail on an empty page, such as the dictionary of a column of nulls.
    this.#pieces = (expandedBytes === 0 ? [] : expand(stored, expandedBytes))[Symbol.iterator]();
    this.#unexpandedBytes = expandedBytes;
  }

  get remaining(): number {
    return this.#held.length + this.#unexpandedBytes;
  }

  /** The next bytes, at least `count` of them. */
  peek(count: number): Buffer {
    if (count <= this.#held.length) return this.#held;
    if (!(count <= this.remaining)) throw tooFewBytes();
    const pieces = this.#held.length > 0 ? [this.#held] : [];
    for (let length = this.#held.length; length < count; ) {
      const { done, value } = this.#pieces.next();
      if (done || value.length > this.#unexpandedBytes) throw new Error("a page has two sizes");
      pieces.push(bufferOf(value));
      length += value.length;
      this.#unexpandedBytes -= value.length;
    }
    this.#held = joined(pieces);
    return this.#held;
  }

  take(count: number): Buffer {
    const bytes = this.peek(count);
    this.#held = bytes.subarray(count);
    return bytes.subarray(0, count);
  }

  takeRest(): Buffer {
    return this.take(this.remaining);
  }
}
