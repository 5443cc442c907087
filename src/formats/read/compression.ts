import { pipeline, Readable, type TransformOptions } from "node:stream";
import { createGunzip, type ZlibOptions } from "node:zlib";
import { HibanaError, messageOf } from "../../core/errors.ts";
import { MB } from "../../core/units.ts";
import { ByteStream, type Chunks } from "./byte-stream.ts";
import type { FileBytes } from "./file-bytes.ts";
import { badInput } from "./input-errors.ts";

export type Compression = "gzip" | "zstd";

export const MAGIC_BYTES = 4;
/** zlib inflates one chunk on another thread, and starts the next only when this thread is free. So chunks are large. */
const INFLATED_CHUNK_BYTES = { least: 64 * 1024, most: MB };
const USUAL_EXPANSION = 8;
/** This many chunks may wait on either side of zlib, so that it works while earlier ones are parsed. */
const CHUNKS_AHEAD = 3;

export function compressionOf(head: Buffer): Compression | undefined {
  if (head[0] === 0x1f && head[1] === 0x8b) return "gzip";
  if (head.length < MAGIC_BYTES) return undefined;
  const magic = head.readUInt32LE(0);
  const isSkippableFrame = magic >>> 4 === 0x184d2a5;
  return magic === 0xfd2fb528 || isSkippableFrame ? "zstd" : undefined;
}

export async function* decompress(
  stored: ByteStream,
  compression: Compression,
  file: FileBytes,
): AsyncGenerator<Buffer> {
  let bytesRead = 0;
  async function* counted(): AsyncGenerator<Buffer> {
    for await (const chunk of stored) {
      bytesRead += chunk.length;
      yield chunk;
    }
  }
  try {
    if (compression === "gzip") return yield* gunzip(counted(), file.size);
    const { unzstd } = await import("./zstd-frames.ts");
    yield* unzstd(new ByteStream(counted()));
  } catch (error) {
    if (error instanceof HibanaError || file.isAborted) throw error;
    const problem = `the ${compression} data is cut short or damaged at or before byte ${bytesRead}`;
    throw badInput(file.path, `${problem} (${messageOf(error)}). Fetch or write the file again.`, error);
  } finally {
    await stored.close();
  }
}

async function* gunzip(chunks: Chunks, fileBytes: number): AsyncGenerator<Buffer> {
  let [offered, dataEnd] = [0, 0];
  async function* watched(): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) {
      const last = chunk.findLastIndex((byte) => byte !== 0);
      if (last >= 0) dataEnd = offered + last + 1;
      offered += chunk.length;
      yield chunk;
    }
  }
  const { least, most } = INFLATED_CHUNK_BYTES;
  const chunkSize = Math.min(Math.max(least, fileBytes * USUAL_EXPANSION), most);
  const options: ZlibOptions & TransformOptions = { chunkSize, highWaterMark: CHUNKS_AHEAD * chunkSize };
  const inflater = createGunzip(options);
  // Failures reach the reader through the stream that it iterates.
  yield* pipeline(Readable.from(watched(), { objectMode: false }), inflater, () => {});
  // zlib takes a zero after a member for padding, and drops whatever follows.
  if (inflater.bytesWritten < dataEnd) throw new Error("more data follows a run of zeros");
}
