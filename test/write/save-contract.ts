import { readFile } from "node:fs/promises";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { read } from "../read/reading.ts";
import { scratchFolder } from "../storage/scratch.ts";
import { attempt, begin, contents, put, save, store } from "./saving.ts";

const refused = (pattern: RegExp) => ({ code: "OUTPUT_EXISTS", message: expect.stringMatching(pattern) });
const byDay = (overwrite: boolean | "all" = false) => ({ partitionBy: ["day"], overwrite });
const rows = (...pairs: [unknown, string][]) => pairs.map(([day, line]) => ({ day, line }));

/** Leaves out the save's id, which part names and `_SUCCESS` hold on S3. */
async function plainContents(dir: string) {
  const files = Object.entries(await contents(dir));
  const plain = files.map(([path, text]) => [path.replace(/-[0-9a-f]{32}/, ""), text.replace(/^[0-9a-f]{32}$/, "")]);
  expect(new Set(plain.map(([path]) => path)).size).toBe(files.length);
  return Object.fromEntries(plain);
}

/** How saves treat a folder, on any store. */
export function saveContract(newFolder: () => Promise<string>) {
  let root = "";
  let dir = "";
  const OLD = { _SUCCESS: "", "part-00000": "old 0\n", "part-00001": "old 1\n", "part-00002": "old 2\n" };
  const expectOnly = async (files: object) => {
    expect(await plainContents(dir)).toEqual(files);
    expect(await store.listStaged(dir)).toEqual([]);
  };
  const letClaimsLapse = () => vi.spyOn(Date, "now").mockReturnValue(Date.now() + 90_000);

  beforeEach(async () => {
    root = await newFolder();
    dir = `${root}/out`;
  });
  afterEach(() => vi.restoreAllMocks());

  test("writes a part for each partition, and refuses to replace them unasked", async () => {
    await save("text", dir, [["a", "b"], [], ["c"]]);
    await expect(begin("text", dir)).rejects.toMatchObject(
      refused(/with 3 files of 6 bytes.*append: true.*overwrite: true } would delete all/),
    );
    await expectOnly({ _SUCCESS: "", "part-00000": "a\nb\n", "part-00001": "", "part-00002": "c\n" });
  });

  test("publishes only the winners, whether a loser ends before, after or never", async () => {
    const saving = await begin("text", dir);
    const spec = saving.spec();
    await attempt(spec, 0, ["early loser"]);
    const winner = await attempt(spec, 0, ["winner"]);
    const unreported = store.openWriter(`${dir}/part-00000`);
    await unreported.write(Buffer.alloc(8 * 1024 * 1024));
    await vi.waitFor(async () => expect(await store.listStaged(dir)).toHaveLength(3), { timeout: 30_000 });
    expect(Object.keys(await plainContents(dir))).toEqual(["_FENCE/held", "_SAVING-1"]);
    await saving.publish([winner]);
    await expectOnly({ _SUCCESS: "", "part-00000": "winner\n" });

    await unreported.abort();
    await attempt(spec, 0, ["late loser"]);
    expect(await plainContents(dir)).toEqual({ _SUCCESS: "", "part-00000": "winner\n" });
  });

  test("a failed overwrite leaves the old data and no upload", async () => {
    await put(dir, OLD);
    await expect(save("text", dir, [["new"], ["new"], [new Map()]], { overwrite: true })).rejects.toThrow(/Map/);
    await expectOnly(OLD);
  });

  test("an attempt that fails or is cancelled cleans up after itself", async () => {
    const saving = await begin("text", dir, byDay());
    const controller = new AbortController();
    async function* input(end: () => void) {
      yield rows([1, "x".repeat(9 * 1024 * 1024)], [2, "b"]);
      end();
    }
    const throwing = input(() => expect.unreachable("the user's error"));
    await expect(attempt(saving.spec(), 0, throwing)).rejects.toThrow("the user's error");
    const cancelled = input(() => controller.abort(new Error("stop")));
    await expect(attempt(saving.spec(), 0, cancelled, controller)).rejects.toThrow("stop");
    expect(await store.listStaged(dir)).toEqual([]);
    await saving.abort();
    await expect(saving.publish([])).rejects.toMatchObject({ code: "CANCELLED" });
    await expectOnly({});
  });

  test("an overwrite replaces Spark's output, checksums and all", async () => {
    const spark = "part-00000-3f2a9c1e-77aa-4c0e-9d11-0b5d6c1f2e3a-c000.snappy.parquet";
    await put(dir, { ...OLD, [spark]: "", [`.${spark}.crc`]: "", "._SUCCESS.crc": "", ".part-00000.crc": "" });
    await save("text", dir, [["new"]], { overwrite: true });
    await expectOnly({ _SUCCESS: "", "part-00000": "new\n" });
  });

  test.each(["notes.txt", ".env", "photos/part-00000", "day=1/notes.txt", "part-12345-drawing.pdf"])(
    "an overwrite refuses a folder that holds %s",
    async (path) => {
      await put(dir, { ...OLD, [path]: "mine" });
      await expect(begin("text", dir, { overwrite: "all" })).rejects.toMatchObject(refused(/not a save's output/));
      await expectOnly({ ...OLD, [path]: "mine" });
    },
  );

  test("refuses to replace a file", async () => {
    await put(dir, OLD);
    await expect(begin("text", `${dir}/part-00000`, { overwrite: true })).rejects.toMatchObject(refused(/is a file/));
  });

  test('replacing one day leaves the others; "all" does not', async () => {
    await save("text", dir, [rows([1, "a"], [2, "b"]), rows([2, "c"], [20, "d"])], byDay());
    await save("text", dir, [rows([2, "new"], [3, "e"])], byDay(true));
    await expectOnly({
      _SUCCESS: "",
      "day=1/part-00000": "a\n",
      "day=2/part-00000": "new\n",
      "day=20/part-00001": "d\n",
      "day=3/part-00000": "e\n",
    });
    await save("text", dir, [rows([4, "f"])], byDay("all"));
    await expectOnly({ _SUCCESS: "", "day=4/part-00000": "f\n" });
  });

  test("refuses to put partitions beside parts of another layout", async () => {
    await put(dir, OLD);
    await expect(begin("text", dir, byDay(true))).rejects.toMatchObject(refused(/not partitioned by day.*"all"/));
  });

  test("of saves to one folder at once, all but one are refused, and its parts are left alone", async () => {
    const tries = await Promise.allSettled([1, 2, 3].map(() => begin("text", dir, { overwrite: true })));
    const started = tries.flatMap((result) => (result.status === "fulfilled" ? [result.value] : []));
    expect(started).toHaveLength(1);
    const part = await attempt(started[0].spec(), 0, ["first"]);
    await expect(save("text", dir, [["second"]], { overwrite: true })).rejects.toMatchObject(refused(/Another save/));
    await started[0].publish([part]);
    await expectOnly({ _SUCCESS: "", "part-00000": "first\n" });
  });

  test("saves to a table and to one of its days exclude each other; saves to two days do not", async () => {
    const table = await begin("text", dir, byDay(true));
    await expect(begin("text", `${dir}/day=1`)).rejects.toMatchObject(refused(/Another save/));
    await table.abort();

    const day = await begin("text", `${dir}/day=1`);
    const part = await attempt(day.spec(), 0, ["a"]);
    await expect(begin("text", dir, byDay(true))).rejects.toMatchObject(refused(/Another save/));
    await save("text", `${dir}/day=2`, [["b"]]);
    await day.publish([part]);
    expect(await read("text", dir, {}, store)).toEqual(["a", "b"]);
  });

  test("a save that was taken for dead neither publishes nor harms its successor", async () => {
    const first = await begin("text", dir);
    const firstPart = await attempt(first.spec(), 0, ["first"]);
    letClaimsLapse();
    const second = await begin("text", dir);
    const secondPart = await attempt(second.spec(), 0, ["second"]);
    await expect(first.publish([firstPart])).rejects.toMatchObject(refused(/taken over/));
    await second.publish([secondPart]);
    await expectOnly({ _SUCCESS: "", "part-00000": "second\n" });
  });

  test("finishes a _PENDING of format version 1", async () => {
    await put(dir, OLD);
    const writer = store.openWriter(`${dir}/part-00000`);
    await writer.write(Buffer.from("new\n"));
    const pending = JSON.parse(await readFile(new URL("fixtures/pending-v1.json", import.meta.url), "utf8"));
    Object.assign(pending.files[0].staged, await writer.stage());
    await put(dir, { _PENDING: JSON.stringify(pending) });
    await expect(begin("text", dir)).rejects.toMatchObject(refused(/already exists/));
    await expectOnly({ _SUCCESS: "", "part-00000": "new\n", "part-00002": "old 2\n" });
  });

  test("removes the markers that a killed driver had half written", async () => {
    for (const name of ["_PENDING", "_SUCCESS", "_SAVING-1"]) await store.openWriter(`${dir}/${name}`).stage();
    await save("text", dir, [["new"]]);
    await expectOnly({ _SUCCESS: "", "part-00000": "new\n" });
  });

  test("an abort after an interrupted publish keeps what the repair needs", async () => {
    await put(dir, OLD);
    const saving = await begin("text", dir, { overwrite: true });
    const part = await attempt(saving.spec(), 0, ["new"]);
    const publish = store.publish.bind(store);
    vi.spyOn(store, "publish").mockImplementationOnce(publish).mockRejectedValueOnce(new Error("outage"));
    await expect(saving.publish([part])).rejects.toThrow(/run again.*outage/);
    await saving.abort();
    await expect(begin("text", dir)).rejects.toMatchObject(refused(/already exists/));
    await expectOnly({ _SUCCESS: "", "part-00000": "new\n" });
  });

  test.each(["", '{"version":1,"files":[],"stale":["../kept/part-00000"]}', '{"version":2,"files":[],"stale":[]}'])(
    "a folder whose _PENDING is %j is not repaired, but can be replaced",
    async (pending) => {
      await put(root, { "out/day=1/part-00000": "old\n", "out/_PENDING": pending, "kept/part-00000": "kept" });
      await expect(begin("text", dir, byDay(true))).rejects.toMatchObject(refused(/cannot be finished/));
      await save("text", dir, [["new"]], { overwrite: true });
      await expectOnly({ _SUCCESS: "", "part-00000": "new\n" });
      expect(await contents(`${root}/kept`)).toEqual({ "part-00000": "kept" });
    },
  );

  test("a relayed save reaches a local folder and empties the relay", async () => {
    const local = `${await scratchFolder()}/out`;
    const saving = await begin("text", local, byDay(), { relayFolder: root });
    const spec = saving.spec();
    const winner = await attempt(spec, 0, rows(["a/b", "winner"]));
    await attempt(spec, 0, rows(["a/b", "loser"]));
    await saving.publish([winner]);
    expect(await contents(local)).toEqual({ _SUCCESS: "", "day=a%2Fb/part-00000": "winner\n" });
    expect(await contents(root)).toEqual({});
  });
}
