import { writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { BATCH_RECORDS, gather } from "../../src/core/batches.ts";
import { NO_CLASSES } from "../../src/core/class-registry.ts";
import { objectFileEncoder } from "../../src/formats/object/object-file.ts";
import { readSplits } from "../../src/formats/read/read-splits.ts";
import {
  contextOf,
  expectAtAnySize,
  failure,
  fileOf,
  folderOf,
  plan,
  read,
  readCounting,
  WatchedStore,
} from "./reading.ts";

const latin1 = (text) => Buffer.from(text, "latin1");
const numbered = (count) =>
  Array.from({ length: count }, (_, index) => `line ${index} ${index % 7 ? "plain" : "日本"}`);

describe("lines", () => {
  test("come once each at every split size", async () => {
    const text = "\ufeffone\r\n\r\nnaïve 🚀\r\n\ufeffa\u2028b\rc\nlast";
    await expectAtAnySize("text", text, {}, ["one", "", "naïve 🚀", "\ufeffa\u2028b\rc", "last"]);
  });

  test("equal those of a sequential read, whatever the splits and chunks", async () => {
    const texts = fc.array(fc.constantFrom("a", "bc", "é", "🚀", "\n", "\r\n", "\r"), { maxLength: 30, size: "max" });
    const sizes = fc.integer({ min: 1, max: 16 });
    const property = fc.asyncProperty(texts, sizes, sizes, fc.boolean(), async (parts, splitBytes, chunkBytes, zip) => {
      const text = parts.join("");
      const lines = text.split(text.includes("\n") ? /\r?\n/ : "\r");
      if (lines.at(-1) === "") lines.pop();
      const path = fileOf("a", zip ? gzipSync(text) : text);
      expect(await read("text", path, { splitBytes }, new WatchedStore(chunkBytes))).toEqual(lines);
    });
    await fc.assert(property, { seed: 1, numRuns: 150 });
  });

  test("may be longer than a block, a chunk and the fetch past a split's end", async () => {
    const lines = [...numbered(9000), "x".repeat(300_000), ...numbered(10)];
    const path = fileOf("a", lines.join("\n"));
    expect(await read("text", path, { splitBytes: 50_000 }, new WatchedStore(10_000))).toEqual(lines);
  });

  test("past the limit fail with their position, even when skipping", async () => {
    const path = fileOf("a.txt", "1234\n12345\n");
    expect(await read("text", path, { maxRecordBytes: 5 })).toEqual(["1234", "12345"]);
    for (const splitBytes of [1, 6, 100]) {
      const reading = read("text", path, { maxRecordBytes: 4, splitBytes, onBadRecord: "skip" });
      await expect(reading).rejects.toMatchObject(failure("TOO_LARGE", /a\.txt, line 2 \(byte 5\).*maxRecordBytes/));
    }
  });

  test("end with CR after a first line of any length", async () => {
    const lines = ["x".repeat(200_000), "b"];
    expect(await read("text", fileOf("a", lines.join("\r")), { minPartitions: 3 })).toEqual(lines);
  });

  test("that end first with CR and later with LF are refused until lineEnd says which", async () => {
    const progress = "50%\r".repeat(20_000);
    const path = fileOf("a", `${progress}done\nnext`);
    await expect(read("text", path)).rejects.toThrow('lineEnd: "\\n" or lineEnd: "\\r"');
    expect(await read("text", path, { lineEnd: "\n" })).toEqual([`${progress}done`, "next"]);
    expect((await read("text", path, { lineEnd: "\r" })).slice(-2)).toEqual(["50%", "done\nnext"]);
  });

  test("can carry their file's path", async () => {
    const folder = folderOf({ a: "1\n2", b: "", c: "3" });
    const pairs = [
      [`${folder}/a`, "1"],
      [`${folder}/a`, "2"],
      [`${folder}/c`, "3"],
    ];
    expect(await read("text", folder, { withPath: true })).toEqual(pairs);
  });
});

describe("encodings", () => {
  const mixed = latin1("ok\ncaf\xe9 \x80\nfine\n");

  test("invalid bytes fail, are skipped or are replaced, as asked", async () => {
    const reading = read("text", fileOf("a.txt", mixed), { splitBytes: 2 });
    await expect(reading).rejects.toMatchObject(failure("BAD_INPUT", /a\.txt, line 2 .*UTF-8.*encoding/));
    await expectAtAnySize("text", mixed, { onBadRecord: "skip" }, ["ok", "fine"], 1);
    await expectAtAnySize("text", mixed, { onInvalidBytes: "replace" }, ["ok", "caf\ufffd \ufffd", "fine"]);
  });

  test("older encodings are read when named", async () => {
    await expectAtAnySize("text", mixed, { encoding: "windows-1252" }, ["ok", "café €", "fine"]);
    const japanese = latin1("\x93\xfa\x96\x7b\n\x93\n\x96\x7b");
    await expectAtAnySize("text", japanese, { encoding: "shift_jis", onBadRecord: "skip" }, ["日本", "本"], 1);
  });

  test.each(["utf8", "UTF-8", "latin1", "Latin1", "utf16le", "UTF16LE", "utf-16le", "ucs2", "UCS-2"])(
    "Node's name %s reads what Node wrote under it",
    async (encoding) => {
      const written = (text: string) => Buffer.from(text, encoding as BufferEncoding);
      await expectAtAnySize("text", written("café\nZoë"), { encoding }, ["café", "Zoë"]);
      await expectAtAnySize("json", written('{"a":"é"}\n'), { encoding }, [{ a: "é" }]);
    },
  );

  test("UTF-16 is read by its byte order mark, and named without one", async () => {
    const little = Buffer.from("\ufeffabcd Ċ\r\n🚀", "utf16le");
    await expectAtAnySize("text", little, {}, ["abcd Ċ", "🚀"]);
    await expectAtAnySize("text", Buffer.from(little).swap16(), {}, ["abcd Ċ", "🚀"]);
    await expect(read("text", fileOf("a", little.subarray(2)))).rejects.toThrow(/encoding: "utf-16le"/);
    await expect(read("text", fileOf("a", little.subarray(0, -1)))).rejects.toThrow(/not valid UTF-16LE/);
  });
});

describe.each([
  ["gzip", gzipSync("one\ntwo\n".repeat(50)), gzipSync("três\n"), gzipSync("")],
  [
    "zstd",
    ...["KLUv/WSQAH0AAEBvbmUKdHdvCgEAhVMLF1N0hZc=", "KLUv/SQGMQAAdHLDqnMKl0f7Cw==", "KLUv/SQAAQAAmenYUQ=="].map(
      (frame) => Buffer.from(frame, "base64"),
    ),
  ],
])("%s", (_, first, second, empty) => {
  test("is known by its content, and all its members are read", async () => {
    const lines = [...Array(50).fill(["one", "two"]).flat(), "três"];
    await expectAtAnySize("text", Buffer.concat([first, empty, second]), {}, lines);
    expect(await read("text", fileOf("plain.gz", "text"))).toEqual(["text"]);
  });

  test("cut anywhere is an error, even when skipping", async () => {
    const whole = Buffer.concat([first, second]);
    for (let length = 4; length < whole.length; length++) {
      if (length === first.length) continue;
      const reading = read("text", fileOf("cut", whole.subarray(0, length)), { onBadRecord: "skip" });
      await expect(reading, `${length} bytes`).rejects.toMatchObject(failure("BAD_INPUT", /cut: .*cut short/));
    }
  });
});

test("gzip may end with zeros, but no member is lost behind them", async () => {
  const padded = Buffer.concat([gzipSync("a\n"), Buffer.alloc(9)]);
  expect(await read("text", fileOf("a", padded))).toEqual(["a"]);
  await expect(read("text", fileOf("a", Buffer.concat([padded, gzipSync("b\n")])))).rejects.toThrow(/damaged/);
});

describe("a partition's reader", () => {
  const text = `${numbered(200_000).join("\n")}\n`;

  test("fetches little past its split, in batches of a bounded size", async () => {
    const { scan, partitions } = await plan("text", fileOf("a", text), { splitBytes: 500_000 });
    const store = new WatchedStore();
    for await (const batch of readSplits(scan, partitions[1], contextOf(store))) {
      expect(batch.length).toBeLessThanOrEqual(BATCH_RECORDS);
    }
    expect(store.reads).toHaveLength(1);
    expect(store.bytesAsked).toBeLessThan(520_000);
  });

  test.each([
    ["plain", text],
    ["gzip", gzipSync(text, { level: 1 })],
  ])("releases a %s file when left early", async (_, content) => {
    const store = new WatchedStore(4096);
    const { scan, partitions } = await plan("text", fileOf("a", content), { minPartitions: 2 }, store);
    for await (const batch of readSplits(scan, partitions[0], contextOf(store))) {
      expect(batch[0]).toBe("line 0 日本");
      break;
    }
    expect(store.openStreams).toBe(0);
  });

  test("stops when cancelled", async () => {
    const store = new WatchedStore();
    const { scan, partitions } = await plan("text", fileOf("a", gzipSync(text, { level: 1 })));
    const cancel = new AbortController();
    const reading = async () => {
      for await (const _ of readSplits(scan, partitions[0], contextOf(store, { signal: cancel.signal })))
        cancel.abort("enough");
    };
    await expect(reading()).rejects.toBe("enough");
    expect(store.openStreams).toBe(0);
  });

  test.each([2, 100])("refuses a file that was replaced after listing (splits of %i)", async (splitBytes) => {
    const path = fileOf("a", "1\n2\n");
    const { scan, partitions } = await plan("text", path, { splitBytes });
    writeFileSync(path, "3\n4\n5\n");
    const reading = gather(readSplits(scan, partitions.at(-1), contextOf(new WatchedStore())));
    await expect(reading).rejects.toMatchObject({ code: "INPUT_CHANGED" });
  });

  test("announces each file before its records", async () => {
    const folder = folderOf({ a: "1", b: "2" });
    const { scan, partitions } = await plan("text", folder);
    const events = [];
    const context = contextOf(new WatchedStore(), { onFile: (path) => events.push(path) });
    for await (const batch of readSplits(scan, partitions[0], context)) events.push(...batch);
    expect(events).toEqual([`${folder}/a`, "1", `${folder}/b`, "2"]);
  });
});

describe("whole files", () => {
  const zipped = gzipSync("z\n");
  const folder = folderOf({ a: "\ufeffx\r\ny", b: "", c: zipped });
  const pairs = (...contents) => contents.map((content, index) => [`${folder}/${"abc"[index]}`, content]);

  test("text is expanded and loses its byte order mark", async () => {
    expect(await read("wholeText", folder, { splitBytes: 1 })).toEqual(pairs("x\r\ny", "", "z\n"));
  });

  test("text with invalid bytes is one bad record", async () => {
    const path = fileOf("a", latin1("ok\n\xff"));
    await expect(read("wholeText", path)).rejects.toThrow(/line 2.*UTF-8/);
    expect(await readCounting("wholeText", path, { onBadRecord: "skip" })).toEqual({ records: [], bad: 1 });
  });

  test("bytes are as stored", async () => {
    expect(await read("binary", folder)).toEqual(pairs(Buffer.from("\ufeffx\r\ny"), Buffer.alloc(0), zipped));
  });

  test("an object file is never split", async () => {
    const records = [1n, new Date(5), { a: [1] }];
    const encoder = objectFileEncoder(NO_CLASSES, false);
    const bytes = Buffer.concat([encoder.start(), encoder.encode(structuredClone(records)), encoder.end()]);
    expect(await read("object", folderOf({ a: bytes, b: "" }), { splitBytes: 3 })).toEqual(records);
  });
});

test("zstd with any bit changed gives an error or the right lines", async () => {
  const frame = Buffer.from("KLUv/WSQAH0AAEBvbmUKdHdvCgEAhVMLF1N0hZc=", "base64");
  const right = Array(50).fill("one two").join(" ");
  for (let bit = 4 * 8; bit < frame.length * 8; bit++) {
    const damaged = Buffer.from(frame);
    damaged[bit >> 3] ^= 1 << (bit & 7);
    const outcome = await read("text", fileOf("a.zst", damaged)).then(
      (lines) => lines.join(" "),
      (error) => error.code,
    );
    expect([right, "BAD_INPUT"]).toContain(outcome);
  }
});
