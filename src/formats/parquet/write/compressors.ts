import { gzipSync } from "node:zlib";
import { snappyCompressor } from "hysnappy";
import type { ParquetCompression } from "../../../plan/save.ts";
import { snappyLiteral } from "../snappy.ts";

/** Compresses the pages of one column chunk. It gives bytes of their own, since a page's buffer is used again. */
export type Compressor = (page: Uint8Array) => Uint8Array;

/** A smaller page says little about the next. */
const LEAST_TELLING_BYTES = 1024;
const LEAST_SAVING = 1 / 32;
/** After a page that would not shrink, this many are stored as they are. */
const PAGES_BETWEEN_TRIES = 7;

const compressWithSnappy = snappyCompressor();

export function compressorFor(compression: ParquetCompression): Compressor {
  if (compression === "snappy") return sparingSnappy();
  return (page) => Buffer.from(compression === "gzip" ? gzipSync(page) : page);
}

/** Random numbers and dictionary positions do not shrink, and take Snappy longest. */
function sparingSnappy(): Compressor {
  let pagesToSkip = 0;
  return (page) => {
    if (pagesToSkip-- > 0) return snappyLiteral(page);
    const body = compressWithSnappy(page);
    const isInVain = page.length >= LEAST_TELLING_BYTES && body.length > page.length * (1 - LEAST_SAVING);
    pagesToSkip = isInVain ? PAGES_BETWEEN_TRIES : 0;
    return body;
  };
}
