import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import type { Context } from "hibana";
import { expect, test } from "vitest";
import { seededRandom } from "../../src/core/random.ts";
import { CommitLog } from "../../src/streams/commit-log.ts";
import { type FileChanges, ProcessedFiles } from "../../src/streams/processed-files.ts";
import { StreamFolder } from "../../src/streams/stream-folder.ts";
import { add, batchesOf, countsAndWords, countWords, put, store } from "../engine/support/streams-contract.ts";
import { newFolder, shareContext } from "../support/contexts.ts";

let sc: Context;
shareContext((context) => (sc = context));

const namesIn = async (folder: string) => (await store.list(folder)).map(({ url }) => relative(folder, url));

test("a stream folder of format version 1 opens, with its processed files, its open batch and its states", async () => {
  const dir = newFolder();
  cpSync(join(import.meta.dirname, "fixtures/stream-version-1"), `${dir}/stream`, { recursive: true });
  const folder = new StreamFolder(store, `${dir}/stream`);
  const { position } = await CommitLog.open(folder);
  const processed = (await ProcessedFiles.read(folder, position.processed)).toMap();
  expect([...processed.keys()]).toEqual(["/tmp/logs/a.txt", "/tmp/logs/b.txt"]);
  expect(position).toMatchObject({ batches: 2, files: 2, open: { files: [{ path: "/tmp/logs/c.txt", bytes: 4 }] } });

  await put(`${dir}/in/d.txt`, "x 1\nx 12\n");
  const windows: unknown[] = [];
  const result = await sc.stream({ dir: `${dir}/stream`, input: `${dir}/in`, flush: true }, async (batch) => {
    const triples = sc
      .textFile(batch.files)
      .map((line): [string, number, number] => [line[0], Number(line.slice(2)), 1]);
    batch.reduceByKey(
      "counts",
      triples.map(([key]): [string, number] => [key, 1]),
      add,
    );
    const { closed } = batch.reduceByWindow("tens", triples, add, { size: 10, lateness: 0 });
    windows.push(...(await closed.map(({ key, start, value }) => `${key} ${Number(start)} ${value}`).collect()));
  });
  expect(result).toEqual({ batches: 2, files: 1, lateRecords: 1 });
  expect(windows.sort()).toEqual(["x 10 2", "y 10 1"]);
  expect((await sc.streamState(`${dir}/stream`, "counts").collect()).sort()).toEqual([
    ["x", 4],
    ["y", 1],
  ]);
});

const HARMS = {
  deleted: (path) => rmSync(path),
  "cut short": (path) => writeFileSync(path, readFileSync(path).subarray(0, -9)),
  "changed by one digit": (path) =>
    writeFileSync(path, readFileSync(path, "utf8").replace(/"(batches|bytes)":\d/, '"$1":9')),
};

test.each(Object.entries(HARMS))("a folder whose log or list of files is %s is refused", async (_, harm) => {
  const dir = newFolder();
  for (const name of ["a", "b", "c", "d"]) await put(`${dir}/in/${name}`, "x\n");
  await batchesOf(sc, dir, { maxFiles: 1 });
  const documents = await namesIn(`${dir}/stream`);
  expect(documents).toHaveLength(3);
  for (const name of documents) {
    const path = `${dir}/stream/${name}`;
    const whole = readFileSync(path);
    harm(path);
    await expect(batchesOf(sc, dir), name).rejects.toMatchObject({ code: "CORRUPT" });
    writeFileSync(path, whole);
  }
  expect(await batchesOf(sc, dir)).toEqual([]);
});

test("a folder that has lost its state, holds other things, or is from a later release is refused", async () => {
  const [dir, other, later] = [newFolder(), newFolder(), newFolder()];
  await put(`${dir}/in/a.txt`, "x\n");
  await countWords(sc, dir);
  rmSync(`${dir}/stream/state`, { recursive: true });
  await put(`${dir}/in/b.txt`, "y\n");
  await expect(countWords(sc, dir)).rejects.toMatchObject({ code: "CORRUPT" });

  await put(`${other}/stream/notes.txt`, "mine");
  await expect(countWords(sc, other)).rejects.toThrow("choose another dir");
  expect(await namesIn(other)).toEqual(["stream/notes.txt"]);

  await put(`${later}/stream/log/000000000007.json`, '{"format":"hibana-stream","version":2}');
  await expect(countWords(sc, later)).rejects.toThrow("Upgrade Hibana");
  await expect(countsAndWords(sc, newFolder())).rejects.toThrow("There is no stream in");
});

test("a run whose put lands on a number that was freed learns that it was overtaken, and nobody obeys it", async () => {
  const folder = new StreamFolder(store, newFolder());
  const [paused, other] = [await CommitLog.open(folder), await CommitLog.open(folder)];
  for (const batches of [1, 2]) await other.append({ ...other.position, batches });
  await expect(paused.tryAppend({ ...paused.position, batches: 9 })).rejects.toMatchObject({ code: "STREAM_IN_USE" });
  await other.confirm();
  expect((await CommitLog.open(folder)).position.batches).toBe(2);
  expect(await namesIn(folder.dir)).toEqual(["log/000000000001.json"]);
});

test("the set of processed files equals a plain map, and stays small while files come and go", async () => {
  const folder = new StreamFolder(store, newFolder());
  const [random, expected] = [seededRandom(1), new Map()];
  let processed = await ProcessedFiles.read(folder, []);
  let largestBytes = 0;
  for (let entry = 0; entry < 200; entry++) {
    const changes: FileChanges = new Map();
    for (const path of expected.keys()) if (random() < 0.05) changes.set(path, null);
    for (const path of [`/in/${entry}`, `/in/${Math.floor(random() * entry)}`]) {
      changes.set(path, { path, bytes: 1, version: String(entry) });
    }
    for (const [path, file] of changes) file ? expected.set(path, file) : expected.delete(path);
    processed = await processed.with(changes, entry, "a1");
    await processed.removeUnneeded(entry);

    const objects = await store.list(folder.dir);
    expect(objects.length).toBeLessThanOrEqual(6);
    largestBytes = Math.max(largestBytes, objects.map(({ bytes }) => bytes).reduce(add));
    expect((await ProcessedFiles.read(folder, processed.segmentNames)).toMap()).toEqual(expected);
  }
  // About 40 files are in the set at a time. All 200 would take over 9,000 bytes.
  expect(largestBytes).toBeLessThan(7000);
});

test("a folder that has lost its state is refused also by a pass with nothing new", async () => {
  const dir = newFolder();
  await put(`${dir}/in/a`, "x\n");
  await countWords(sc, dir);
  rmSync(`${dir}/stream/state`, { recursive: true });
  await expect(countWords(sc, dir)).rejects.toMatchObject({ code: "CORRUPT" });
});
