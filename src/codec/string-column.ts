import { type ByteReader, corruptBlock } from "./byte-reader.ts";
import type { ByteWriter } from "./byte-writer.ts";
import { numberColumn, readIntegers, writeNumbers } from "./number-column.ts";
import { packedArray } from "./packed-array.ts";

/** A column stores its encoding as an index into this list. */
const ENCODINGS = ["latin1", "utf8", "utf16le"] as const;

/** Bounds what one surviving string keeps alive, and keeps each run in V8's young generation. */
const RUN_CHARACTERS = 60_000;

const BEYOND_LATIN1 = /[\u0100-\uffff]/;
const LONE_SURROGATE = /\p{Surrogate}/u;

/** Writes the lengths, then the strings joined into runs: one native call for a run, not one for each string. */
export function writeStrings(out: ByteWriter, values: readonly string[]): void {
  if (values.length === 0) return;
  const lengths = numberColumn(values.length);
  for (let index = 0; index < values.length; index++) lengths[index] = values[index].length;
  writeNumbers(out, lengths);

  for (let start = 0; start < values.length; ) {
    let end = start + 1;
    let characters = lengths[start];
    while (end < values.length && characters + lengths[end] <= RUN_CHARACTERS) characters += lengths[end++];
    out.varint(end - start);
    writeText(out, (end - start === values.length ? values : values.slice(start, end)).join(""));
    start = end;
  }
}

export function readStrings(input: ByteReader, count: number): string[] {
  if (count === 0) return [];
  const lengths = readIntegers(input, count);
  const values = packedArray<string>(count);
  for (let index = 0; index < count; ) {
    const end = index + input.varint();
    const run = readText(input);
    let position = 0;
    for (; index < end && index < count; index++) {
      const next = position + lengths[index];
      values[index] = run.substring(position, next);
      position = next;
    }
    if (position !== run.length) throw corruptBlock("its strings do not match their lengths");
  }
  return values;
}

export function writeText(out: ByteWriter, text: string): void {
  const encoding = encodingFor(text);
  const byteCount = encoding === "latin1" ? text.length : Buffer.byteLength(text, encoding);
  out.uint8(ENCODINGS.indexOf(encoding));
  out.varint(byteCount);
  const start = out.claim(byteCount);
  out.bytes.write(text, start, byteCount, encoding);
}

export function readText(input: ByteReader): string {
  const encoding = ENCODINGS[input.uint8()];
  if (encoding === undefined) throw corruptBlock("a string has an unknown encoding");
  const byteCount = input.varint();
  const start = input.take(byteCount);
  return input.bytes.toString(encoding, start, start + byteCount);
}

function encodingFor(text: string): (typeof ENCODINGS)[number] {
  if (!BEYOND_LATIN1.test(text)) return "latin1";
  return LONE_SURROGATE.test(text) ? "utf16le" : "utf8";
}
