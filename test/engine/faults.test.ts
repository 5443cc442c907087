import { createContext } from "hibana";
import { describe, expect, test, vi } from "vitest";
import { startService } from "../faults/service.ts";
import { lastJob, newContext } from "../support/contexts.ts";

describe("a task", () => {
  test.each([
    ["throws", () => JSON.parse("{")],
    ["exits", () => process.exit(3)],
    ["leaves a rejection unhandled", () => void Promise.reject(new Error("forgotten"))],
  ])("that %s runs again, and only one attempt counts", async (_, fail) => {
    const sc = await newContext({ speculation: false });
    const seen = sc.accumulator(0);
    const numbers = sc.range(0, 20, 1, 2).mapPartitions((records, { partition, attempt }) => {
      seen.add(records.length);
      if (partition === 1 && attempt < 2) fail();
      return records;
    });
    expect([await numbers.sum(), seen.value]).toEqual([190, 20]);
    expect(lastJob(sc)).toMatchObject({ status: "succeeded", tasksRun: 2, attemptsFailed: 2 });
  });

  test.each([
    [/RangeError: mine/, () => Promise.reject(new RangeError("mine"))],
    [/Thrown value: \{ status: 404 \}/, () => Promise.reject({ status: 404 })],
    [/exit status 3/, () => process.exit(3)],
    [/forgotten/, () => void Promise.reject(new Error("forgotten"))],
    [/SyntaxError/, () => new Promise(() => setTimeout(() => JSON.parse("{")))],
  ])("that always fails with %s is tried maxAttempts times", async (message, fail) => {
    const sc = await newContext({ maxAttempts: 2 });
    const failing = sc.range(0, 1, 1, 1).foreach(fail);
    await expect(failing).rejects.toMatchObject({ code: "TASK_FAILED", message: expect.stringMatching(message) });
    expect(lastJob(sc)).toMatchObject({ status: "failed", attemptsFailed: 2 });
    expect(await sc.range(0, 4, 1, 1).sum()).toBe(6);
  });

  test.each([
    ["waits", () => new Promise(() => {})],
    [
      "loops",
      () => {
        for (;;);
      },
    ],
  ])("that %s for ever is overtaken by its copy", async (_, stall) => {
    const sc = await newContext();
    const numbers = sc.range(0, 40, 1, 4).mapPartitions(
      async (records, { partition, attempt }) => {
        if (partition === 2 && attempt === 0) await stall();
        return records;
      },
      { speculate: true },
    );
    expect(await numbers.sum()).toBe(780);
    await sc.stop();
    expect(lastJob(sc)).toMatchObject({ tasksRun: 4, attemptsFailed: 0 });
    expect(lastJob(sc).speculativeAttempts).toBeGreaterThan(0);
  });

  test("whose async code is known only to wait gets a copy unasked", async () => {
    const sc = await newContext();
    const numbers = sc.range(0, 40, 1, 4).mapPartitions(async (records, { partition, attempt }) => {
      if (partition === 2 && attempt === 0) await new Promise((done) => setTimeout(done, 60_000));
      return records;
    });
    expect(await numbers.sum()).toBe(780);
    await sc.stop();
    expect(lastJob(sc).speculativeAttempts).toBeGreaterThan(0);
  });

  test("whose result is the last, and passes maxResultMb, fails the action", async () => {
    const sc = await newContext({ maxResultMb: 1 });
    const halves = sc.range(0, 2, 1, 2).map(() => new Uint8Array(700_000));
    await expect(halves.collect()).rejects.toMatchObject({ code: "TOO_LARGE" });
  });
});

describe("cancellation", () => {
  test.each(["signal", "stop"])("by %s starts no more tasks, and reaches the running ones", async (how) => {
    const { url, calls } = await startService();
    const controller = new AbortController();
    const sc = await newContext({ parallelism: 2, signal: controller.signal });
    const ending = sc
      .range(0, 20, 1, 20)
      .foreachPartition(async (_, { signal }) => {
        await fetch(`${url}/begun`);
        await new Promise((done) => (signal.aborted ? done(0) : signal.addEventListener("abort", done)));
      })
      .catch((error) => error.code);
    await vi.waitUntil(() => calls.length === 2, 120_000);
    if (how === "signal") controller.abort();
    else sc.stop();

    expect(await ending).toBe("CANCELLED");
    expect(calls).toHaveLength(2);
    expect(lastJob(sc)).toMatchObject({ status: "cancelled", tasksRun: 0, attemptsFailed: 0 });
    await expect(sc.range(0, 1).count()).rejects.toThrow(/stopped/);
  });

  test("by a signal that is already aborted makes no context", async () => {
    await expect(createContext({ signal: AbortSignal.abort(new Error("mine")) })).rejects.toThrow("mine");
  });

  test("ends an open iterator with an error, never early", async () => {
    const sc = await newContext();
    const iterator = sc.range(0, 40_000, 1, 4).toLocalIterator();
    await iterator.next();
    await sc.stop();
    expect(lastJob(sc).status).toBe("cancelled");
    const readOn = async () => {
      for await (const _ of iterator);
    };
    await expect(readOn()).rejects.toMatchObject({ code: "CANCELLED" });
  });
});
