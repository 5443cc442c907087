import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { HibanaError, messageOf } from "../../core/errors.ts";
import { ByteStream, type Chunks } from "./byte-stream.ts";
import type { FileBytes } from "./file-bytes.ts";
import { badInput } from "./input-errors.ts";

export type Compression = "gzip" | "zstd";

export const MAGIC_BYTES = 4;
const INFLATED_CHUNK_BYTES = 256 * 1024;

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
    if (compression === "gzip") return yield* gunzip(counted());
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

async function* gunzip(chunks: Chunks): AsyncGenerator<Buffer> {
  let [offered, dataEnd] = [0, 0];
  async function* watched(): AsyncGenerator<Buffer> {
    for await (const chunk of chunks) {
      const last = chunk.findLastIndex((byte) => byte !== 0);
      if (last >= 0) dataEnd = offered + last + 1;
      offered += chunk.length;
      yield chunk;
    }
  }
  const inflater = createGunzip({ chunkSize: INFLATED_CHUNK_BYTES });
  // Failures reach the reader through the stream that it iterates.
  yield* pipeline(Readable.from(watched(), { objectMode: false }), inflater, () => {});
  // zlib takes a zero after a member for padding, and drops whatever follows.
  if (inflater.bytesWritten < dataEnd) throw new Error("more data follows a run of zeros");
}
