import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { Context } from "hibana";
import { expect, test } from "vitest";
import { AnyStore } from "../../../src/storage/any-store.ts";
import { newFolder as newLocalFolder } from "../../support/contexts.ts";

export const store = new AnyStore();
export const put = (url: string, text: string) => store.write(url, Buffer.from(text));
export const add = (a, b) => a + b;
export const namesOf = (paths: string[]) => paths.map((path) => path.slice(path.lastIndexOf("/") + 1));

/** Counts the words of `dir/in` into the state "counts", and appends them to `dir/out`. */
export function countWords(sc: Context, dir: string, options = {}, afterwards?: (batch) => unknown) {
  return sc.stream({ dir: `${dir}/stream`, input: `${dir}/in`, ...options }, async (batch) => {
    const words = sc.textFile(batch.files).flatMap((line) => line.split(" "));
    const ones = words.map((word): [string, number] => [word, 1]);
    batch.reduceByKey("counts", ones, add);
    await words.saveAsTextFile(`${dir}/out`, { append: true });
    await afterwards?.(batch);
  });
}

export async function countsAndWords(sc: Context, dir: string) {
  const counts = Object.fromEntries(await sc.streamState<string, number>(`${dir}/stream`, "counts").collect());
  return { counts, words: (await sc.textFile(`${dir}/out`).collect()).sort().join(" ") };
}

/** Runs a pass whose function does nothing, and gives the names of each batch's files. */
export async function batchesOf(sc: Context, dir: string, options = {}) {
  const batches: string[][] = [];
  await sc.stream({ dir: `${dir}/stream`, input: `${dir}/in`, ...options }, ({ files }) =>
    batches.push(namesOf(files)),
  );
  return batches;
}

/** What a stream does on every backend, whether its folders are on disk or on S3. */
export function streamsContract(context: () => Context, newFolder: () => string): void {
  test("each file is processed once, and a pass with nothing new runs no job", async () => {
    const [sc, dir] = [context(), newFolder()];
    expect(await countWords(sc, dir)).toEqual({ batches: 0, files: 0, lateRecords: 0 });
    await put(`${dir}/in/b.txt`, "x y\n");
    expect(await countWords(sc, dir)).toEqual({ batches: 1, files: 1, lateRecords: 0 });

    const [jobs, objects] = [sc.jobs.length, await store.list(dir)];
    expect(await countWords(sc, dir)).toMatchObject({ batches: 0 });
    expect([sc.jobs.length, await store.list(dir)]).toEqual([jobs, objects]);

    await put(`${dir}/in/[b].txt`, "x z\n");
    await countWords(sc, dir);
    expect(await countsAndWords(sc, dir)).toEqual({ counts: { x: 2, y: 1, z: 1 }, words: "x x y z" });
  });

  test("a batch that fails leaves nothing, and runs again with the same id and files", async () => {
    const [sc, dir] = [context(), newFolder()];
    await put(`${dir}/in/a.txt`, "x\n");
    await countWords(sc, dir);
    await put(`${dir}/in/b.txt`, "x y\n");
    await expect(countWords(sc, dir, {}, () => Promise.reject(new Error("no")))).rejects.toThrow("no");
    expect(await countsAndWords(sc, dir)).toEqual({ counts: { x: 1 }, words: "x" });

    await put(`${dir}/in/c.txt`, "z\n");
    const batches: unknown[] = [];
    await countWords(sc, dir, {}, ({ id, files }) => batches.push([id, ...namesOf(files)]));
    expect(batches).toEqual([
      [1, "b.txt"],
      [2, "c.txt"],
    ]);
    expect(await countsAndWords(sc, dir)).toEqual({ counts: { x: 2, y: 1, z: 1 }, words: "x x y z" });
  });

  test("of two runs on one dir, the later goes on and the earlier says so", async () => {
    const [sc, dir] = [context(), newFolder()];
    await put(`${dir}/in/a.txt`, "x y\n");
    const overtaken = countWords(sc, dir, {}, () => countWords(sc, dir));
    await expect(overtaken).rejects.toMatchObject({
      code: "STREAM_IN_USE",
      message: expect.stringMatching(/Another run/),
    });
    expect(await countsAndWords(sc, dir)).toEqual({ counts: { x: 1, y: 1 }, words: "x y" });
  });

  test("the same bytes again are no change, other bytes are, and a path that left is new when it returns", async () => {
    const [sc, dir] = [context(), newFolder()];
    const file = `${dir}/in/a.txt`;
    await put(file, "x\n");
    await batchesOf(sc, dir);
    await put(file, "x\n");
    expect(await batchesOf(sc, dir)).toEqual([]);

    await put(file, "y\n");
    await expect(batchesOf(sc, dir)).rejects.toMatchObject({
      code: "INPUT_CHANGED",
      message: expect.stringMatching(/a\.txt.*onChangedFile/),
    });
    expect(await batchesOf(sc, dir, { onChangedFile: "ignore" })).toEqual([]);
    expect(await batchesOf(sc, dir, { onChangedFile: "reread" })).toEqual([["a.txt"]]);

    await store.delete([file]);
    expect(await batchesOf(sc, dir)).toEqual([]);
    await put(file, "z\n");
    expect(await batchesOf(sc, dir)).toEqual([["a.txt"]]);
  });

  test("a source reads the listed version of a batch's file, with the input's folder columns", async () => {
    const [sc, dir] = [context(), newFolder()];
    const options = { dir: `${dir}/stream`, input: `${dir}/in` };
    const file = `${dir}/in/day=mon/extra/a.json`;
    await put(file, '{"n":1}\n');
    const replacing = sc.stream(options, async ({ files }) => {
      await put(file, '{"n":22}\n');
      await sc.jsonFile(files.filter((path) => path.endsWith(".json"))).collect();
    });
    await expect(replacing).rejects.toMatchObject({ code: "INPUT_CHANGED" });

    let rows: unknown;
    await sc.stream(options, async (batch) => {
      rows = await sc
        .jsonFile(batch.files)
        .map((row) => ({ ...row, batch: batch.id }))
        .collect();
    });
    expect(rows).toEqual([{ n: 22, day: "mon", batch: 0 }]);
  });

  test("a folder with _PENDING is waited for, and its processed files are not forgotten", async () => {
    const [sc, dir] = [context(), newFolder()];
    await put(`${dir}/in/table/day=1/a.txt`, "a\n");
    await batchesOf(sc, dir);
    for (const name of ["table/_PENDING", "table/day=2/b.txt", "c.txt"]) await put(`${dir}/in/${name}`, "{}");
    expect(await batchesOf(sc, dir)).toEqual([["c.txt"]]);
    await store.delete([`${dir}/in/table/_PENDING`]);
    expect(await batchesOf(sc, dir)).toEqual([["b.txt"]]);
  });

  test("flush closes the open windows in a batch with no files, once", async () => {
    const [sc, dir] = [context(), newFolder()];
    const pass = (flush: boolean) =>
      sc.stream({ dir: `${dir}/stream`, input: `${dir}/in`, flush }, (batch) => {
        const triples = sc.textFile(batch.files).map((line): [string, number, number] => ["k", Number(line), 1]);
        const { closed } = batch.reduceByWindow("counts", triples, add, { size: 10, lateness: 0 });
        return closed.saveAsParquetFile(`${dir}/out`, { append: true });
      });
    await put(`${dir}/in/a.txt`, "1\n2\n");
    expect([await pass(false), await pass(true), await pass(true)].map(({ batches }) => batches)).toEqual([1, 1, 0]);
    const windows = await sc.parquetFile(`${dir}/out`).collect();
    expect(windows).toEqual([{ key: "k", start: new Date(0), end: new Date(10), value: 2 }]);
  });

  test.each(["body", "publish"])(
    "a process that is killed in a batch's %s loses and doubles nothing",
    async (death) => {
      const [sc, dir] = [context(), newFolder()];
      for (const [name, text] of Object.entries({ a: "x y\n", b: "x\n", c: "z\n" }))
        await put(`${dir}/in/${name}`, text);
      const command = ["--import", "tsx", "test/streams/fixtures/killed-stream.mjs", dir, death];
      const env = { ...process.env, TMPDIR: newLocalFolder() };
      await expect(promisify(execFile)(process.execPath, command, { env })).rejects.toMatchObject({
        signal: "SIGKILL",
      });
      expect(await countWords(sc, dir)).toMatchObject({ files: death === "body" ? 2 : 1 });
      expect(await countsAndWords(sc, dir)).toEqual({ counts: { x: 2, y: 1, z: 1 }, words: "x x y z" });
      expect(await store.listStaged(`${dir}/out`)).toEqual([]);
    },
  );
}
