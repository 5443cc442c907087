// Thrift's compact protocol, in which Parquet writes its page headers and footers.

const TYPE_CODES = { true: 1, false: 2, i32: 5, i64: 6, binary: 8, list: 9, struct: 12 } as const;
const LONGEST_SHORT_LIST = 14;

/** A value that has been encoded, with the type that its container must announce. */
export interface Thrift {
  readonly type: keyof typeof TYPE_CODES;
  readonly bytes: Uint8Array;
}

export function bool(value: boolean): Thrift {
  return { type: value ? "true" : "false", bytes: Buffer.alloc(0) };
}

export function i32(value: number): Thrift {
  return { type: "i32", bytes: zigzag(value) };
}

export function i64(value: number): Thrift {
  return { type: "i64", bytes: zigzag(value) };
}

export function binary(value: string | Uint8Array): Thrift {
  const bytes = typeof value === "string" ? Buffer.from(value) : value;
  return { type: "binary", bytes: Buffer.concat([varint(bytes.length), bytes]) };
}

export function list(type: Thrift["type"], items: readonly Thrift[]): Thrift {
  const code = TYPE_CODES[type];
  const header =
    items.length > LONGEST_SHORT_LIST ? [0xf0 | code, ...varint(items.length)] : [(items.length << 4) | code];
  return { type: "list", bytes: Buffer.concat([Buffer.from(header), ...items.map(({ bytes }) => bytes)]) };
}

/** Takes the fields by their ids, and leaves out those that are `undefined`. */
export function struct(fields: Readonly<Record<number, Thrift | undefined>>): Thrift {
  const pieces: Uint8Array[] = [];
  let lastId = 0;
  for (const [key, field] of Object.entries(fields)) {
    if (field === undefined) continue;
    const id = Number(key);
    const code = TYPE_CODES[field.type];
    pieces.push(Buffer.from(id - lastId > 15 ? [code, ...zigzag(id)] : [((id - lastId) << 4) | code]), field.bytes);
    lastId = id;
  }
  return { type: "struct", bytes: Buffer.concat([...pieces, Buffer.from([0])]) };
}

function zigzag(value: number): Uint8Array {
  return varint(value < 0 ? -2 * value - 1 : 2 * value);
}

function varint(value: number): Uint8Array {
  const bytes: number[] = [];
  let rest = value;
  for (; rest > 0x7f; rest = Math.floor(rest / 0x80)) bytes.push((rest & 0x7f) | 0x80);
  return Buffer.from([...bytes, rest]);
}
