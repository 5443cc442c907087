import { isUtf8 } from "node:buffer";
import type { TextOptions } from "../../plan/file-options.ts";

/** Turns whole lines into text. */
export interface Decoder {
  /** False if the bytes make a record malformed. */
  accepts(bytes: Buffer): boolean;
  /** Invalid bytes become U+FFFD. */
  decode(bytes: Buffer): string;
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
  const decoder: Decoder =
    encoding === "utf-8"
      ? { accepts: isUtf8, decode: (bytes) => bytes.toString() }
      : { accepts, decode: (bytes) => decode(bytes, false) };
  return options.onInvalidBytes === "replace" ? { ...decoder, accepts: () => true } : decoder;
}
