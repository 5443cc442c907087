import { writeFileSync } from "node:fs";
import { basename } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { listArrivals, listInputs } from "../../src/formats/read/list-inputs.ts";
import { failure, folderOf, read, WatchedStore } from "./reading.ts";

const folderWith = (...names) => folderOf(Object.fromEntries(names.map((name) => [name, "x"])));
async function list(folder, pattern, store = new WatchedStore()) {
  const { files } = await listInputs(store, [pattern ? `${folder}/${pattern}` : folder]);
  return files.map(({ path }) => path.slice(folder.length + 1));
}

describe("paths", () => {
  const folder = folderWith(
    "a1.txt",
    "a2.csv",
    "b.txt",
    "_h.txt",
    ".h.txt",
    "d/c.txt",
    "d/e/f.txt",
    "d/_t/g.txt",
    "_k=1/i.txt",
  );

  test.each([
    ["", ["_k=1/i.txt", "a1.txt", "a2.csv", "b.txt", "d/c.txt", "d/e/f.txt"]],
    ["*.txt", ["a1.txt", "b.txt"]],
    ["?.txt", ["b.txt"]],
    ["a[0-1].*", ["a1.txt"]],
    ["a[!1].*", ["a2.csv"]],
    ["{b,a1,a*}.txt", ["a1.txt", "b.txt"]],
    ["{d/{c,e/f},b}.txt", ["b.txt", "d/c.txt", "d/e/f.txt"]],
    ["a{1..2}.*", ["a1.txt", "a2.csv"]],
    ["*/*.txt", ["_k=1/i.txt", "d/c.txt"]],
    ["d*", ["d/c.txt", "d/e/f.txt"]],
    ["d/**", ["d/c.txt", "d/e/f.txt"]],
    ["**/*.txt", ["_k=1/i.txt", "a1.txt", "b.txt", "d/c.txt", "d/e/f.txt"]],
    ["**/e", ["d/e/f.txt"]],
    ["_h.txt", ["_h.txt"]],
    ["d/_t", ["d/_t/g.txt"]],
    ["*/_t/*", ["d/_t/g.txt"]],
  ])("%j", async (pattern, names) => {
    expect(await list(folder, pattern)).toEqual(names);
  });

  test.each(["missing", "*.nothing", "d/*/*/*"])("%s matches nothing, and is named", async (pattern) => {
    const error = await list(folder, pattern).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: "NOT_FOUND", message: expect.stringContaining(`${folder}/${pattern}`) });
  });

  test("keep their order, and a file named twice is read twice", async () => {
    const paths = ["b.txt", "a1.txt", "b.txt"].map((name) => `${folder}/${name}`);
    expect((await listInputs(new WatchedStore(), paths)).files.map(({ path }) => path)).toEqual(paths);
  });
});

test("any character may be in a name", async () => {
  const names = [
    "a [1].csv",
    "{x,y}.csv",
    "q?.csv",
    "s*.csv",
    "(a|b)+.csv",
    "!n.csv",
    "50%20 é#.csv",
    "\nline.csv",
    'b\\"$^.csv',
  ];
  const folder = folderWith("a 1.csv", "x.csv", "qq.csv", "[p]/{q,r}/a.csv", ...names);
  for (const name of names) {
    expect(await list(folder, name)).toEqual([name]);
    expect(await list(folder, name.replace(".csv", ".c*"))).toContain(name === "{x,y}.csv" ? "x.csv" : name);
  }
  expect(await list(folder, "*.csv")).toHaveLength(names.length + 3);
  expect(await list(folder, "[p]/{q,r}/*.csv")).toEqual(["[p]/{q,r}/a.csv"]);
});

test("a glob lists only the prefixes that it needs", async () => {
  const folder = folderWith("2024/jan/a", "2025/jan/a", "2025/feb/a", "2026/jul/a");
  const store = new WatchedStore();
  expect(await list(folder, "{2025,2026}/j*/a", store)).toEqual(["2025/jan/a", "2026/jul/a"]);
  const forMatches = store.listings.filter((listing) => !/\/(_|\.hoodie|metadata)$/.test(listing));
  expect(forMatches.sort()).toEqual([`${folder}/2025/j`, `${folder}/2026/j`]);
});

describe("half-copied files", () => {
  const folder = folderWith("0.part", "a.log", "_c.log", "b.log._COPYING_", "b.log.crdownload", "~$b.csv");

  test.each(["", "*", "**"])("are passed over by %j", async (pattern) => {
    expect(await list(folder, pattern)).toEqual(["0.part", "a.log"]);
  });

  test("and hidden ones are read when the path spells them out", async () => {
    expect(await list(folder, "b.log._COPYING_")).toEqual(["b.log._COPYING_"]);
    expect(await list(folder, "*.crdownload")).toEqual(["b.log.crdownload"]);
    expect(await list(folder, "_*.log")).toEqual(["_c.log"]);
  });

  test.each(["b.2026.tmp", "b.csv.part", "b.partial"])("may or may not include %s, so it is refused", async (name) => {
    const folder = folderOf({ "a.csv": "a", [name]: "b" });
    await expect(read("text", folder)).rejects.toThrow(/still writing it.*\*\.csv.*rawFiles: true/);
    expect(await read("text", folder, { rawFiles: true })).toEqual(["a", "b"]);
    expect(await read("text", `${folder}/*.csv`)).toEqual(["a"]);
    expect(await read("text", [`${folder}/${name}`, `${folder}/*.${name.split(".").at(-1)}`])).toEqual(["b", "b"]);
    expect(await listArrivals(new WatchedStore(), [folder])).toMatchObject({
      files: [{ path: `${folder}/a.csv` }],
      halfCopied: [`${folder}/${name}`],
    });
  });
});

test("the parts of a Databricks job are refused until it commits", async () => {
  const files = {
    "part-00000-tid-1-a.txt": "a",
    _started_1: "",
    _committed_1: '{"added":["part-00000-tid-1-a.txt"],"removed":[]}',
    "part-00000-tid-2-b.txt": "b",
    _started_2: "",
  };
  const folder = folderOf(files);
  for (const path of [folder, `${folder}/part-*`]) {
    await expect(read("text", path)).rejects.toThrow(/tid-2-b.txt.*has not committed.*rawFiles: true/);
  }
  expect(await read("text", folder, { rawFiles: true })).toEqual(["a", "b"]);
  expect((await listArrivals(new WatchedStore(), [folder])).files).toMatchObject([
    { path: `${folder}/part-00000-tid-1-a.txt` },
  ]);
  const commit = '{"added":["part-00000-tid-2-b.txt"],"removed":[]}';
  expect(await read("text", folderOf({ ...files, _committed_2: commit }))).toEqual(["a", "b"]);
  const cutShort = folderOf({ ...files, _committed_2: commit.slice(0, -5) });
  await expect(read("text", cutShort)).rejects.toThrow(/has not committed/);
});

test.each([
  ["part-00000-tid-1-a.txt", true, /tid-1-a.txt.*replaced it.*VACUUM/],
  ["older.txt", true, /older.txt.*replaced it/],
  ["part-00000-tid-2-a.txt", false, /tid-2-a.txt.*committed without it/],
])("%s is refused where Databricks' commit leaves it out", async (stale, isRemoved, message) => {
  const live = "part-00000-tid-2-b.txt";
  const commit = JSON.stringify({ added: [live], removed: isRemoved ? [stale] : [] });
  const folder = folderOf({ [stale]: "a", [live]: "b", _committed_2: commit });
  for (const path of [folder, `${folder}/*.txt`]) await expect(read("text", path)).rejects.toThrow(message);
  expect(await read("text", [`${folder}/${live}`])).toEqual(["b"]);
  expect(await read("text", folder, { rawFiles: true })).toEqual(["a", "b"]);
  expect((await listArrivals(new WatchedStore(), [folder])).files).toMatchObject([{ path: `${folder}/${live}` }]);
  expect(await read("text", folderOf({ [live]: "b", _committed_2: commit }))).toEqual(["b"]);
});

test("a stream reads each of Databricks' commits once, and one that was cut short again", async () => {
  const [first, second] = ["part-00000-tid-1-a.txt", "part-00000-tid-2-b.txt"];
  const commitOf = (name) => JSON.stringify({ added: [name], removed: [] });
  const folder = folderOf({
    [first]: "a",
    [second]: "b",
    _committed_1: commitOf(first),
    _started_2: "",
    _committed_2: "{",
  });
  const [store, known] = [new WatchedStore(), new Map()];
  const reads = vi.spyOn(store, "read");
  const arrivals = async () => (await listArrivals(store, [folder], known)).files.map(({ path }) => basename(path));
  expect(await arrivals()).toEqual([first]);
  writeFileSync(`${folder}/_committed_2`, commitOf(second));
  expect([await arrivals(), await arrivals()]).toEqual(Array(2).fill([first, second]));
  expect(reads.mock.calls.map(([url]) => basename(url)).sort()).toEqual([
    "_committed_1",
    "_committed_2",
    "_committed_2",
  ]);
});

test("an empty object that marks a folder on S3 does not hide the folder's files", async () => {
  const [marker, file] = [
    { url: "s3://b/t", bytes: 0 },
    { url: "s3://b/t/a", bytes: 1 },
  ];
  const store = {
    stat: async (url) => (url === marker.url ? marker : undefined),
    list: async () => [file],
    listLevel: async () => ({ objects: [], folders: [] }),
  };
  expect((await listInputs(store, ["s3://b/t"])).files).toMatchObject([file]);
});

test("too many alternatives are refused, never cut short", async () => {
  await expect(list(folderWith("1"), "{0..10000}")).rejects.toMatchObject(failure("TOO_LARGE", /alternatives/));
});

test("parts come in the order of their numbers", async () => {
  const names = ["part-00002", "part-99999", "part-100000"];
  expect(await list(folderWith(...names))).toEqual(names);
});

describe("a saved folder", () => {
  test("with no parts is empty", async () => {
    expect(await list(folderWith("_SUCCESS"))).toEqual([]);
    await expect(list(folderWith(".hidden"))).rejects.toMatchObject({ code: "NOT_FOUND" });
  });

  test.each([
    "",
    "out",
    "o*",
    "out/*",
    "out/a=1",
    "out/a=1/b=2/part-*",
    "out/a=*/b=2/part-00000",
    "**/part-*",
    "out/a=9",
    "out/a={1,2}",
  ])("that is pending is refused as %j", async (pattern) => {
    const folder = folderWith("out/_PENDING", "out/a=1/b=2/part-00000");
    await expect(list(folder, pattern)).rejects.toMatchObject(failure("BAD_INPUT", /out holds _PENDING.*interrupted/));
  });

  test("that is pending does not hold up its neighbours", async () => {
    const folder = folderWith("out/_PENDING", "out/part-00000", "done/a.csv");
    expect(await list(folder, "done")).toEqual(["done/a.csv"]);
    expect(await list(folder, "**/*.csv")).toEqual(["done/a.csv"]);
  });
});

describe("name=value folders", () => {
  const files = (name, content) =>
    folderOf({ [`n=1/k=a%2Fb 5%/${name}`]: content, [`n=2/k=__HIVE_DEFAULT_PARTITION__/${name}`]: content });

  test("become columns, however the files are reached", async () => {
    const folder = files("a.jsonl", '{"v":1}');
    const rows = [
      { v: 1, n: "1", k: "a/b 5%" },
      { v: 1, n: "2", k: null },
    ];
    expect(await read("json", folder)).toEqual(rows);
    expect(await read("json", `${folder}/n=*/*/*.jsonl`)).toEqual(rows);
    expect(await read("json", `${folder}/n=2`)).toEqual([rows[1]]);
  });

  test("take their types from a CSV schema", async () => {
    const rows = await read("csv", files("a.csv", "v\nx\n"), { schema: { n: "integer" } });
    expect(rows).toEqual([
      { v: "x", n: 1, k: "a/b 5%" },
      { v: "x", n: 2, k: null },
    ]);
  });

  test("never replace a file's own values, or a prototype", async () => {
    const folder = folderOf({ "v=7/__proto__=p/a": '{"v":7}' });
    expect((await read("json", folder)).map(Object.entries)).toEqual([
      [
        ["v", 7],
        ["__proto__", "p"],
      ],
    ]);
  });
});
