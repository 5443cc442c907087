/** The types of Thrift's compact protocol. A boolean field has its value in its type. */
export const THRIFT = { true: 1, false: 2, byte: 3, i16: 4, i32: 5, i64: 6, double: 7, binary: 8, list: 9, struct: 12 };
/** A list of this many items or more has its length after its first byte. */
export const LONG_LIST = 15;

const LONGEST_VARINT_BYTES = 10;
const DOUBLE_BYTES = 8;

/** Reads Thrift's compact protocol a field at a time, so that what is not needed is passed over and never built. */
export class ThriftReader {
  offset = 0;
  /** The type of the value that comes next. */
  type = 0;
  readonly #bytes: Uint8Array;

  constructor(bytes: Uint8Array) {
    this.#bytes = bytes;
  }

  /**
   * Gives the number of the field that follows `previous`, which is 0 at a struct's start. Read or skip its value next.
   * At the struct's end it gives 0.
   */
  nextField(previous: number): number {
    const header = this.#byte();
    this.type = header & 0x0f;
    if (this.type === 0) return 0;
    return header >> 4 === 0 ? this.#zigZag() : previous + (header >> 4);
  }

  /** A 64-bit integer is rounded, which no size or offset is large enough to need. */
  integer(): number {
    if (this.type < THRIFT.i16 || this.type > THRIFT.i64) throw wrongType();
    return this.#zigZag();
  }

  /** The result is not a copy. */
  binary(): Uint8Array {
    if (this.type !== THRIFT.binary) throw wrongType();
    const length = this.#varint();
    return new Uint8Array(this.#bytes.buffer, this.#bytes.byteOffset + this.#advance(length), length);
  }

  /** Enters a list of structs, and gives its length. */
  structCount(): number {
    if (this.type !== THRIFT.list) throw wrongType();
    const count = this.#listLength();
    if (count > 0 && (this.type as number) !== THRIFT.struct) throw wrongType();
    return count;
  }

  skip(): void {
    switch (this.type) {
      case THRIFT.true:
      case THRIFT.false:
        return;
      case THRIFT.byte:
        this.#advance(1);
        return;
      case THRIFT.double:
        this.#advance(DOUBLE_BYTES);
        return;
      case THRIFT.binary:
        this.#advance(this.#varint());
        return;
      case THRIFT.list:
        this.#skipItems(this.#listLength());
        return;
      case THRIFT.struct:
        while (this.nextField(1) !== 0) this.skip();
        return;
      default:
        this.integer();
    }
  }

  #skipItems(count: number): void {
    // In a list, each boolean takes a byte.
    const type = this.type <= THRIFT.false ? THRIFT.byte : this.type;
    for (let left = count; left > 0; left--) {
      this.type = type;
      this.skip();
    }
  }

  #listLength(): number {
    const header = this.#byte();
    this.type = header & 0x0f;
    return header >> 4 === LONG_LIST ? this.#varint() : header >> 4;
  }

  #zigZag(): number {
    const folded = this.#varint();
    return folded % 2 === 0 ? folded / 2 : -(folded + 1) / 2;
  }

  #varint(): number {
    let value = 0;
    for (let scale = 1, index = 0; index < LONGEST_VARINT_BYTES; index++, scale *= 0x80) {
      const byte = this.#byte();
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
    throw new Error("a number is too long");
  }

  #byte(): number {
    if (this.offset >= this.#bytes.length) throw cutShort();
    return this.#bytes[this.offset++];
  }

  /** Passes over some bytes, and gives their offset. */
  #advance(count: number): number {
    if (this.offset + count > this.#bytes.length) throw cutShort();
    this.offset += count;
    return this.offset - count;
  }
}

function wrongType(): Error {
  return new Error("a field has the wrong type");
}

function cutShort(): Error {
  return new Error("it is cut short");
}
