import { spawn } from "node:child_process";
import { existsSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Rdd } from "hibana";
import { describe, expect, test, vi } from "vitest";
import { lastJob, newContext, newFolder } from "../support/contexts.ts";
import { isRunning } from "./processes.ts";

const filesIn = (folder: string) =>
  readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());

/** The descriptor that listed the others is closed by now. */
function targetOf(fd: string) {
  return existsSync(`/proc/self/fd/${fd}`) ? readlinkSync(`/proc/self/fd/${fd}`) : "";
}

describe("a worker", () => {
  test.each([
    ["objects", () => new Array(100_000).fill(0.5)],
    ["buffers", () => Buffer.alloc(4 * 1024 * 1024, 1)],
  ])("that fills its memory with %s is tried twice, and the error says what to change", async (_, allocate) => {
    const sc = await newContext({ workerMemoryMb: 96, parallelism: 1 });
    const hoarding = sc.range(0, 1).map(() => {
      // Bounded, so that a worker with no limit cannot take the machine down.
      const held = Array.from({ length: 160 }, allocate);
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 30_000);
      return held.length;
    });
    await expect(hoarding.count()).rejects.toThrow(/ran out of memory \(96 MB\).*more partitions.*workerMemoryMb/s);
    expect(lastJob(sc).attemptsFailed).toBe(2);
    expect(await sc.range(0, 4).sum()).toBe(6);
  });

  test("hands over a result that is larger than its memory in pieces", async () => {
    const sc = await newContext({ workerMemoryMb: 64, parallelism: 1, maxAttempts: 1 });
    const rows = await sc
      .range(0, 1500, 1, 1)
      .map((x) => new Float64Array(8192).fill(x))
      .collect();
    expect(rows.map((row) => row[8191])).toEqual(Array.from({ length: 1500 }, (_, index) => index));
    expect(lastJob(sc).stages[0].attempts.filter(({ status }) => status === "continued").length).toBeGreaterThan(4);
  });

  test("cuts its batches short when records turn large", async () => {
    const sc = await newContext({ workerMemoryMb: 128, parallelism: 1, maxAttempts: 1 });
    const recordAt = (index: number) => (index < 20_000 ? "x" : Buffer.alloc(500_000, "a").toString("latin1"));
    const mapped = sc.range(0, 20_400, 1, 1).map(recordAt);
    const generated = sc.range(0, 1).mapPartitions(function* () {
      for (let index = 0; index < 20_400; index++) yield recordAt(index);
    });
    for (const rdd of [mapped, generated]) expect(await rdd.filter(Boolean).count()).toBe(20_400);
  });

  test("streams sixty 20 MB records that follow 5,000 small ones", async () => {
    const sc = await newContext({ workerMemoryMb: 256, parallelism: 1, maxAttempts: 1 });
    const recordAt = (id: number) => ({ id, values: new Array<number>(id < 5000 ? 1 : 2_500_000).fill(0.5) });
    function* read() {
      for (let id = 0; id < 5060; id++) yield recordAt(id);
    }
    const ids = sc.range(0, 5060, 1, 1);
    const all = [
      ids.map(recordAt),
      ids.flatMap((id) => [recordAt(id)]),
      sc.range(0, 1).flatMap(read),
      sc.source({ partitions: 1, read }),
    ];
    for (const rdd of all) expect(await rdd.count()).toBe(5060);
  });

  test("closes a flatMap's generator that a take leaves half way", async () => {
    const [sc, marker] = [await newContext({ parallelism: 1 }), join(newFolder(), "closed")];
    const endless = sc.range(0, 1).flatMap(function* () {
      try {
        for (;;) yield 1;
      } finally {
        writeFileSync(marker, "");
      }
    });
    expect([await endless.take(2), existsSync(marker)]).toEqual([[1, 1], true]);
  });

  test("that crashes takes along the programs that it started", async () => {
    const [sc, file] = [await newContext({ maxAttempts: 1 }), join(newFolder(), "pid")];
    const crashing = sc.range(0, 1).foreach(() => {
      writeFileSync(file, String(spawn("sleep", ["300"], { stdio: "inherit" }).pid));
      process.kill(process.pid, "SIGKILL");
    });
    await expect(crashing).rejects.toThrow(/ended with SIGKILL/);
    await expect.poll(() => isRunning(Number(readFileSync(file))), { timeout: 60_000 }).toBe(false);
  });

  test("that dies does not change the random records that it had cached", async () => {
    const sc = await newContext({ parallelism: 1 });
    const rows = sc
      .range(0, 4, 1, 2)
      .map(() => [process.pid, Math.random()])
      .cache();
    const before = await rows.collect();
    process.kill(before[0][0], "SIGKILL");
    await vi.waitUntil(() => !isRunning(before[0][0]), 60_000);
    expect(await rows.collect()).toEqual(before);
  });

  test("that was killed while idle costs the next job nothing", async () => {
    const sc = await newContext({ parallelism: 1 });
    const pid = await sc
      .range(0, 1)
      .map(() => process.pid)
      .first();
    process.kill(pid, "SIGKILL");
    await vi.waitUntil(() => !isRunning(pid), 60_000);
    expect(await sc.range(0, 4).sum()).toBe(6);
  });

  test.each<[string, (rdd: Rdd<number>) => Promise<unknown>]>([
    ["folds", (rdd) => rdd.reduce((a, b) => a + b)],
    ["drops", (rdd) => rdd.filter((x) => x < 0).collect()],
    ["only visits", (rdd) => rdd.foreach(() => {})],
  ])("whose slow task %s its records heeds a cancellation, and lives on", async (_, act) => {
    const sc = await newContext({ parallelism: 2, maxAttempts: 1, speculation: false });
    const marker = join(newFolder(), "pid");
    const slow = sc.range(0, 20_000, 1, 2).map((x) => {
      const pause = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 25);
      if (x === 10_020) writeFileSync(marker, String(process.pid));
      while (x === 0 && !existsSync(marker)) pause();
      if (x === 0) throw new Error("mine");
      pause();
      return x;
    });
    await expect(act(slow)).rejects.toThrow("mine");
    const pids = sc.range(0, 2, 1, 2).map(() => process.pid);
    const pid = Number(readFileSync(marker));
    await vi.waitUntil(async () => !isRunning(pid) || (await pids.collect()).includes(pid), 60_000);
    expect(isRunning(pid)).toBe(true);
  });

  test("is not failed by the late rejection of a task that was cancelled before", async () => {
    const sc = await newContext({ parallelism: 2, maxAttempts: 1 });
    const marker = join(newFolder(), "begun");
    const cancelled = sc.range(0, 2, 1, 2).foreachPartition(async (_, { partition, signal }) => {
      if (partition === 0) {
        while (!existsSync(marker)) await new Promise((done) => setTimeout(done, 10));
        throw new Error("mine");
      }
      Reflect.set(globalThis, "late", () => signal.throwIfAborted());
      writeFileSync(marker, "");
      await new Promise((done) => signal.addEventListener("abort", done));
    });
    await expect(cancelled).rejects.toThrow("mine");
    const next = sc.range(0, 2, 1, 2).map(async (x) => {
      Promise.resolve().then(Reflect.get(globalThis, "late"));
      await new Promise((done) => setTimeout(done, 200));
      return x;
    });
    expect(await next.sum()).toBe(1);
  });
});

describe("stopping", () => {
  test("during a save leaves the old output whole, and nothing else", async () => {
    const [folder, workDir] = [newFolder(), newFolder()];
    const [output, marker] = [join(folder, "out"), join(folder, "begun")];
    const sc = await newContext({ workDir });
    await sc.parallelize(["old"], 1).saveAsTextFile(output);
    const endless = sc.range(0, 2, 1, 2).streamPartitions(async function* () {
      for (let line = 0; line < 200_000; line++) yield `line ${line}`;
      writeFileSync(marker, "");
      await new Promise(() => {});
    });
    const saving = endless.saveAsTextFile(output, { overwrite: true }).catch((error) => error.code);
    await vi.waitUntil(() => existsSync(marker), 120_000);
    await sc.stop();

    expect(await saving).toBe("CANCELLED");
    expect(readdirSync(output).sort()).toEqual(["_SUCCESS", "part-00000"]);
    expect(readFileSync(join(output, "part-00000"), "utf8")).toBe("old\n");
    expect(filesIn(workDir)).toEqual([]);
  });

  // Each stop comes from inside the job's own events, so it meets the same moment in every run.
  test.each(["jobStart", "stageStart", "taskEnd"] as const)(
    "at each %s of a job gives CANCELLED, and leaves no file",
    async (event) => {
      for (const occurrence of event === "jobStart" ? [1] : [1, 2]) {
        const workDir = newFolder();
        const sc = await newContext({ workDir });
        let seen = 0;
        sc.on(event, () => void (++seen === occurrence && sc.stop()));
        const pairs = sc
          .range(0, 20_000, 1, 4)
          .map((x) => [x, x])
          .cache();
        await expect(pairs.sortByKey().join(pairs).count()).rejects.toMatchObject({ code: "CANCELLED" });
        await sc.stop();
        expect(filesIn(workDir)).toEqual([]);
      }
    },
  );

  test.runIf(process.platform === "linux")("closes the file of an iterator that was dropped half way", async () => {
    const workDir = newFolder();
    const sc = await newContext({ workDir, parallelism: 1 });
    const openFiles = () => readdirSync("/proc/self/fd").filter((fd) => targetOf(fd).startsWith(workDir));
    const records = sc.range(0, 5000, 1, 1).toLocalIterator();
    await records.next();
    expect(openFiles()).toHaveLength(1);
    await sc.stop();
    expect(openFiles()).toEqual([]);
    await expect(async () => {
      while (!(await records.next()).done);
    }).rejects.toMatchObject({ code: "CANCELLED" });
  });

  test("does not wait for ever for a dispose that hangs", async () => {
    const sc = await newContext({ parallelism: 1 });
    const client = sc.perWorker(
      () => process.pid,
      () => new Promise(() => {}),
    );
    const pid = await sc
      .range(0, 1)
      .map(() => client.value)
      .first();
    await sc.stop();
    expect(isRunning(pid)).toBe(false);
  });
});
