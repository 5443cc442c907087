import { HibanaError } from "../../core/errors.ts";
import { MB } from "../../core/units.ts";
import type { FileScan } from "../../plan/file-scan.ts";
import type { FileBytes } from "./file-bytes.ts";
import { RecordFault } from "./input-errors.ts";
import { CR, LF } from "./line-blocks.ts";
import { openText } from "./text-content.ts";

/** Further in than this, counting the lines before a fault would delay the failure. */
const COUNTED_BYTES = 64 * MB;

/** A `RecordFault` as an error that names the file and the position. Any other error is left as it is. */
export async function located(error: unknown, scan: FileScan, file: FileBytes): Promise<unknown> {
  if (!(error instanceof RecordFault)) return error;
  const { offset } = error;
  const line = offset <= COUNTED_BYTES ? await lineAt(offset, scan, file).catch(() => undefined) : undefined;
  const position = line === undefined ? `byte ${offset}` : `line ${line} (byte ${offset})`;
  return new HibanaError(error.code, `Cannot read ${file.path}, ${position}: ${error.message}`);
}

async function lineAt(offset: number, scan: FileScan, file: FileBytes): Promise<number> {
  const { bytes } = await openText(scan, file, offset);
  let [lineFeeds, carriageReturns, remaining] = [0, 0, offset];
  for await (const chunk of bytes) {
    lineFeeds += count(chunk.subarray(0, remaining), LF);
    carriageReturns += count(chunk.subarray(0, remaining), CR);
    remaining -= chunk.length;
    if (remaining <= 0) break;
  }
  return 1 + Math.max(lineFeeds, carriageReturns);
}

function count(bytes: Buffer, byte: number): number {
  let total = 0;
  for (let index = 0; index < bytes.length; index++) if (bytes[index] === byte) total++;
  return total;
}
