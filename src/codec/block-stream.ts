import { BATCH_BYTES, BATCH_RECORDS } from "../core/batches.ts";
import type { ClassRegistry } from "../core/class-registry.ts";
import { estimateBytes } from "../core/size-estimate.ts";
import { type DecodeOptions, decodeBlock, type EncodeOptions, encodeNamedRecords } from "./block.ts";
import { cutBlock, HEADER_BYTES, readHeader } from "./block-header.ts";

/** The blocks that lie end to end in `bytes`, as views of it. */
export function* splitBlocks(bytes: Uint8Array): Iterable<Uint8Array> {
  for (let start = 0; start < bytes.length; ) {
    const end = start + readHeader(bytes.subarray(start)).blockBytes;
    if (end > bytes.length) throw cutBlock();
    yield bytes.subarray(start, end);
    start = end;
  }
}

/** The blocks of a stream, wherever its chunks are cut. A block may be a view of a chunk, so chunks must not be reused. */
export async function* readBlocks(chunks: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
  let pieces: Uint8Array[] = [];
  let heldBytes = 0;
  /** The block's size is known once the whole header has arrived. */
  let blockBytes: number | undefined;

  for await (const chunk of chunks) {
    for (let offset = 0; offset < chunk.length; ) {
      if (heldBytes === 0 && chunk.length - offset >= HEADER_BYTES) {
        blockBytes = readHeader(chunk.subarray(offset)).blockBytes;
      }
      const piece = chunk.subarray(offset, offset + (blockBytes ?? HEADER_BYTES) - heldBytes);
      pieces.push(piece);
      offset += piece.length;
      heldBytes += piece.length;
      if (heldBytes === HEADER_BYTES) blockBytes ??= readHeader(Buffer.concat(pieces)).blockBytes;
      if (heldBytes === blockBytes) {
        const block = pieces.length === 1 ? piece : Buffer.concat(pieces);
        pieces = [];
        heldBytes = 0;
        blockBytes = undefined;
        yield block;
      }
    }
  }
  if (heldBytes > 0) throw cutBlock();
}

/** Encodes records as blocks of about a batch each. An empty list gives no bytes. */
export function encodeBlocks(records: readonly unknown[], classes: ClassRegistry, options?: EncodeOptions): Buffer {
  const blocks: Buffer[] = [];
  for (let start = 0; start < records.length; ) {
    const values = records.slice(start, endOfBatch(records, start));
    blocks.push(encodeNamedRecords({ values, classes, nameOf: (index) => `record[${start + index}]` }, options));
    start += values.length;
  }
  return blocks.length === 1 ? blocks[0] : Buffer.concat(blocks);
}

export function decodeBlocks(bytes: Uint8Array, classes: ClassRegistry, options?: DecodeOptions): unknown[] {
  const records: unknown[] = [];
  for (const block of splitBlocks(bytes)) {
    for (const record of decodeBlock(block, classes, options)) records.push(record);
  }
  return records;
}

function endOfBatch(records: readonly unknown[], start: number): number {
  const limit = Math.min(records.length, start + BATCH_RECORDS);
  let end = start;
  for (let bytes = 0; end < limit && bytes < BATCH_BYTES; end++) bytes += estimateBytes(records[end]);
  return end;
}
