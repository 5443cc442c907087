// Fields such as a city or a path hold a few texts many times. Finding one by its bytes is quicker than making it
// again, and what follows gains too: V8 keeps a string's hash, and compares a string with itself at once.
import { isUtf8Window, utf8Between, words } from "./scan-window.ts";

const LONGEST_BYTES = 128;
const SLOT_BITS = 15;
const SLOTS = 1 << SLOT_BITS;
const MOST_TEXTS = SLOTS / 2;
/** A text that finds no slot this near to its own is not kept, so no input can make a search long. */
const MOST_PROBES = 8;
const STORED_WORDS = 2 ** 18;
/** An entry holds its text's index, its length in bytes and the bytes after its last whole word, then those words. */
const HEADER_WORDS = 3;
const MULTIPLIER = 0x9e3779b1 | 0;

/** A field may miss this many more times than it hits. It then rests for so many texts. */
const CREDIT = 4096;
const REST = 64 * CREDIT;

/** A hash table with linear probing, for all fields. A slot holds where an entry starts in `stored`, or 0. */
const slots = new Int32Array(SLOTS);
const stored = new Int32Array(STORED_WORDS);
let storedEnd = 1;
let texts: string[] = [];

/** Gives one field's texts from the scan window, for as long as they repeat. */
export class RepeatedText {
  /** Below zero, it counts the texts that are left to rest for. */
  #credit = CREDIT;

  /** The result keeps no other text alive. There is none for a text that the caller should make itself. */
  between(start: number, end: number): string | undefined {
    if (this.#credit >= 0) return end - start <= LONGEST_BYTES && isUtf8Window() ? this.#find(start, end) : undefined;
    if (++this.#credit === 0) this.#credit = CREDIT;
    return undefined;
  }

  #find(start: number, end: number): string {
    const length = end - start;
    const tailStart = end - (length & 3);
    const tail = words.getInt32(tailStart, true) & ((1 << (8 * (length & 3))) - 1);
    let hash = Math.imul(tail ^ (length << 24), MULTIPLIER);
    for (let at = start; at < tailStart; at += 4) {
      hash = Math.imul(hash ^ (hash >>> 15) ^ words.getInt32(at, true), MULTIPLIER);
    }
    for (let probe = 0; probe < MOST_PROBES; probe++) {
      const slot = ((hash >>> (32 - SLOT_BITS)) + probe) & (SLOTS - 1);
      const entry = slots[slot];
      if (entry === 0) return keep(this.#missed(start, end), slot, start, length, tail);
      if (stored[entry + 1] !== length || stored[entry + 2] !== tail) continue;
      let at = start;
      for (let word = entry + HEADER_WORDS; at < tailStart && stored[word] === words.getInt32(at, true); word++)
        at += 4;
      if (at < tailStart) continue;
      if (this.#credit < 2 * CREDIT) this.#credit++;
      return texts[stored[entry]];
    }
    return this.#missed(start, end);
  }

  #missed(start: number, end: number): string {
    if (--this.#credit < 0) this.#credit = -REST;
    return utf8Between(start, end);
  }
}

/** A full table is emptied, since the texts that repeat may have changed. */
function keep(text: string, slot: number, start: number, length: number, tail: number): string {
  const wordCount = length >> 2;
  if (texts.length === MOST_TEXTS || storedEnd + HEADER_WORDS + wordCount > STORED_WORDS) {
    slots.fill(0);
    storedEnd = 1;
    texts = [];
    return text;
  }
  slots[slot] = storedEnd;
  stored[storedEnd++] = texts.push(text) - 1;
  stored[storedEnd++] = length;
  stored[storedEnd++] = tail;
  for (let word = 0; word < wordCount; word++) stored[storedEnd++] = words.getInt32(start + 4 * word, true);
  return text;
}
