// Compiling its bundle is a third of a local worker's start, so the build keeps V8's compiled code beside the bundle.
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";
import { crc32 } from "node:zlib";
import { WORKER_FILES } from "../plan/process-messages.ts";

/** A cache begins with a checksum of its source, because V8 compares only the length. */
const CHECKSUM_BYTES = 4;

/** The bundle as a function. Its lines keep their numbers. */
function wrapped(source: Buffer): string {
  return `(function (require, importThroughLauncher) {${source.toString()}\n})`;
}

/** Only the build may call this, because it sets a V8 flag. */
export function codeCacheOf(source: Buffer): Buffer {
  setFlagsFromString("--no-lazy");
  // The cache keeps this name, for stack traces and the debugger, wherever the bundle is installed.
  const script = new Script(wrapped(source), { filename: WORKER_FILES.bundle });
  // V8 accepts a cache only under the flags that were set when it was written.
  setFlagsFromString("--lazy");
  const checksum = Buffer.alloc(CHECKSUM_BYTES);
  checksum.writeUInt32LE(crc32(source));
  return Buffer.concat([checksum, script.createCachedData()]);
}

/** V8 compiles the source itself if the cache is that of other source, or of another version of Node. */
export function scriptOf(source: Buffer, cache: Buffer, filename: string): Script {
  const isOfSource = cache.readUInt32LE() === crc32(source);
  return new Script(wrapped(source), { filename, cachedData: isOfSource ? cache.subarray(CHECKSUM_BYTES) : undefined });
}
