import { createHash } from "node:crypto";
import { deflateSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { failure, fileOf, folderOf, read } from "./reading.ts";

const bytes = (text) => Buffer.from(text, "latin1");
const noise = Buffer.concat(Array.from({ length: 8 }, (_, seed) => createHash("sha512").update(`${seed}`).digest()));
const tar = (magic) =>
  bytes(`${"a.log".padEnd(100, "\0")}${"0000644\0".repeat(7)}0`.padEnd(257, "\0") + magic.padEnd(255, "\0"));

test.each([
  ["parquetFile", bytes("PAR1\x15\x04")],
  ["objectFile", bytes("HIBANOBJ\x01\0\0\0")],
  ["zip", bytes("PK\x03\x04\x14\0")],
  ["tar archive", tar("ustar\x0000")],
  ["tar archive", tar("")],
  ["tar archive", gzipSync(tar("ustar  \0"))],
  ["7z", bytes("7z\xbc\xaf\x27\x1c\0\x04")],
  ["bzip2", bytes("BZh91AY&SY")],
  ["xz", bytes("\xfd7zXZ\0\0")],
  ["LZ4", bytes("\x04\x22\x4d\x18\x64")],
  ["LZO", bytes("\x89LZO\0\r\n\x1a\n")],
  ["deflate", deflateSync("GET /a\n")],
  ["Hadoop's Snappy codec", bytes("\0\0\0\x07\0\0\0\x09\x07\x18GET /a\n")],
  ["Hadoop's Snappy, LZ4 or LZO", bytes("\0\0\0\x07\0\0\0\x08\x70GET /a\n")],
  ["SequenceFile", bytes("SEQ\x06\x19org.apache.hadoop.io.Text\0\0")],
  ["ORC", bytes("ORC\n\x06\x12\x04\x08\x02P\0")],
  ["Avro", bytes("Obj\x01\x04\x14avro.codec\x08null")],
  ["checksum", bytes("crc\0\0\0\x02\0abcd")],
  ["binary data", bytes('\n\x03abc"\x1e\n\x04hive"\x02id2\x06bigint8\x13@\0H\x03P\0')],
  ["binary data", noise],
  ["binary data", Buffer.from(noise.filter((byte) => byte !== 0))],
  ["binary data", Buffer.alloc(100)],
])("a file that is not text is refused by its content: %s", async (cause, content) => {
  const path = fileOf("a.txt", content);
  const lenient = { onBadRecord: "skip", onInvalidBytes: "replace" };
  for (const format of ["text", "csv", "json", "wholeText"]) {
    for (const options of [lenient, { encoding: "latin1", splitBytes: 5 }]) {
      await expect(read(format, path, options)).rejects.toMatchObject(failure("BAD_INPUT", cause));
    }
  }
});

test("the name of a saved part does not excuse a codec", async () => {
  const path = fileOf("part-00000.snappy", bytes("\0\0\0\x07\0\0\0\x09\x07\x18GET /a\n"));
  await expect(read("text", path)).rejects.toThrow(/Snappy/);
});

test.each(["ORCHARD", "SEQ\x01a", "Obj\x01b", "x^2", "x\x01y\x02z\x03w", "a\0b", "\x1b[1mbold", "%PDF-like"])(
  "text that only resembles another format is read: %j",
  async (line) => {
    expect(await read("text", fileOf("a.zip", `${line}\n`))).toEqual([line]);
  },
);

test("text with control characters is read with forceText, or from a saved part", async () => {
  const line = "\0\0a\x01";
  await expect(read("text", fileOf("a", line))).rejects.toThrow("forceText: true");
  expect(await read("text", fileOf("a", line), { forceText: true })).toEqual([line]);
  await expect(read("text", fileOf("part-00000", line))).rejects.toThrow("forceText: true");
  expect(await read("text", folderOf({ "part-00000": line, _SUCCESS: "" }))).toEqual([line]);
});

test("compression within compression has a limit", async () => {
  const layers = (count) => (count === 0 ? "a" : gzipSync(layers(count - 1)));
  expect(await read("text", fileOf("a", layers(4)))).toEqual(["a"]);
  await expect(read("text", fileOf("a", layers(5)))).rejects.toThrow(/more than 4 times/);
});
