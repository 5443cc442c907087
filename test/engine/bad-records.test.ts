import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { BadRecord, Context } from "hibana";
import { expect, onTestFinished, test, vi } from "vitest";
import { newContext, newFolder, shareContext } from "../support/contexts.ts";

let sc: Context;
shareContext((context) => (sc = context));

function input(name: string, content: string | Buffer) {
  const folder = newFolder();
  const [path, saveTo] = [join(folder, name), join(folder, "bad")];
  writeFileSync(path, content);
  const saved = async () => (await sc.jsonFile<BadRecord>(saveTo).collect()).sort((a, b) => a.offset - b.offset);
  return { path, onBadRecord: { saveTo }, saved };
}

test("a bad record is saved once, whatever retries and later actions read again", async () => {
  const { path, onBadRecord, saved } = input("a.jsonl", '{"n":1}\n{"n":\n{"n":3}\n{"n":4}\noops\r\n');
  const rows = sc.jsonFile(path, { layout: "lines", onBadRecord, splitBytes: 20 });
  await rows.take(1);
  const retried = rows.mapPartitions((all, { attempt }) => (attempt === 0 ? JSON.parse("{") : all));
  expect(await Promise.all([retried.count(), rows.sortBy(({ n }) => n).count()])).toEqual([3, 3]);
  expect(await saved()).toEqual([
    { path, offset: 8, text: '{"n":', error: expect.stringContaining("cannot be read as JSON") },
    { path, offset: 30, text: "oops", error: expect.any(String) },
  ]);
});

test("bad CSV rows are saved whole, with their offsets in bytes", async () => {
  const bad = ["é,x", '"two\nlines",y', ...Array.from({ length: 300 }, (_, n) => `é${n},z`)];
  const content = `name,n\n${bad.map((row) => `ok,1\n${row}\n`).join("")}`;
  const { path, onBadRecord, saved } = input("a.csv", content);
  expect(await sc.csvFile(path, { schema: { n: "number" }, onBadRecord }).count()).toBe(bad.length);
  const expected = bad.map((row) => [Buffer.from(content).indexOf(`\n${row}\n`) + 1, row]);
  expect((await saved()).map(({ offset, text }) => [offset, text])).toEqual(expected);
});

test("a second source appends to the folder", async () => {
  const { path, onBadRecord, saved } = input("a.txt", Buffer.from("ok\nbad \xff\nok\n", "latin1"));
  await sc.textFile(path, { onBadRecord }).count();
  await sc.textFile(path, { onBadRecord }).count();
  expect((await saved()).map(({ text }) => text)).toEqual(["bad \ufffd", "bad \ufffd"]);
});

test("a folder that cannot take bad records fails the save before its commit, and no other job", async () => {
  const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const own = await newContext();
  const { path } = input("a.jsonl", '{"n":1}\noops\n');
  const out = join(newFolder(), "out");
  const rows = own.jsonFile(path, { layout: "lines", onBadRecord: { saveTo: path } });
  await expect(rows.saveAsJsonFile(out)).rejects.toThrow("is a file");
  expect([existsSync(out), await own.range(0, 2).count()]).toEqual([false, 2]);
  expect(warn.mock.lastCall?.[0]).toContain("still unsaved");
});

test("in a stream, bad records commit with their batch", async () => {
  const { path, onBadRecord, saved } = input("a.jsonl", '{"n":1}\noops\n');
  const options = { dir: join(newFolder(), "stream"), input: path };
  const run = (fails: boolean) =>
    sc.stream(options, async (batch) => {
      await sc.jsonFile(batch.files, { layout: "lines", onBadRecord }).count();
      if (fails) throw new Error("not yet");
    });
  await expect(run(true)).rejects.toThrow("not yet");
  await run(false);
  expect((await saved()).map(({ text }) => text)).toEqual(["oops"]);
});
