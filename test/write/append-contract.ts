import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { read } from "../read/reading.ts";
import { attempt, begin, contents, put, save, store } from "./saving.ts";

const APPEND = { append: true };
const BY_DAY = { append: true, partitionBy: ["day"] };

/** How appends treat a folder, on any store. */
export function appendContract(newFolder: () => Promise<string>) {
  let dir = "";
  const lines = () => read("text", dir, {}, store);
  const parts = async () => Object.entries(await contents(dir)).filter(([path]) => path !== "_SUCCESS");
  beforeEach(async () => {
    dir = `${await newFolder()}/out`;
  });
  afterEach(() => vi.restoreAllMocks());

  test("adds files after those of any earlier save, and changes none", async () => {
    await put(dir, { _SUCCESS: "", "part-00007-3f2a-c000.txt": "spark\n", ".part-00007-3f2a-c000.txt.crc": "" });
    const before = await parts();
    await save("text", dir, [["a"], ["b"]], APPEND);
    await save("text", dir, [["c"]], APPEND);
    expect(await lines()).toEqual(["spark", "a", "b", "c"]);
    expect(await parts()).toEqual(expect.arrayContaining(before));
    await save("text", dir, [["new"]], { overwrite: true });
    await save("text", dir, [["d"]], APPEND);
    expect(await lines()).toEqual(["new", "d"]);
  });

  test("a failure in a task or in publishing leaves the earlier rows, and nothing else", async () => {
    await save("text", dir, [["old"]], APPEND);
    const before = await parts();
    await expect(save("text", dir, [["a"], [new Map()]], APPEND)).rejects.toThrow(/Map/);
    const publish = store.publish.bind(store);
    vi.spyOn(store, "publish").mockImplementation((staged) =>
      staged.url.includes("part-00002") ? Promise.reject(new Error("outage")) : publish(staged),
    );
    await expect(save("text", dir, [["a"], ["b"]], APPEND)).rejects.toThrow("outage");
    expect([await parts(), await store.listStaged(dir), await lines()]).toEqual([before, [], ["old"]]);
  });

  test("refuses a folder of another layout or format", async () => {
    await save("json", dir, [[{ day: 1, n: 1 }]], BY_DAY);
    await expect(begin("json", dir, APPEND)).rejects.toThrow(/is partitioned. Give the same partitionBy/);
    await expect(begin("parquet", dir, BY_DAY)).rejects.toThrow(/not a parquet file/);
    await expect(begin("json", dir, { partitionBy: ["day"] })).rejects.toThrow(/append: true.*in each day=… folder/);
  });

  test("does the same work however many files there are, and still discards a losing attempt's", async () => {
    const append = (day) => save("parquet", dir, [[{ day, n: 1 }]], BY_DAY);
    const workOf = async (day) => {
      const spies = ["list", "listLevel", "listStaged", "read", "stat"].map((method) => vi.spyOn(store, method));
      await append(day);
      const results = await Promise.allSettled(spies.flatMap((spy) => spy.mock.results.map(({ value }) => value)));
      vi.restoreAllMocks();
      const listed = results.flatMap(({ value }) =>
        value?.objects ? [...value.objects, ...value.folders] : Array.isArray(value) ? value : [],
      );
      return [results.length, listed.length];
    };
    await append(0);
    const early = await workOf(1);
    await save("parquet", dir, [[2, 3, 4, 5].map((day) => ({ day, n: 1 }))], BY_DAY);
    expect(await workOf(6)).toEqual(early);

    const saving = await begin("parquet", dir, { ...BY_DAY, schema: { n: "number" } });
    await attempt(saving.spec(), 0, [{ day: 7, n: 1 }]);
    await saving.publish([await attempt(saving.spec(), 0, [{ day: 7, n: 2 }])]);
    expect(await store.listStaged(dir)).toEqual([]);
  });

  test("notices a save to one of its partition folders, running or done", async () => {
    await save("parquet", dir, [[{ day: 1, n: 1 }]], BY_DAY);
    const inner = await begin("parquet", `${dir}/day=2`, { schema: { note: "string" } });
    await expect(begin("parquet", dir, BY_DAY)).rejects.toThrow(/Another save/);
    await inner.publish([await attempt(inner.spec(), 0, [{ note: "text" }])]);
    await expect(save("parquet", dir, [[{ day: 3, note: 5 }]], BY_DAY)).rejects.toThrow(/"note".*STRING/);
  });

  test("forgets the columns of files that were deleted by hand", async () => {
    await save("parquet", dir, [[{ n: 1 }]], APPEND);
    await store.delete((await parts()).map(([path]) => `${dir}/${path}`));
    await save("parquet", dir, [[{ n: "one" }]], APPEND);
    expect(await read("parquet", dir, {}, store)).toEqual([{ n: "one" }]);
  });
}
