import { HibanaError } from "../core/errors.ts";
import { MB } from "../core/units.ts";

/** Node's checksum and file functions take at most this many bytes at once. */
const MAX_BYTES = 2 ** 31 - 1024;
const INITIAL_BYTES = 64 * 1024;
const MAX_KEPT_BYTES = 8 * MB;

let idleWriter: ByteWriter | undefined;

/** A growing buffer. `bytes` and `view` are replaced as it grows, so read them after `claim`. */
export class ByteWriter {
  bytes: Buffer = Buffer.allocUnsafeSlow(INITIAL_BYTES);
  view: DataView = new DataView(this.bytes.buffer);
  length = 0;

  /** Lends an empty writer, whose memory is reused once `use` returns. */
  static borrow<T>(use: (writer: ByteWriter) => T): T {
    const writer = idleWriter ?? new ByteWriter();
    idleWriter = undefined;
    try {
      return use(writer);
    } finally {
      writer.length = 0;
      if (writer.bytes.length <= MAX_KEPT_BYTES) idleWriter = writer;
    }
  }

  /** Appends `count` bytes for the caller to fill, and gives their offset. */
  claim(count: number): number {
    const offset = this.length;
    if (offset + count > this.bytes.length) this.#grow(offset + count);
    this.length = offset + count;
    return offset;
  }

  uint8(value: number): void {
    const offset = this.claim(1);
    this.bytes[offset] = value;
  }

  /** Writes a number seven bits to a byte, lowest bits first. */
  varint(value: number): void {
    let rest = value;
    for (; rest > 0x7f; rest >>>= 7) this.uint8((rest & 0x7f) | 0x80);
    this.uint8(rest);
  }

  append(bytes: Uint8Array): void {
    const offset = this.claim(bytes.length);
    this.bytes.set(bytes, offset);
  }

  /** Gives a view of the bytes written so far, without copying them. */
  written(): Buffer {
    return this.bytes.subarray(0, this.length);
  }

  #grow(neededBytes: number): void {
    if (neededBytes > MAX_BYTES) {
      throw new HibanaError(
        "TOO_LARGE",
        "A value or block takes more than 2 GiB to store. Split it into smaller ones.",
      );
    }
    const larger = Buffer.allocUnsafeSlow(Math.min(MAX_BYTES, Math.max(neededBytes + 1024, this.bytes.length * 2)));
    larger.set(this.written());
    this.bytes = larger;
    this.view = new DataView(larger.buffer);
  }
}
