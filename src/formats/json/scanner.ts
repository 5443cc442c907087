export const QUOTE = 0x22;
export const BACKSLASH = 0x5c;
export const COMMA = 0x2c;
export const OPEN_ARRAY = 0x5b;
export const CLOSE_ARRAY = 0x5d;
export const OPEN_OBJECT = 0x7b;
export const CLOSE_OBJECT = 0x7d;

export function isSpace(byte: number): boolean {
  return byte === 0x20 || byte === 0x0a || byte === 0x0d || byte === 0x09;
}

/** Finds where one JSON value ends, across chunks, by its brackets and strings. It checks nothing else. */
export class ValueScanner {
  #depth = 0;
  #inString = false;
  #isEscaped = false;

  /** False inside a string or brackets. */
  get mayEnd(): boolean {
    return this.#depth === 0 && !this.#inString;
  }

  /** The index just past the value, or -1 if it goes on after these bytes. */
  endIn(bytes: Buffer, from: number): number {
    for (let at = from; at < bytes.length; at++) {
      const byte = bytes[at];
      if (this.#inString) {
        if (byte === QUOTE && !this.#isEscaped) this.#inString = false;
        this.#isEscaped = byte === BACKSLASH && !this.#isEscaped;
        if (this.mayEnd) return at + 1;
      } else if (byte === QUOTE) {
        this.#inString = true;
      } else if (byte === OPEN_ARRAY || byte === OPEN_OBJECT) {
        this.#depth++;
      } else if (this.#depth === 0) {
        if (isSpace(byte) || byte === COMMA || byte === CLOSE_ARRAY) return at;
      } else if ((byte === CLOSE_ARRAY || byte === CLOSE_OBJECT) && --this.#depth === 0) {
        return at + 1;
      }
    }
    return -1;
  }
}
