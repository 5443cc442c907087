import { HibanaError } from "../core/errors.ts";

export function corruptBlock(cause: string): HibanaError {
  return new HibanaError("CORRUPT", `A block of records is damaged: ${cause}. Write the data again from its source.`);
}

/** A cursor that never passes the end of its bytes. */
export class ByteReader {
  readonly bytes: Buffer;
  readonly view: DataView;
  #offset = 0;

  constructor(bytes: Uint8Array) {
    this.bytes = Buffer.isBuffer(bytes) ? bytes : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  get isAtEnd(): boolean {
    return this.#offset === this.bytes.length;
  }

  /** Moves past `count` bytes, and gives their offset. */
  take(count: number): number {
    const offset = this.#offset;
    if (count < 0 || offset + count > this.bytes.length) throw corruptBlock("a column runs past its end");
    this.#offset = offset + count;
    return offset;
  }

  peek(): number {
    return this.bytes[this.#offset];
  }

  uint8(): number {
    return this.bytes[this.take(1)];
  }

  varint(): number {
    let value = 0;
    for (let shift = 0; shift < 32; shift += 7) {
      const byte = this.uint8();
      value |= (byte & 0x7f) << shift;
      if (byte <= 0x7f) return value >>> 0;
    }
    throw corruptBlock("a length has too many digits");
  }
}
