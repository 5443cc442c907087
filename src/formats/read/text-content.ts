import type { TextOptions } from "../../plan/file-options.ts";
import type { FileScan } from "../../plan/file-scan.ts";
import { announcedFormat, unannouncedFormat } from "./binary-formats.ts";
import { ByteStream, type Chunks } from "./byte-stream.ts";
import { compressionOf, decompress, MAGIC_BYTES } from "./compression.ts";
import { type FileBytes, HEAD_BYTES } from "./file-bytes.ts";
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

const SIGNATURE_BYTES = 16;
/** Firehose gzips what CloudWatch has gzipped already. The limit stops a file that expands to itself. */
const MOST_COMPRESSIONS = 4;
const UNMARKED_UTF16 = /^(([0-7][^0]|[1-7]0)00){4}|^(00([0-7][^0]|[1-7]0)){4}/;

/** The file's bytes, expanded if they are compressed. The caller closes them. */
export async function openExpanded(
  file: FileBytes,
  likelyEnd?: number,
): Promise<{ bytes: ByteStream; isStored: boolean }> {
  let bytes = new ByteStream(file.chunks(0, likelyEnd));
  for (let layers = 0; ; layers++) {
    const compression = compressionOf(await bytes.peek(MAGIC_BYTES));
    if (!compression) return { bytes, isStored: layers === 0 };
    if (layers === MOST_COMPRESSIONS) {
      await bytes.close();
      throw badInput(file.path, `it is compressed more than ${MOST_COMPRESSIONS} times over. Expand it first.`);
    }
    bytes = new ByteStream(decompress(bytes, compression, file));
  }
}

/** Expects to need no more than `likelyEnd` stored bytes. The caller closes `bytes`. */
export async function openText(
  scan: FileScan,
  file: FileBytes,
  likelyEnd?: number,
  needsUtf8?: boolean,
): Promise<TextContent> {
  const { path } = file;
  const { bytes, isStored } = await openExpanded(file, likelyEnd);
  try {
    const head = await bytes.peek(HEAD_BYTES);
    const signature = head.toString("hex", 0, SIGNATURE_BYTES);
    const encoding = encodingOf(signature, scan.options);
    if (!scan.options.forceText) refuseUnlessText(head, encoding, file);
    if (signature.startsWith("efbbbf")) return { bytes, encoding, bomBytes: 3, isStored };
    if (encoding.startsWith("utf-16") || (needsUtf8 && encoding !== "utf-8")) {
      const utf8 = new ByteStream(asUtf8(bytes, encoding, scan.options, path));
      return { bytes: utf8, encoding: "utf-8", bomBytes: 0, isStored: false };
    }
    return { bytes, encoding, bomBytes: 0, isStored };
  } catch (error) {
    await bytes.close();
    throw error;
  }
}

function refuseUnlessText(head: Buffer, encoding: string, { path, isSavedPart }: FileBytes): void {
  const announced = announcedFormat(head);
  if (announced) throw badInput(path, `it is ${announced}.`);
  if (encoding.startsWith("utf-16")) return;
  const signature = head.toString("hex", 0, SIGNATURE_BYTES);
  if (!isSavedPart && UNMARKED_UTF16.test(signature)) {
    const order = signature.startsWith("00") ? "be" : "le";
    throw badInput(path, `it looks like UTF-16 with no byte order mark. Set encoding: "utf-16${order}".`);
  }
  const unannounced = unannouncedFormat(head, encoding === "utf-8", isSavedPart);
  if (unannounced) throw badInput(path, `it is ${unannounced}.`);
}

function encodingOf(signature: string, options: TextOptions): string {
  if (signature.startsWith("efbbbf")) return "utf-8";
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
