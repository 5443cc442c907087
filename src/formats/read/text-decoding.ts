import { isAscii, isUtf8 } from "node:buffer";
import type { TextOptions } from "../../plan/file-scan.ts";

/** Turns whole lines into text. */
export interface Decoder {
  readonly encoding: string;
  /** False if the bytes make a record malformed. */
  accepts(bytes: Buffer): boolean;
  /** Invalid bytes become U+FFFD. */
  decode(bytes: Buffer): string;
}

export function decoderFor(encoding: string, options: TextOptions): Decoder {
  const decoder = encoding === "utf-8" ? UTF8 : legacyDecoder(encoding);
  return options.onInvalidBytes === "replace" ? { ...decoder, accepts: () => true } : decoder;
}

const UTF8: Decoder = {
  encoding: "utf-8",
  accepts: isUtf8,
  decode: (bytes) => bytes.toString(isAscii(bytes) ? "latin1" : "utf8"),
};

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
  return { encoding, accepts, decode: (bytes) => decode(bytes, false) };
}
