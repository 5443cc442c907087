import { isAscii, isUtf8 } from "node:buffer";
import type { TextOptions } from "../../plan/file-options.ts";

/** Turns whole lines into text. */
export interface Decoder {
  readonly encoding: string;
  /** False if the bytes make a record malformed. */
  accepts(bytes: Buffer): boolean;
  /** Invalid bytes become U+FFFD. */
  decode(bytes: Buffer): string;
  /** The same as decoding and then splitting. */
  split(bytes: Buffer, newline: string): string[];
}

/** Node's and Python's spellings, without their separators, that `TextDecoder` knows by another. */
const LABELS = new Map([
  ["utf8", "utf-8"],
  ["utf16", "utf-16le"],
  ["utf16le", "utf-16le"],
  ["ucs2", "utf-16le"],
  ["utf16be", "utf-16be"],
  ["latin1", "latin1"],
]);

/** The standard name of an encoding. Throws if there is none. */
export function encodingNamed(name: string = "utf-8"): string {
  return new TextDecoder(LABELS.get(name.toLowerCase().replace(/[-_]/g, "")) ?? name).encoding;
}

export function decoderFor(encoding: string, options: TextOptions): Decoder {
  const decoder = encoding === "utf-8" ? UTF8 : legacyDecoder(encoding);
  return options.onInvalidBytes === "replace" ? { ...decoder, accepts: () => true } : decoder;
}

const UTF8: Decoder = {
  encoding: "utf-8",
  accepts: isUtf8,
  decode: (bytes) => bytes.toString(isAscii(bytes) ? "latin1" : "utf8"),
  split: splitUtf8,
};

const NOT_ASCII = /[\x80-\xff]/g;

/**
 * One wide character would make the whole text, and every line sliced from it, two bytes a character: slower to
 * search, hash and store. So the text is taken as ASCII, and only the lines that are not are decoded again.
 */
function splitUtf8(bytes: Buffer, newline: string): string[] {
  const text = bytes.toString("latin1");
  const lines = text.split(newline);
  if (isAscii(bytes)) return lines;
  let [index, start] = [0, 0];
  for (NOT_ASCII.lastIndex = 0; NOT_ASCII.test(text); NOT_ASCII.lastIndex = start) {
    while (start + lines[index].length < NOT_ASCII.lastIndex) start += lines[index++].length + 1;
    const end = start + lines[index].length;
    lines[index++] = bytes.toString("utf8", start, end);
    start = end + 1;
  }
  return lines;
}

function legacyDecoder(encoding: string): Decoder {
  const decode = (bytes: Buffer, fatal: boolean): string => {
    const decoder = new TextDecoder(encoding, { fatal });
    // Without `stream`, some releases of Node read windows-1252 as Latin-1 and lose the euro sign.
    return decoder.decode(bytes, { stream: true }) + decoder.decode();
  };
  const accepts = (bytes: Buffer): boolean => {
    try {
      decode(bytes, true);
      return true;
    } catch {
      return false;
    }
  };
  return {
    encoding,
    accepts,
    decode: (bytes) => decode(bytes, false),
    split: (bytes, newline) => decode(bytes, false).split(newline),
  };
}
