import { randomBytes } from "node:crypto";
import { beforeEach, expect, test } from "vitest";
import type { ObjectStore } from "../../src/storage/object-store.ts";

const MIB = 1024 * 1024;

export async function drain(chunks: AsyncIterable<Uint8Array>) {
  const all = [];
  for await (const chunk of chunks) all.push(chunk);
  return Buffer.concat(all);
}

/** What every store must do. `newFolder` gives an empty folder for each test. */
export function storeContract(store: ObjectStore, newFolder: () => Promise<string>) {
  let root = "";
  const at = (name: string) => `${root}/${name}`;
  const put = (name: string, text = name) => store.write(at(name), Buffer.from(text));
  const get = async (name: string, options = {}) => (await store.read(at(name), options)).toString();
  const names = async () => (await store.list(root)).map(({ url }) => url.slice(root.length + 1));
  const stage = async (name: string, text: string) => {
    const writer = store.openWriter(at(name));
    await writer.write(Buffer.from(text));
    return writer.stage();
  };

  beforeEach(async () => {
    root = await newFolder();
  });

  test("reads back what was written, with one version from stat and from a listing", async () => {
    await put("a/b/c.txt", "hello");
    expect(await get("a/b/c.txt")).toBe("hello");
    const [listed] = await store.list(root);
    expect(await store.stat(at("a/b/c.txt"))).toMatchObject({ url: listed.url, bytes: 5, version: listed.version });
    expect(await get("a/b/c.txt", { version: listed.version })).toBe("hello");
  });

  test("writes pieces end to end, and nothing once aborted", async () => {
    const pieces = [randomBytes(3), Buffer.alloc(0), randomBytes(9 * MIB), randomBytes(70_000)];
    await store.writePieces(at("pieces"), pieces);
    expect((await store.read(at("pieces"))).equals(Buffer.concat(pieces))).toBe(true);
    const reason = new Error("stop");
    await expect(store.writePieces(at("never"), pieces, AbortSignal.abort(reason))).rejects.toBe(reason);
    expect(await names()).toEqual(["pieces"]);
  });

  test("a folder or a missing object has no stat, and cannot be read", async () => {
    await put("a/b");
    for (const name of ["a", "missing", "a/b/below"]) {
      expect(await store.stat(at(name))).toBeUndefined();
      await expect(get(name)).rejects.toMatchObject({ code: "NOT_FOUND", message: expect.stringContaining(at(name)) });
    }
    expect(await store.list(at("missing"))).toEqual([]);
    expect(await store.list(at("a/b"))).toEqual([]);
  });

  test.each([
    [{ start: 2, end: 5 }, "234"],
    [{ start: 7 }, "789"],
    [{ end: 1 }, "0"],
    [{ start: 8, end: 50 * MIB }, "89"],
    [{ start: 10, end: 20 }, ""],
    [{ start: 11 }, ""],
    [{ start: 4, end: 4 }, ""],
    [{ start: 5, end: 2 }, ""],
  ])("reads the range %o", async (range, expected) => {
    await put("digits", "0123456789");
    expect(await get("digits", range)).toBe(expected);
    expect((await drain(store.stream(at("digits"), range))).toString()).toBe(expected);
  });

  test("an empty object is empty at any range, staged or not", async () => {
    await put("plain", "");
    await store.publish(await store.openWriter(at("staged")).stage());
    for (const name of ["plain", "staged"]) {
      expect([await get(name), await get(name, { start: 0, end: 9 })]).toEqual(["", ""]);
    }
  });

  test("a replaced object is an error to a reader that pinned its version", async () => {
    await put("input", "old");
    const version = (await store.stat(at("input")))?.version;
    await put("input", "newer");
    await expect(get("input", { version, start: 1, end: 2 })).rejects.toMatchObject({ code: "INPUT_CHANGED" });
    await expect(drain(store.stream(at("input"), { version }))).rejects.toMatchObject({ code: "INPUT_CHANGED" });
  });

  test("lists in order, by level and by prefix, and keeps p2 apart from p", async () => {
    for (const name of ["p2/x", "p/b", "p/a/deep", "p/ab", "p/a.b/x"]) await put(name);
    expect(await names()).toEqual(["p/a.b/x", "p/a/deep", "p/ab", "p/b", "p2/x"]);
    const level = await store.listLevel(at("p"), "a");
    expect([level.objects.map(({ url }) => url), level.folders]).toEqual([[at("p/ab")], [at("p/a"), at("p/a.b")]]);
    await store.deleteFolder(at("p"));
    expect(await names()).toEqual(["p2/x"]);
  });

  test("takes any character in a name", async () => {
    const odd = [
      "a b",
      "a+b",
      "100%",
      "%2F",
      "q?x=1&y#z",
      "<'\">",
      "tab\t",
      "\u0001",
      "cr\r\n",
      " lead",
      "🚀",
      "\uff5e",
    ];
    const paths = odd.map((name) => `${name}/${name}`).sort();
    for (const path of paths) await store.publish(await stage(path, path));
    expect(await names()).toEqual(paths);
    expect((await store.listLevel(root)).folders).toEqual(odd.map(at).sort());
    for (const path of paths) expect(await get(path)).toBe(path);
    await store.delete([...paths, "missing"].map(at));
    expect(await names()).toEqual([]);
  });

  test("lists and deletes past 1,000 objects", async () => {
    for (let first = 0; first < 1001; first += 13) {
      await Promise.all(Array.from({ length: 13 }, (_, index) => put(`many/${first + index}`)));
    }
    expect(await names()).toHaveLength(1001);
    expect((await store.listLevel(at("many"))).objects).toHaveLength(1001);
    await store.deleteFolder(at("many"));
    expect(await names()).toEqual([]);
  });

  test("of several conditional writes, one wins", async () => {
    const won = await Promise.all(["0", "1", "2", "3"].map((id) => store.writeIfAbsent(at("lock"), Buffer.from(id))));
    expect(won.filter(Boolean)).toHaveLength(1);
    expect(await get("lock")).toBe(String(won.indexOf(true)));
    expect(await store.listStaged(root)).toEqual([]);
  });

  test("a large object appears only when it is finished", async () => {
    const bytes = randomBytes(17 * MIB + 3);
    const writer = store.openWriter(at("large"));
    for (let start = 0; start < bytes.length; start += 3 * MIB)
      await writer.write(bytes.subarray(start, start + 3 * MIB));
    expect(await names()).toEqual([]);
    await writer.finish();
    expect((await drain(store.stream(at("large")))).equals(bytes)).toBe(true);
  });

  test("an aborted write leaves nothing", async () => {
    const writer = store.openWriter(at("large"));
    await writer.write(Buffer.alloc(9 * MIB));
    await writer.abort();
    expect([await names(), await store.listStaged(root)]).toEqual([[], []]);
  });

  test("staged objects stay out of sight; publishing and discarding can be repeated", async () => {
    await put("k=a%2Fb+c/part", "old");
    const [winner, loser] = [await stage("k=a%2Fb+c/part", "new"), await stage("k=a%2Fb+c/part", "bad")];
    expect([await names(), await get("k=a%2Fb+c/part")]).toEqual([["k=a%2Fb+c/part"], "old"]);
    await store.publish(JSON.parse(JSON.stringify(winner)));
    await store.publish(winner);
    await store.discard(winner);

    const left = await store.listStaged(root);
    expect(left.map(({ url }) => url)).toEqual([loser.url]);
    await store.discard(left[0]);
    await store.discard(loser);
    await expect(store.publish(loser)).rejects.toMatchObject({ code: "NOT_FOUND" });
    expect([await get("k=a%2Fb+c/part"), await store.listStaged(root)]).toEqual(["new", []]);
  });

  test("deleting a folder takes its unfinished writes", async () => {
    await stage("job/part", "x");
    await store.deleteFolder(at("job"));
    await store.deleteFolder(at("job"));
    expect(await store.listStaged(root)).toEqual([]);
  });

  test("an aborted read throws the signal's reason", async () => {
    await store.write(at("large"), Buffer.alloc(3 * MIB));
    const [controller, reason] = [new AbortController(), new Error("stop")];
    const reading = async () => {
      for await (const _ of store.stream(at("large"), { signal: controller.signal })) controller.abort(reason);
    };
    await expect(reading()).rejects.toBe(reason);
    await expect(get("large", { end: 5, signal: controller.signal })).rejects.toBe(reason);
  });
}
