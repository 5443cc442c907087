// Persistence and checkpoints as seen in S3 and in warm functions, which on LocalStack can see the test's files.
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Context } from "hibana";
import { expect, test } from "vitest";
import { AnyStore } from "../../src/storage/any-store.ts";
import { eventually, filesIn, stamps } from "../persistence/observe.ts";
import { lastJob, newContext, newFolder } from "../support/contexts.ts";
import { watchRequests } from "./support/request-log.ts";

// First, because it refuses to go on outside `npm run localstack`.
watchRequests();
const store = new AnyStore();

async function homeOf(sc: Context) {
  const [home] = await sc.range(0, 1, 1, 1).cache().preferredLocations(0);
  return home.slice(0, -1);
}

test("a replica survives the death of every function that held the partition", async () => {
  const sc = await newContext({ speculation: false });
  const log = watchRequests();
  const rdd = stamps(sc, 2).persist("MEMORY_ONLY_2");
  const records = await rdd.collect();
  for (const pid of new Set(log.invocations().map(({ pid }) => pid))) process.kill(pid, "SIGKILL");
  expect(await rdd.collect()).toEqual(records);
  expect(lastJob(sc)).toMatchObject({ cacheHits: 0, cacheMisses: 2, recordsRead: 0 });
});

test("a replica lies under its partition's home, until unpersist or stop", async () => {
  const sc = await newContext({ speculation: false });
  const home = await homeOf(sc);
  const [first, second] = [stamps(sc, 1).persist("EXTERNAL"), stamps(sc, 1).cache()];
  await first.count();
  await second.count();
  expect(await store.list(home)).toHaveLength(2);
  await first.unpersist();
  expect(await store.list(home)).toHaveLength(1);
  await sc.stop();
  expect(await store.list(home)).toEqual([]);
});

test("DISK_ONLY is a file in the function's temporary folder, gone at its next invocation after unpersist", async () => {
  const sc = await newContext({ speculation: false });
  const rdd = sc.range(0, 10, 1, 1).persist("DISK_ONLY");
  const [folder] = await rdd.mapPartitions(() => [tmpdir()]).collect();
  const before = filesIn(folder, /^block-/);
  await rdd.unpersist();
  await eventually(async () => {
    await rdd.count();
    expect(filesIn(folder, /^block-/)).toHaveLength(before.length - 1);
  });
});

test("programs that share warm functions never see each other's blocks", async () => {
  // In two processes, the RDDs and tasks have the same ids. The outer one is still running while the inner one does.
  const program = `
    import { execFileSync } from "node:child_process";
    import { createContext } from "hibana";
    const word = process.argv[1];
    const sc = await createContext({ progress: false });
    const rdd = sc.parallelize([word, word], 2).persist("MEMORY_ONLY");
    await rdd.count();
    if (word === "outer") execFileSync(process.execPath, [...process.execArgv, "inner"], { stdio: "inherit" });
    console.log(...(await rdd.collect()));
    await sc.stop();`;
  const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", program, "outer"]);
  expect(stdout).toBe("inner inner\nouter outer\n");
});

test("more tasks run at once than there are functions", async () => {
  const tasks = 10;
  const sc = await newContext({ parallelism: tasks, speculation: false });
  const [log, arrivals] = [watchRequests(), newFolder()];
  const meeting = sc.range(0, tasks, 1, tasks).map(async (task) => {
    writeFileSync(join(arrivals, String(task)), "");
    while (existsSync(arrivals) && readdirSync(arrivals).length < tasks)
      await new Promise((done) => setTimeout(done, 100));
    return task;
  });
  expect(await meeting.cache().count()).toBe(tasks);
  expect(new Set(log.invocations().map(({ functionName }) => functionName)).size).toBe(8);
});

test("a named checkpoint in S3 is rebuilt when its input's ETag changes, or one of its parts is replaced", async () => {
  const sc = await newContext({ speculation: false });
  const bucket = new URL(await homeOf(sc)).host;
  const [input, name] = [`s3://${bucket}/inputs/${randomUUID()}.txt`, randomUUID()];
  async function run() {
    const lines = sc.textFile(input, { minPartitions: 1 }).checkpoint(name);
    const records = await lines.collect();
    return { records, reused: lastJob(sc).checkpointsReused.length, path: lines.checkpointPath as string };
  }
  await store.write(input, Buffer.from("old"));
  await run();
  expect(await run()).toMatchObject({ records: ["old"], reused: 1 });
  await store.write(input, Buffer.from("new"));
  const rebuilt = await run();
  expect(rebuilt).toMatchObject({ records: ["new"], reused: 0 });

  const [, part] = await store.list(rebuilt.path);
  await store.write(part.url, Buffer.alloc(part.bytes));
  expect(await run()).toMatchObject({ records: ["new"], reused: 0 });
});
