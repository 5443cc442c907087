import { detachString } from "../../../core/detach-string.ts";
import { MAX_DICTIONARY_BYTES, MOST_VALUES_WITHOUT_REPEAT, type PageEncoder, savesBytes } from "./dictionary.ts";
import { ByteValues, type PlainValues, withRoomAt } from "./plain-values.ts";

const MOST_WAITING_CHARACTERS = 256 * 1024;
/** A key's header and its place in a `Map`. */
const KEY_BYTES = 64;

/** The strings of one column chunk. While they repeat, they are looked up as they are, and only new ones are encoded. */
export class TextValues implements PageEncoder {
  /** How many the page has. */
  count = 0;
  readonly entries: ByteValues;
  readonly #plain: ByteValues;
  #waiting: string[] = [];
  #waitingCount = 0;
  #waitingCharacters = 0;
  /** The position of each entry. It is absent once the chunk is PLAIN. */
  #known: Map<string, number> | undefined = new Map();
  #positions: Int32Array = new Int32Array(0);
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

  /** It must be called between `addText` and any other method. */
  takeWaiting(): void {
    const texts = this.#waiting;
    texts.length = this.#waitingCount;
    if (this.#known) {
      this.#lookUp(texts, this.#known);
      this.#lookedUpBytes += this.#waitingCharacters + texts.length * this.#plain.lengthBytes;
      const hasNoRepeat = this.entries.count - this.#earlier.count === this.count;
      const isUseless = hasNoRepeat && this.count >= MOST_VALUES_WITHOUT_REPEAT;
      if (isUseless || this.entries.byteLength > MAX_DICTIONARY_BYTES) this.#turnPlain();
    } else {
      this.#plain.addTexts(texts);
    }
    // The next batch is likely to be as long, so its list need not grow.
    this.#waiting = new Array(texts.length);
    this.#waitingCount = 0;
    this.#waitingCharacters = 0;
  }

  encodePage(): Int32Array | PlainValues {
    const isWorthIt =
      this.count === 0 ? this.entries.count > 0 : savesBytes(this.entries, this.#earlier.byteLength, this);
    if (this.#known && !isWorthIt) this.#turnPlain();
    return this.#known ? this.#positions : this.#plain;
  }

  clearPage(): void {
    this.count = 0;
    this.#lookedUpBytes = 0;
    this.#plain.truncate(0);
    this.#earlier = { count: this.entries.count, byteLength: this.entries.byteLength };
  }

  #lookUp(texts: readonly string[], known: Map<string, number>): void {
    this.#positions = withRoomAt(this.#positions, this.count);
    const positions = this.#positions;
    const first = this.count - texts.length;
    const added: string[] = [];
    for (let index = 0; index < texts.length; index++) {
      let position = known.get(texts[index]);
      if (position === undefined) {
        position = known.size;
        known.set(detachString(texts[index]), position);
        added.push(texts[index]);
      }
      positions[first + index] = position;
    }
    this.entries.addTexts(added);
  }

  /** Spells out the page's values so far, and forgets the entries that only they use. */
  #turnPlain(): void {
    for (let index = 0; index < this.count; index++) this.#plain.addFrom(this.entries, this.#positions[index]);
    this.entries.truncate(this.#earlier.count);
    this.#known = undefined;
    this.#positions = new Int32Array(0);
    this.#lookedUpBytes = 0;
  }
}
