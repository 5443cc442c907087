// Tells, from a file's first bytes alone, that it is not text.
import { isUtf8 } from "node:buffer";
import { constants, inflateSync } from "node:zlib";
import { HEAD_BYTES } from "./file-bytes.ts";

const RECOMPRESS = "which Hibana cannot expand. Expand it, or compress it with gzip or zstd instead";
const UNPACK = "Unpack it, and read the files in it";
const CONVERT = "Convert it to Parquet, CSV or JSON Lines";
const LEAVE_OUT = "Leave it out with a glob such as *.csv, or read it with binaryFiles";

/** Long enough for a tar header. */
const SIGNATURE_BYTES = 512;

/** A file's first bytes in hex, and what the file then is. */
type Signature = readonly [RegExp, string];

const SIGNATURES: readonly Signature[] = [
  [/^5041523115/, "a Parquet file. Read it with parquetFile"],
  [/^484942414e4f424a0.000000/, "an object file. Read it with objectFile"],
  [/^504b(0304|0506|0708)/, "a zip archive or an .xlsx workbook. Unpack it, or save the sheet as CSV"],
  [/^.{514}7573746172(00|202000)/, `a tar archive. ${UNPACK}`],
  [/^377abcaf271c/, `a 7z archive. ${UNPACK}`],
  [/^526172211a07/, `a RAR archive. ${UNPACK}`],
  [/^213c617263683e0a/, `an ar archive. ${UNPACK}`],
  [/^d0cf11e0a1b11ae1/, "an .xls workbook or another Office document. Save the sheet as CSV"],
  [/^4f626a01.{4,8}6176726f2e/, `an Avro file. ${CONVERT}`],
  [/^(4152524f57310000|ffffffff.{4}0000)/, `an Arrow file. ${CONVERT}`],
  [/^53514c69746520666f726d6174203300/, `an SQLite database. ${CONVERT}`],
  [/^255044462d3.2e3.(0d|0a)/, `a PDF document. ${LEAVE_OUT}`],
  [/^425a683.(314159265359|177245385090)/, `compressed with bzip2, ${RECOMPRESS}`],
  [/^fd377a585a00/, `compressed with xz, ${RECOMPRESS}`],
  [/^(04224d18|02214c18|4c5a34426c6f636b[12])/, `compressed with LZ4, ${RECOMPRESS}`],
  [/^894c5a4f000d0a1a0a/, `compressed with LZO, ${RECOMPRESS}`],
  [/^1f9d[89]/, `compressed with Unix compress (.Z), ${RECOMPRESS}`],
  [/^(ff060000734e61507059|82534e41505059)/, `compressed with Snappy, ${RECOMPRESS}`],
  [/^(fffe0000|0000feff)/, "UTF-32 text. Save it as UTF-8"],
];

/** Text may start like these too, so they only name a file that is known to be binary. */
const SHORT_SIGNATURES: readonly Signature[] = [
  [/^4f626a01/, `an Avro file. ${CONVERT}`],
  [/^4f5243/, `an ORC file. ${CONVERT}`],
  [/^5345510/, `a Hadoop SequenceFile. ${CONVERT}`],
  [/^52434601/, `a Hive RCFile. ${CONVERT}`],
  [/^0a(1b(3.){8}5f(3.){6}5f|24.{16}2d.{8}2d)/, `an Athena query's .metadata file. ${LEAVE_OUT}`],
  [/^63726300/, `a Hadoop checksum file. ${LEAVE_OUT}`],
  [/^(5d0000|4c5a495001)/, `compressed with LZMA, ${RECOMPRESS}`],
  [/^(89504e47|ffd8ff|47494638)/, `an image. ${LEAVE_OUT}`],
];

/** Archives whose headers are digits and zero bytes alone: tar before POSIX, and cpio. */
const PLAIN_ARCHIVES: readonly Signature[] = [
  [/^.{198}00(3[0-7]|20|00){56}/, `a tar archive. ${UNPACK}`],
  [/^30373037303[127](3.|[46][1-6]){70}/, `a cpio archive. ${UNPACK}`],
];

/** Tab, line feed, form feed, carriage return and escape. */
const TEXT_CONTROLS = new Set([0x09, 0x0a, 0x0c, 0x0d, 0x1b]);
/** Hive separates fields with the bytes up to 8, and DOS ends a file with 0x1a. No text format uses those between. */
const UNUSED_CONTROLS = { first: 0x0e, last: 0x19 };

/** The format that announces itself in these bytes, with what to do about it. */
export function announcedFormat(head: Buffer): string | undefined {
  return lookUp(SIGNATURES, head) ?? (isDeflate(head) ? `compressed with deflate (zlib), ${RECOMPRESS}` : undefined);
}

/**
 * What a file is whose bytes no text would hold, with what to do about it. A stray zero byte in text does not count.
 * A saved part may hold any character, so it counts only if it is not UTF-8.
 */
export function unannouncedFormat(head: Buffer, isUtf8Expected: boolean, isSavedPart: boolean): string | undefined {
  const hasZero = head.includes(0);
  const isValid = isUtf8(head.subarray(0, head.findLastIndex((byte) => byte < 0x80) + 1));
  if (isValid && !hasZero) return undefined;
  const named = lookUp(PLAIN_ARCHIVES, head) ?? hadoopCodec(head);
  if (named) return named;

  const controls = [...new Set(head.filter((byte) => byte > 0 && byte < 0x20 && !TEXT_CONTROLS.has(byte)))];
  const isBinary = hasZero
    ? head[0] === 0 || controls.length > 0 || (!isValid && isUtf8Expected)
    : controls.filter((byte) => byte >= UNUSED_CONTROLS.first && byte <= UNUSED_CONTROLS.last).length > 1;
  if (!isBinary) return undefined;
  const unknown = `binary data, not text. ${LEAVE_OUT}. If it is text with control characters, set forceText: true`;
  return lookUp(SHORT_SIGNATURES, head) ?? (isValid && isSavedPart ? undefined : unknown);
}

function lookUp(signatures: readonly Signature[], head: Buffer): string | undefined {
  const hex = head.toString("hex", 0, SIGNATURE_BYTES);
  return signatures.find(([pattern]) => pattern.test(hex))?.[1];
}

/** Text can start with zlib's two-byte header, so the bytes have to inflate as well. */
function isDeflate(head: Buffer): boolean {
  if (head.length < 2 || head[0] !== 0x78 || head.readUInt16BE(0) % 31 !== 0) return false;
  try {
    inflateSync(head, { finishFlush: head.length < HEAD_BYTES ? constants.Z_FINISH : constants.Z_SYNC_FLUSH });
    return true;
  } catch {
    return false;
  }
}

/** Hadoop's block codecs have no signature. A block starts with its length, and then its compressed length. */
function hadoopCodec(head: Buffer): string | undefined {
  const anyCodec = `compressed with Hadoop's Snappy, LZ4 or LZO codec, ${RECOMPRESS}`;
  if (head.length === 4 && head.readUInt32BE(0) === 0) return anyCodec;
  if (head.length <= 8 || head[0] !== 0 || head[4] !== 0) return undefined;
  const [length, compressedLength] = [head.readUInt32BE(0), head.readUInt32BE(4)];
  const fitsFile = head.length >= Math.min(HEAD_BYTES, 8 + compressedLength);
  if (length === 0 || compressedLength === 0 || compressedLength > 2 * length + 32 || !fitsFile) return undefined;
  // Snappy repeats the length, seven bits to a byte.
  const isSnappy = (head[8] & 0x7f) === (length & 0x7f) && head[8] >= 0x80 === length >= 0x80;
  return isSnappy ? `compressed with Hadoop's Snappy codec, ${RECOMPRESS}` : anyCodec;
}
