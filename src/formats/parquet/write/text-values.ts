import { detachString } from "../../../core/detach-string.ts";
import type { StoredValues } from "../encodings.ts";
import { MAX_DICTIONARY_BYTES, MOST_VALUES_WITHOUT_REPEAT, type PageEncoder, savesBytes } from "./dictionary.ts";
import { ByteValues, LONG_PAGE_BYTES, type PlainValues, withRoomAt } from "./plain-values.ts";

const MOST_WAITING_CHARACTERS = 256 * 1024;
/** A key's header and its place in a `Map`. */
const KEY_BYTES = 64;
const UNSEEN = -1;

/** The strings of one column chunk. While they repeat, they are looked up as they are, and only new ones are encoded. */
export class TextValues implements PageEncoder {
  /** How many the page has. */
  count = 0;
  /** This is read after every record, so it is kept and not worked out. */
  isLong = false;
  readonly entries: ByteValues;
  readonly #plain: ByteValues;
  #waiting: string[] = [];
  #waitingCount = 0;
  #waitingCharacters = 0;
  /** The position of each entry. It is absent once the chunk is PLAIN. */
  #known: Map<string, number> | undefined = new Map();
  #positions: Int32Array = new Int32Array(0);
  /** The input's dictionary that was met last, and the position here of each of its texts. */
  #shared: { readonly texts: readonly string[]; readonly positions: Int32Array } | undefined;
  /** The bytes that the page's looked-up values would take as PLAIN, counting one for each character. */
  #lookedUpBytes = 0;
  /** The size of `entries` when the page began. */
  #earlier = { count: 0, byteLength: 0 };

  constructor(field: string) {
    this.entries = new ByteValues(false, field);
    this.#plain = new ByteValues(false, field);
  }

  get byteLength(): number {
    return this.#lookedUpBytes + this.#plain.byteLength;
  }

  get heldBytes(): number {
    const keys = this.#known ? 2 * this.entries.byteLength + this.#known.size * KEY_BYTES : 0;
    return 2 * this.#plain.byteLength + this.#positions.byteLength + this.entries.byteLength + keys;
  }

  addText(text: string): void {
    this.count++;
    this.#waiting[this.#waitingCount++] = text;
    this.#waitingCharacters += text.length;
    if (this.#waitingCharacters > MOST_WAITING_CHARACTERS) this.takeWaiting();
  }

  get isPlain(): boolean {
    return this.#known === undefined;
  }

  /** Adds stored values that are known to be UTF-8, to a chunk that is PLAIN. */
  addPicked(stored: StoredValues, picks: Int32Array): void {
    this.takeWaiting();
    this.#plain.addPicked(stored, picks);
    this.count += picks.length;
  }

  /** Adds picks from an input's dictionary. Each of its texts is looked up only once. */
  addShared(texts: readonly string[], picks: Int32Array): void {
    const count = picks.length;
    this.takeWaiting();
    const known = this.#known;
    if (!known) {
      for (let index = 0; index < count; index++) this.addText(texts[picks[index]]);
      return;
    }
    if (this.#shared?.texts !== texts) this.#shared = { texts, positions: new Int32Array(texts.length).fill(UNSEEN) };
    const sharedPositions = this.#shared.positions;
    const positions = this.#withRoomFor(this.count + count);
    const first = this.count;
    const added: string[] = [];
    let characters = 0;
    for (let index = 0; index < count; index++) {
      const pick = picks[index];
      if (sharedPositions[pick] === UNSEEN) sharedPositions[pick] = positionOf(texts[pick], known, added);
      positions[first + index] = sharedPositions[pick];
      characters += texts[pick].length;
    }
    this.count += count;
    this.#afterLookUp(added, count, characters);
  }

  /** It must be called between `addText` and any method that adds no value. */
  takeWaiting(): void {
    if (this.#waitingCount === 0) return;
    const texts = this.#waiting;
    texts.length = this.#waitingCount;
    if (this.#known) {
      this.#lookUp(texts, this.#known);
    } else {
      this.#plain.addTexts(texts);
    }
    // The next batch is likely to be as long, so its list need not grow.
    this.#waiting = new Array(texts.length);
    this.#waitingCount = 0;
    this.#waitingCharacters = 0;
    this.isLong = this.byteLength > LONG_PAGE_BYTES;
  }

  encodePage(): Int32Array | PlainValues {
    const isWorthIt =
      this.count === 0 ? this.entries.count > 0 : savesBytes(this.entries, this.#earlier.byteLength, this);
    if (this.#known && !isWorthIt) this.#turnPlain();
    return this.#known ? this.#positions : this.#plain;
  }

  clearPage(): void {
    this.count = 0;
    this.isLong = false;
    this.#lookedUpBytes = 0;
    this.#plain.truncate(0);
    this.#earlier = { count: this.entries.count, byteLength: this.entries.byteLength };
  }

  #lookUp(texts: readonly string[], known: Map<string, number>): void {
    const positions = this.#withRoomFor(this.count);
    const first = this.count - texts.length;
    const added: string[] = [];
    for (let index = 0; index < texts.length; index++)
      positions[first + index] = positionOf(texts[index], known, added);
    this.#afterLookUp(added, texts.length, this.#waitingCharacters);
  }

  #withRoomFor(count: number): Int32Array {
    this.#positions = withRoomAt(this.#positions, count);
    return this.#positions;
  }

  /** Follows the look-up of so many texts, of which those that are `added` were new. */
  #afterLookUp(added: readonly string[], count: number, characters: number): void {
    this.entries.addTexts(added);
    this.#lookedUpBytes += characters + count * this.#plain.lengthBytes;
    const hasNoRepeat = this.entries.count - this.#earlier.count === this.count;
    const isUseless = hasNoRepeat && this.count >= MOST_VALUES_WITHOUT_REPEAT;
    if (isUseless || this.entries.byteLength > MAX_DICTIONARY_BYTES) this.#turnPlain();
  }

  /** Spells out the page's values so far, and forgets the entries that only they use. */
  #turnPlain(): void {
    for (let index = 0; index < this.count; index++) this.#plain.addFrom(this.entries, this.#positions[index]);
    this.entries.truncate(this.#earlier.count);
    this.#known = undefined;
    this.#shared = undefined;
    this.#positions = new Int32Array(0);
    this.#lookedUpBytes = 0;
  }
}

/** A text that is new joins `known` and `added`. */
function positionOf(text: string, known: Map<string, number>, added: string[]): number {
  const position = known.get(text);
  if (position !== undefined) return position;
  added.push(text);
  return known.set(detachString(text), known.size).size - 1;
}
