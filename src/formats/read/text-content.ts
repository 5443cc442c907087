import type { TextOptions } from "../../plan/file-options.ts";
import type { FileScan } from "../../plan/file-scan.ts";
import { ByteStream, type Chunks } from "./byte-stream.ts";
import { compressionOf, decompress, MAGIC_BYTES } from "./compression.ts";
import type { FileBytes } from "./file-bytes.ts";
import { badInput, invalidBytes } from "./input-errors.ts";
import { encodingNamed } from "./text-decoding.ts";

/** A file's text as bytes in which a line end is one byte. */
export interface TextContent {
  readonly bytes: ByteStream;
  readonly encoding: string;
  /** The length of a byte order mark at the start of `bytes`. */
  readonly bomBytes: number;
  /** Whether these are the stored bytes, so that a read can start anywhere in them. */
  readonly isStored: boolean;
}

/** A layout is decided by this much of a file, whoever reads it, so that it never depends on the splits. */
export const HEAD_BYTES = 64 * 1024;

const SIGNATURE_BYTES = 16;
const RECOMPRESS = "which Hibana cannot expand. Compress it with gzip or zstd";

/** By their first bytes, in hex. */
const OTHER_FORMATS: readonly (readonly [RegExp, string])[] = [
  [/^5041523115/, "a Parquet file. Read it with parquetFile"],
  [/^504b0304/, "a zip archive or an .xlsx workbook. Unpack it, or save the sheet as CSV"],
  [/^d0cf11e0a1b11ae1/, "an .xls workbook or another Office document. Save the sheet as CSV"],
  [/^4f626a01/, "an Avro file. Convert it to Parquet or JSON Lines"],
  [/^425a683.314159265359/, `compressed with bzip2, ${RECOMPRESS}`],
  [/^fd377a585a00/, `compressed with xz, ${RECOMPRESS}`],
  [/^04224d18/, `compressed with LZ4, ${RECOMPRESS}`],
  [/^(ff060000734e61507059|82534e41505059)/, `compressed with Snappy, ${RECOMPRESS}`],
  [/^(fffe0000|0000feff)/, "UTF-32 text. Save it as UTF-8"],
];
const UNMARKED_UTF16 = /^(([0-7][^0]|[1-7]0)00){4}|^(00([0-7][^0]|[1-7]0)){4}/;

/** The file's bytes, expanded if they are compressed. The caller closes them. */
export async function openExpanded(
  file: FileBytes,
  likelyEnd?: number,
): Promise<{ bytes: ByteStream; isStored: boolean }> {
  const stored = new ByteStream(file.chunks(0, likelyEnd));
  const compression = compressionOf(await stored.peek(MAGIC_BYTES));
  return {
    bytes: compression ? new ByteStream(decompress(stored, compression, file)) : stored,
    isStored: !compression,
  };
}

/** Expects to need no more than `likelyEnd` stored bytes. The caller closes `bytes`. */
export async function openText(scan: FileScan, file: FileBytes, likelyEnd?: number): Promise<TextContent> {
  const { path } = file;
  const { bytes, isStored } = await openExpanded(file, likelyEnd);
  try {
    const signature = (await bytes.peek(SIGNATURE_BYTES)).toString("hex");
    const other = OTHER_FORMATS.find(([pattern]) => pattern.test(signature));
    if (other) throw badInput(path, `it is ${other[1]}.`);
    if (scan.options.encoding === undefined && !file.isSavedPart && UNMARKED_UTF16.test(signature)) {
      const order = signature.startsWith("00") ? "be" : "le";
      throw badInput(path, `it looks like UTF-16 with no byte order mark. Set encoding: "utf-16${order}".`);
    }
    if (signature.startsWith("efbbbf")) return { bytes, encoding: "utf-8", bomBytes: 3, isStored };
    const encoding = encodingOf(signature, scan.options);
    // JSON's brackets and backslashes are found by byte, and some encodings use those bytes inside characters.
    if (encoding.startsWith("utf-16") || (scan.format === "json" && encoding !== "utf-8")) {
      const utf8 = new ByteStream(asUtf8(bytes, encoding, scan.options, path));
      return { bytes: utf8, encoding: "utf-8", bomBytes: 0, isStored: false };
    }
    return { bytes, encoding, bomBytes: 0, isStored };
  } catch (error) {
    await bytes.close();
    throw error;
  }
}

function encodingOf(signature: string, options: TextOptions): string {
  if (signature.startsWith("fffe")) return "utf-16le";
  if (signature.startsWith("feff")) return "utf-16be";
  return encodingNamed(options.encoding);
}

async function* asUtf8(chunks: Chunks, encoding: string, options: TextOptions, path: string): AsyncGenerator<Buffer> {
  const decoder = new TextDecoder(encoding, { fatal: options.onInvalidBytes !== "replace" });
  const convert = (chunk?: Buffer): Buffer => {
    try {
      return Buffer.from(decoder.decode(chunk, { stream: chunk !== undefined }));
    } catch (error) {
      throw badInput(path, invalidBytes(encoding), error);
    }
  };
  for await (const chunk of chunks) yield convert(chunk);
  yield convert();
}
