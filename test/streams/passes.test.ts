import { rmSync, utimesSync } from "node:fs";
import type { Context } from "hibana";
import { expect, onTestFinished, test, vi } from "vitest";
import { batchesOf, countsAndWords, countWords, namesOf, put, store } from "../engine/support/streams-contract.ts";
import { newContext, newFolder, shareContext } from "../support/contexts.ts";

let sc: Context;
shareContext((context) => (sc = context));

const optionsIn = (dir: string) => ({ dir: `${dir}/stream`, input: `${dir}/in` });

function catchWarnings() {
  const spy = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  onTestFinished(() => spy.mockRestore());
  return () => spy.mock.calls.map(([warning]) => String(warning));
}

test.each([
  [{ maxFiles: 3 }, [["d", "a", "b"], ["c"]]],
  [{ maxBytes: 4 }, [["d", "a"], ["b"], ["c"]]],
])("batches hold the oldest files first, within %o", async (limits, expected) => {
  const dir = newFolder();
  for (const [name, text] of Object.entries({ a: "12", b: "123456", c: "1", d: "12" })) {
    await put(`${dir}/in/${name}`, text);
    const seconds = name === "d" ? 1 : 2;
    utimesSync(`${dir}/in/${name}`, seconds, seconds);
  }
  expect(await batchesOf(sc, dir, limits)).toEqual(expected);
});

test("overlapping inputs give a file once, and a dir inside the input is not input", async () => {
  const dir = newFolder();
  await put(`${dir}/a.txt`, "x");
  const options = { input: [dir, `${dir}/*.txt`, `${dir}/missing/*`] };
  expect([await batchesOf(sc, dir, options), await batchesOf(sc, dir, options)]).toEqual([[["a.txt"]], []]);
});

test("an input that is mistyped once makes the stream forget nothing", async () => {
  const dir = newFolder();
  await put(`${dir}/in/a.txt`, "x");
  await batchesOf(sc, dir);
  for (const input of [`${dir}/inn`, `${dir}/inn`, `${dir}/in`])
    expect(await batchesOf(sc, dir, { input })).toEqual([]);
});

test.each([
  ["mended", (path) => put(path, '{"n":2}\n'), [[0, [2]]], /bad\.json has changed/],
  ["removed", (path) => rmSync(path), [[0, []]], /bad\.json is no longer in the input/],
])("a malformed file fails its batch until it is %s", async (_, remedy, expected, warning) => {
  const [dir, warnings, results] = [newFolder(), catchWarnings(), [] as unknown[]];
  const pass = () =>
    sc.stream(optionsIn(dir), async ({ id, files }) => {
      const rows = await sc.jsonFile(files).collect();
      results.push([id, rows.map(({ n }) => n)]);
    });
  await put(`${dir}/in/bad.json`, '{"n":1}\n{"n":\n');
  await expect(pass()).rejects.toMatchObject({ code: "BAD_INPUT", message: expect.stringMatching(/bad\.json/) });
  await remedy(`${dir}/in/bad.json`);
  await pass();
  await pass();
  expect([results, warnings()]).toEqual([expected, [expect.stringMatching(warning)]]);
});

test("every source makes an empty RDD of no files, inside a batch only", async () => {
  const dir = newFolder();
  await put(`${dir}/in/a.txt`, "x");
  const sources = ["textFile", "csvFile", "jsonFile", "parquetFile", "objectFile", "wholeTextFiles", "binaryFiles"];
  let counts: number[] = [];
  await sc.stream(optionsIn(dir), async () => {
    counts = await Promise.all(sources.map((source) => sc[source]([]).count()));
  });
  expect(counts).toEqual(sources.map(() => 0));
  expect(() => sc.textFile([])).toThrow("one path or more");
});

test("with every, new files are taken up until the signal aborts, and the running batch commits", async () => {
  const [dir, controller] = [newFolder(), new AbortController()];
  const running = countWords(sc, dir, { every: 5, signal: controller.signal }, async ({ id }) => {
    if (id === 0) await put(`${dir}/in/b.txt`, "y\n");
    else controller.abort();
  });
  await put(`${dir}/in/a.txt`, "x\n");
  expect(await running).toEqual({ batches: 2, files: 2, lateRecords: 0 });
  expect(await countsAndWords(sc, dir)).toEqual({ counts: { x: 1, y: 1 }, words: "x y" });
});

test("stopping the context resolves a stream with every, rejects a single pass, and commits neither's batch", async () => {
  const [own, sleeping, repeating, single] = [await newContext(), newFolder(), newFolder(), newFolder()];
  for (const dir of [repeating, single]) await put(`${dir}/in/a.txt`, "x\n");
  let [waiting, release] = [0, () => {}];
  const stopped = new Promise<void>((resolve) => (release = resolve));
  const stopWhenBothRun = () => (++waiting === 2 ? own.stop().then(release) : stopped);
  const outcomes = await Promise.allSettled([
    countWords(own, sleeping, { every: "30d" }),
    countWords(own, repeating, { every: "1h" }, stopWhenBothRun),
    countWords(own, single, {}, stopWhenBothRun),
  ]);
  expect(outcomes).toMatchObject([
    { value: { batches: 0 } },
    { value: { batches: 0 } },
    { reason: { code: "CANCELLED" } },
  ]);
  expect([await store.list(`${repeating}/out`), await batchesOf(sc, single)]).toEqual([[], [["a.txt"]]]);
});

test("a run that sleeps between passes stops once another run has used its dir", async () => {
  const dir = newFolder();
  await batchesOf(sc, dir);
  const sleeping = batchesOf(sc, dir, { every: 5, input: `${dir}/none` }).catch((error) => error.code);
  await put(`${dir}/in/a.txt`, "x");
  expect([await batchesOf(sc, dir), await sleeping]).toEqual([[["a.txt"]], "STREAM_IN_USE"]);
});

test("a new dir that appends to an old output skips nothing", async () => {
  const dir = newFolder();
  await put(`${dir}/in/a.txt`, "x\n");
  await countWords(sc, dir);
  rmSync(`${dir}/stream`, { recursive: true });
  await countWords(sc, dir);
  expect(await countsAndWords(sc, dir)).toEqual({ counts: { x: 1 }, words: "x x" });
});

test("a batch that runs again waits while one of its files is in a folder with _PENDING", async () => {
  const dir = newFolder();
  await put(`${dir}/in/t/a.txt`, "x");
  await expect(sc.stream(optionsIn(dir), ({ files }) => Promise.reject(namesOf(files)))).rejects.toEqual(["a.txt"]);
  for (const name of ["t/_PENDING", "b.txt"]) await put(`${dir}/in/${name}`, "{}");
  expect(await batchesOf(sc, dir)).toEqual([]);
  rmSync(`${dir}/in/t/_PENDING`);
  expect(await batchesOf(sc, dir)).toEqual([["a.txt"], ["b.txt"]]);
});

test.each([
  [{ dir: undefined }, /stream's dir/],
  [{ input: [] }, /stream's input/],
  [{ dir: "/data", input: "/data/in" }, /outside its dir/],
  [{ maxFiles: 0 }, /maxFiles/],
  [{ every: "soon" }, /every.*"90s"/],
  [{ onChangedFile: "skip" }, /"reread"/],
  [{ signal: {} }, /AbortSignal/],
  [{ interval: 1 }, /no option "interval"/],
])("%o is refused", async (options, message) => {
  await expect(batchesOf(sc, newFolder(), options)).rejects.toMatchObject({
    code: "BAD_ARGUMENT",
    message: expect.stringMatching(message),
  });
});
