import { snappyUncompressor } from "hysnappy";
import { MB } from "../../core/units.ts";
import { varintOf, viewOf } from "./bit-packing.ts";

// DuckDB writes pages of up to 100 MB. The decoder's memory holds a whole input and output, and never shrinks, so a
// large page is expanded in pieces. Compressors work on blocks of 64 KiB, and no copy reaches back across their edges.

const LARGEST_WHOLE_BYTES = 8 * MB;
const BLOCK_BYTES = 64 * 1024;
const PIECE_BYTES = 2 * BLOCK_BYTES;

const LITERAL = 0;
const SHORT_COPY = 1;
const USUAL_COPY = 2;
/** From this length on, a literal's length follows its tag. */
const LONG_LITERAL = 60;

interface Edge {
  readonly input: number;
  readonly output: number;
}

let uncompress: ReturnType<typeof snappyUncompressor> | undefined;

export function* expandSnappy(stored: Buffer, expandedBytes: number): Generator<Uint8Array> {
  const header = varintOf(expandedBytes);
  // The decoder's memory is sized by the page's header and filled by the data, so the two must agree.
  if (!header.equals(stored.subarray(0, header.length))) throw new Error("a page has two sizes");
  uncompress ??= snappyUncompressor();
  if (expandedBytes <= LARGEST_WHOLE_BYTES) return yield uncompress(stored, expandedBytes);
  const edges = pieceEdges(stored, header.length, expandedBytes);
  for (let index = 1; index < edges.length; index++) {
    const [start, end] = [edges[index - 1], edges[index]];
    const length = end.output - start.output;
    yield uncompress(Buffer.concat([varintOf(length), stored.subarray(start.input, end.input)]), length);
  }
}

/** Gives Snappy's form of some bytes that are not compressed. */
export function snappyLiteral(bytes: Uint8Array): Buffer {
  const pieces: Uint8Array[] = [varintOf(bytes.length)];
  for (let start = 0; start < bytes.length; start += BLOCK_BYTES) {
    const block = bytes.subarray(start, start + BLOCK_BYTES);
    const length = block.length - 1;
    pieces.push(Buffer.of((LONG_LITERAL + 1) << 2, length & 0xff, length >> 8), block);
  }
  return Buffer.concat(pieces);
}

/** Walks the literals and copies, and keeps only the edges that no copy crosses. */
function pieceEdges(stored: Buffer, start: number, expandedBytes: number): Edge[] {
  const view = viewOf(stored);
  const edges: Edge[] = [{ input: start, output: 0 }];
  let pieceStart = 0;
  let output = 0;
  for (let input = start; input < stored.length; ) {
    if (output % PIECE_BYTES === 0 && output > pieceStart) {
      edges.push({ input, output });
      pieceStart = output;
    }
    const tag = stored[input++];
    const kind = tag & 3;
    let length = (tag >>> 2) + 1;
    let distance = 0;
    if (kind === LITERAL) {
      if (length > LONG_LITERAL) {
        const lengthBytes = length - LONG_LITERAL;
        length = stored.readUIntLE(input, lengthBytes) + 1;
        input += lengthBytes;
      }
      input += length;
    } else if (kind === SHORT_COPY) {
      length = ((tag >>> 2) & 7) + 4;
      distance = ((tag >>> 5) << 8) | stored[input++];
    } else {
      distance = kind === USUAL_COPY ? view.getUint16(input, true) : view.getUint32(input, true);
      input += kind === USUAL_COPY ? 2 : 4;
    }
    while (output - distance < pieceStart && edges.length > 1) {
      edges.pop();
      pieceStart = edges[edges.length - 1].output;
    }
    output += length;
  }
  if (output !== expandedBytes) throw new Error("a page has two sizes");
  return [...edges, { input: stored.length, output }];
}
