import assert from "node:assert";
import { readFileSync } from "node:fs";
import { crc32 } from "node:zlib";
import { expect, it } from "vitest";
import { blockRawBytes, blockRecordCount, compressBlock, decodeBlock, encodeBlock } from "../../src/codec/block.ts";
import { decodeBlocks, encodeBlocks, readBlocks, splitBlocks } from "../../src/codec/block-stream.ts";
import { classes, VERSION_1_BLOCKS, VERSION_2_BLOCK } from "./sample-records.ts";

const corrupt = expect.objectContaining({ code: "CORRUPT" });
const lines = Array.from({ length: 100 }, (_, i) => `a line, number ${i}`);

async function readInChunks(bytes, size) {
  async function* chunks() {
    for (let start = 0; start < bytes.length; start += size) yield bytes.subarray(start, start + size);
  }
  const blocks = [];
  for await (const block of readBlocks(chunks())) blocks.push(decodeBlock(block, classes));
  return blocks;
}

it("reads format version 1", () => {
  const stored = readFileSync(new URL("fixtures/version-1.blocks", import.meta.url));
  const blocks = Array.from(splitBlocks(stored), (block) => decodeBlock(block, classes));
  assert.deepStrictEqual(blocks, VERSION_1_BLOCKS);
  expect([blocks[7][1].cents, blocks[7][2].total, blocks[5][1].get([1])]).toEqual([250, 3, 2]);
});

it("reads format version 2", () => {
  const stored = readFileSync(new URL("fixtures/version-2.blocks", import.meta.url));
  assert.deepStrictEqual(decodeBlock(stored, classes), VERSION_2_BLOCK);
});

it("marks a block with the oldest version that holds its records", () => {
  const precise = encodeBlock([...VERSION_2_BLOCK, ...lines], classes);
  expect([encodeBlock([new Date(5)], classes)[2], precise[2], compressBlock(precise)[2]]).toEqual([1, 2, 2]);
  assert.deepStrictEqual(decodeBlock(precise, classes), [...VERSION_2_BLOCK, ...lines]);
});

it("says when a block is from a newer version", () => {
  const block = encodeBlock([1], classes);
  block[2] = 3;
  block.writeUInt32LE(crc32(block.subarray(0, 20)), 20);
  expect(() => decodeBlock(block, classes)).toThrow(/has format version 3.*Upgrade/);
});

it("decodes at any alignment, into records that share no memory with the block", () => {
  const records = [[0.5, Float64Array.of(1), Buffer.from("a"), Uint8Array.of(1), "text"]];
  const block = encodeBlock(records, classes);
  for (let offset = 0; offset < 8; offset++) {
    const shifted = new Uint8Array(offset + block.length).subarray(offset);
    shifted.set(block);
    const back = decodeBlock(shifted, classes, { trusted: true });
    shifted.fill(0);
    assert.deepStrictEqual(back, records);
  }
});

it("gives equal bytes for every NaN", () => {
  const [oddNaN] = new Float64Array(BigUint64Array.of(0xfff8_0000_0000_0123n).buffer);
  expect(encodeBlock([oddNaN], classes)).toEqual(encodeBlock([NaN], classes));
});

it("compresses only where that helps", () => {
  const plain = encodeBlock(lines, classes);
  const compressed = compressBlock(plain);
  expect(compressed.length).toBeLessThan(plain.length / 2);
  expect(compressed).toEqual(encodeBlock(lines, classes, { compress: true }));
  expect(compressBlock(compressed)).toEqual(compressed);
  expect([blockRecordCount(compressed), blockRawBytes(compressed)]).toEqual([100, plain.length]);
  expect(decodeBlock(compressed, classes)).toEqual(lines);
  expect(encodeBlock([1], classes, { compress: true })).toEqual(encodeBlock([1], classes));
});

it.each([false, true])("notices any changed byte and any cut (compress: %s)", async (compress) => {
  const block = encodeBlock(lines.slice(0, 30), classes, { compress });
  for (let at = 0; at < block.length; at++) {
    const damaged = block.map((byte, i) => (i === at ? byte ^ 0x41 : byte));
    expect(() => decodeBlock(damaged, classes)).toThrow(corrupt);
    const cut = Buffer.concat([block, block.subarray(0, Math.max(at, 1))]);
    expect(() => decodeBlock(block.subarray(0, at), classes)).toThrow(corrupt);
    expect(() => decodeBlocks(cut, classes)).toThrow(corrupt);
    await expect(readInChunks(cut, 100)).rejects.toEqual(corrupt);
  }
});

it("refuses a damaged length without reading on", async () => {
  const block = encodeBlock(lines, classes);
  block.writeUInt32LE(2 ** 31, 4);
  async function* chunks() {
    yield block;
    throw new Error("read too far");
  }
  await expect(readBlocks(chunks())[Symbol.asyncIterator]().next()).rejects.toEqual(corrupt);
});

it("finds blocks wherever a stream's chunks are cut", async () => {
  const blocks = [["a", "b"], [], [1, 2, 300]];
  const bytes = Buffer.concat(blocks.map((records) => encodeBlock(records, classes)));
  for (let size = 1; size <= bytes.length; size++) expect(await readInChunks(bytes, size)).toEqual(blocks);
});

it("bounds blocks by count and by size, and numbers records across them", () => {
  const records = [...Array(3000).keys(), ...Array(10).fill("x".repeat(400_000))];
  const bytes = encodeBlocks(records, classes);
  expect(decodeBlocks(bytes, classes)).toEqual(records);
  for (const block of splitBlocks(bytes)) {
    expect(blockRecordCount(block)).toBeLessThanOrEqual(1024);
    expect(block.length).toBeLessThan(1.5e6);
  }
  expect(decodeBlocks(encodeBlocks([], classes), classes)).toEqual([]);
  expect(() => encodeBlocks([...records, () => 1], classes)).toThrow("record[3010]");
});
