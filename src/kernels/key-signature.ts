import { hashKey } from "../core/key-hash.ts";

/** Three words that stand for a key. The top byte of the last is a packed string's length, or one of the tags. */
export const SIGNATURE_WORDS = 3;
export const INTEGER_TAG: number = 0x40 << 24;
/** The only kind of signature that unequal keys can share. */
export const HASHED_TAG: number = 0x41 << 24;

const LONGEST_PACKED_CHARS = 11;

/** Holds a 32-bit integer or a short Latin-1 string whole, and the hash of any other key. */
export function writeSignature(key: unknown, words: Int32Array, at: number): void {
  if (typeof key === "string" && packString(key, words, at)) return;
  words[at + 1] = 0;
  if (typeof key === "number" && (key | 0) === key) {
    words[at] = key;
    words[at + 2] = INTEGER_TAG;
  } else if (typeof key === "bigint" && BigInt.asIntN(32, key) === key) {
    words[at] = Number(key);
    words[at + 2] = INTEGER_TAG;
  } else {
    words[at] = hashKey(key);
    words[at + 2] = HASHED_TAG;
  }
}

/** Mixed afresh, since the hashes of one partition's keys share their top bits, and those of a spill their lowest. */
export function hashOfSignature(words: Int32Array, at: number): number {
  const mixed =
    Math.imul(words[at], 0x9e3779b1) ^ Math.imul(words[at + 1], 0x85ebca6b) ^ Math.imul(words[at + 2], 0xc2b2ae35);
  return Math.imul(mixed ^ (mixed >>> 15), 0x2c1b3c6d);
}

function packString(key: string, words: Int32Array, at: number): boolean {
  const length = key.length;
  if (length > LONGEST_PACKED_CHARS) return false;
  let first = 0;
  let second = 0;
  let third = 0;
  let allBits = 0;
  for (let index = 0; index < length; index++) {
    const unit = key.charCodeAt(index);
    allBits |= unit;
    third = (third << 8) | (second >>> 24);
    second = (second << 8) | (first >>> 24);
    first = (first << 8) | unit;
  }
  words[at] = first;
  words[at + 1] = second;
  words[at + 2] = third | (length << 24);
  return allBits < 256;
}
