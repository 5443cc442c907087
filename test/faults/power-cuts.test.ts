import { existsSync, readdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import type { Context } from "hibana";
import { describe, expect, test } from "vitest";
import { newContext, newFolder, shareContext } from "../support/contexts.ts";
import { PowerCuts, watchingSyncs } from "../support/power-cuts.ts";

let sc: Context;
shareContext((context) => (sc = context));

const rowsOf = (...ids: string[]) =>
  sc.parallelize(
    ids.map((id) => ({ id, day: id[0] })),
    ids.length,
  );
const idsIn = async (dir) =>
  (
    await sc
      .jsonFile(dir)
      .map(({ id }) => id)
      .collect()
  )
    .sort()
    .join();
const idsOrRefusal = (dir) => idsIn(dir).catch((error) => (existsSync(`${dir}/_PENDING`) ? "refused" : error.code));
const errno = (code) => Object.assign(new Error(code), { code });
const isPart = (path) => basename(path).includes("part-");

describe("a power cut", () => {
  const byDay = { partitionBy: ["day"] };
  test.each([
    ["a first save", undefined, {}, {}, "a2,b2"],
    ["a first save of partitions", undefined, byDay, {}, "a2,b2"],
    ["an overwrite", "a1,b1,c1", {}, { overwrite: true }, "a2,b2"],
    ["an overwrite of some partitions", "a1,c1", byDay, { overwrite: true }, "a2,b2,c1"],
    ["an overwrite of all partitions", "a1,c1", byDay, { overwrite: "all" }, "a2,b2"],
    ["an append", "a1,c1", byDay, { append: true }, "a1,a2,b2,c1"],
  ])("leaves %s whole or absent, and whole once it has resolved", async (_, old, layout, mode, whole) => {
    const cuts = new PowerCuts();
    const dir = `${cuts.root}/lake/table`;
    if (old) await rowsOf(...old.split(",")).saveAsJsonFile(dir, layout);
    await cuts.during(() => rowsOf("a2", "b2").saveAsJsonFile(dir, { ...layout, ...mode }));
    const outcomes = new Set();
    await cuts.forEach(async (hadResolved) => {
      const found = await idsOrRefusal(dir);
      outcomes.add(found);
      expect(hadResolved ? [whole] : [old ?? "NOT_FOUND", whole, "refused"]).toContain(found);
      if (found === whole) expect(existsSync(`${dir}/_SUCCESS`)).toBe(true);
      if (found !== "refused") return;
      // Other tools go by `_SUCCESS` alone.
      if (existsSync(`${dir}/_SUCCESS`)) expect([old, whole]).toContain(idsOfParts(dir));
      await rowsOf("z9").saveAsJsonFile(dir, { ...layout, append: true });
      expect(await idsIn(dir)).toBe(`${mode.append ? old : whole},z9`);
    });
    expect(outcomes.size).toBe(3);
  });

  test("leaves a checkpoint whole or without a manifest", async () => {
    const [cuts, own] = [new PowerCuts(), await newContext()];
    own.setCheckpointDir(`${cuts.root}/checkpoints`);
    const numbers = own.range(0, 6, 1, 3).checkpoint("numbers");
    await cuts.during(() => numbers.count());
    const outcomes = new Set();
    await cuts.forEach(async (hadResolved) => {
      const isCommitted = existsSync(`${numbers.checkpointPath}/manifest.json`);
      outcomes.add(isCommitted);
      if (!isCommitted && !hadResolved) return;
      expect(await own.checkpointFile(numbers.checkpointPath).collect()).toEqual([0, 1, 2, 3, 4, 5]);
    });
    expect(outcomes.size).toBe(2);
  });

  test.each([0, 1])("in batch %i of a stream loses and doubles nothing", async (earlier) => {
    const [cuts, input] = [new PowerCuts(), newFolder()];
    const [dir, out] = [`${cuts.root}/streams/words`, `${cuts.root}/out`];
    const run = () =>
      sc.stream({ dir, input }, async (batch) => {
        const pairs = sc.textFile(batch.files).map((word) => [word, 1]);
        const counts = batch.reduceByKey("counts", pairs, (a, b) => a + b);
        await counts.map(([word, count]) => ({ id: word + count })).saveAsJsonFile(out, { append: true });
      });
    for (let file = 0; file <= earlier; file++) {
      writeFileSync(`${input}/${file}.txt`, "a\n");
      await (file < earlier ? run() : cuts.during(run));
    }
    const outcomes = new Set();
    await cuts.forEach(async (hadResolved) => {
      const whole = earlier ? "a1,a2" : "a1";
      if (hadResolved) expect(await idsIn(out)).toBe(whole);
      const { batches } = await run();
      outcomes.add(batches);
      expect(batches).toBeLessThanOrEqual(hadResolved ? 0 : 1);
      expect([await idsIn(out), await sc.streamState(dir, "counts").collect()]).toEqual([whole, [["a", earlier + 1]]]);
    });
    expect(outcomes.size).toBe(2);
  });
});

function idsOfParts(dir) {
  const parts = readdirSync(dir, { recursive: true }).filter((path) => basename(path).startsWith("part-"));
  const lines = parts.flatMap((path) => readFileSync(`${dir}/${path}`, "utf8").trim().split("\n"));
  return lines
    .map((line) => JSON.parse(line).id)
    .sort()
    .join();
}

async function syncsOf(work) {
  const paths: string[] = [];
  await watchingSyncs(async (path) => void paths.push(path), work);
  return paths;
}

describe("what is synced", () => {
  test("is no shuffle, cache file or claim", async () => {
    const dir = `${realpathSync(newFolder())}/out`;
    const rows = sc.parallelize([{ a: 1 }, { a: 2 }], 2).cache();
    expect(await syncsOf(() => rows.repartition(3).cache().count())).toEqual([]);
    const files = (await syncsOf(() => rows.saveAsParquetFile(dir))).filter((path) => !dir.startsWith(path));
    const names = files.map((path) => basename(path).split(".")[1] ?? path);
    expect(names.sort()).toEqual(["_PENDING", "_SUCCESS", "part-00000", "part-00001"]);
  });

  test("is each file once, and a folder no more often for many files than for one", async () => {
    const folderSyncs = [];
    for (const count of [1, 200]) {
      const files = sc.range(0, count, 1, 2).map((n) => [`inner/part-${n}`, Buffer.from("x")]);
      const paths = await syncsOf(() => files.saveAsBinaryFiles(`${newFolder()}/out`));
      expect(paths.filter(isPart)).toHaveLength(count);
      folderSyncs.push(paths.filter((path) => !isPart(path)).length);
    }
    expect(folderSyncs[1]).toBe(folderSyncs[0]);
  });

  test("begins with a part whose task has ended while others still run", async () => {
    const dir = newFolder();
    const lines = sc.range(0, 2, 1, 2).map(async (n) => {
      while (n === 1 && !existsSync(`${dir}/synced`)) await new Promise((resolve) => setTimeout(resolve, 10));
      return String(n);
    });
    await watchingSyncs(
      async () => writeFileSync(`${dir}/synced`, ""),
      () => lines.saveAsTextFile(`${dir}/out`),
    );
    expect(await sc.textFile(`${dir}/out`).collect()).toEqual(["0", "1"]);
  });
});

describe("a sync that fails", () => {
  test.each([
    ["an overwrite", { overwrite: true }, "a2"],
    ["an append", { append: true }, "a1,a2,b1"],
  ])("fails %s, and before the commit leaves the old data whole", async (_, mode, whole) => {
    const outcomes = [];
    for (let failing = 0; ; failing++) {
      const dir = `${newFolder()}/out`;
      await rowsOf("a1", "b1").saveAsJsonFile(dir);
      const before = readdirSync(dir);
      let [syncs, isCommitted, hasFailed] = [0, false, false];
      const error = await watchingSyncs(
        async () => {
          if (syncs++ === failing) {
            hasFailed = true;
            throw errno("EIO");
          }
          isCommitted ||= !hasFailed && existsSync(`${dir}/_PENDING`);
        },
        () =>
          rowsOf("a2")
            .saveAsJsonFile(dir, mode)
            .catch((failure) => failure),
      );
      if (!hasFailed) break;
      expect(error).toMatchObject({ code: "STORAGE", message: expect.stringMatching(/Cannot sync .*EIO/) });
      const found = await idsOrRefusal(dir);
      outcomes.push(found);
      if (!isCommitted) expect([found, readdirSync(dir)]).toEqual(["a1,b1", before]);
      expect(/The new rows are in/.test(error.message)).toBe(found === whole);
      if (found !== "refused") continue;
      await rowsOf("z9").saveAsJsonFile(dir, { append: true });
      expect(await idsIn(dir)).toBe(`${whole},z9`);
    }
    expect([...new Set(outcomes)]).toEqual(mode.append ? ["a1,b1", whole] : ["a1,b1", "refused", whole]);
  });

  test("names a full disk", async () => {
    const saving = watchingSyncs(
      () => Promise.reject(errno("ENOSPC")),
      () => rowsOf("a1").saveAsJsonFile(`${newFolder()}/out`),
    );
    await expect(saving).rejects.toThrow(/the disk is full/);
  });

  test.each(["EINVAL", "ENOTSUP"])("with %s only says that the file system has none", async (code) => {
    const dir = `${newFolder()}/out`;
    await watchingSyncs(
      () => Promise.reject(errno(code)),
      () => rowsOf("a1").saveAsJsonFile(dir),
    );
    expect(await idsIn(dir)).toBe("a1");
  });

  test("has a checkpoint's parts written anew", async () => {
    const own = await newContext();
    own.setCheckpointDir(newFolder());
    const numbers = own.range(0, 3, 1, 1).checkpoint();
    let failed = "";
    const failOnPart = async (path) => {
      if (!isPart(path)) return;
      failed = path;
      throw errno("EIO");
    };
    await expect(watchingSyncs(failOnPart, () => numbers.count())).rejects.toThrow(/Cannot sync/);
    expect(existsSync(`${dirname(failed)}/manifest.json`)).toBe(false);
    expect(await numbers.count()).toBe(3);
    const { parts } = JSON.parse(readFileSync(`${numbers.checkpointPath}/manifest.json`, "utf8")).content;
    expect(parts).toEqual([expect.objectContaining({ name: expect.not.stringMatching(`^${basename(failed)}$`) })]);
  });
});
