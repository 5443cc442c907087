import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { ContextOptions } from "hibana";
import { expect, test } from "vitest";
import { lastJob, newContext, newFolder } from "../support/contexts.ts";
import { eventually, filesIn, newGate } from "./observe.ts";

async function checkpointing(options: ContextOptions = {}) {
  const [sc, dir] = [await newContext({ speculation: false, maxAttempts: 1, ...options }), newFolder()];
  sc.setCheckpointDir(dir);
  return { sc, dir };
}

test("a failed action, or a failure in the background, leaves it marked for the next", async () => {
  const { sc } = await checkpointing();
  const mended = join(newFolder(), "mended");
  const rdd = sc.range(0, 2, 1, 2).map((n) => {
    if (n === 1 && !existsSync(mended)) throw new Error("broken");
    return n;
  });
  await expect(rdd.checkpoint().count()).rejects.toThrow(/broken/);
  expect(rdd.checkpointState).toBe("marked");
  await rdd.first();
  await eventually(() => expect(rdd.checkpointState).toBe("marked"));
  writeFileSync(mended, "");
  expect([await rdd.count(), rdd.checkpointState]).toEqual([2, "checkpointed"]);
});

test("a cancelled action leaves it marked, and its parts are removed", async () => {
  const controller = new AbortController();
  const { sc, dir } = await checkpointing({ signal: controller.signal, parallelism: 1 });
  const { pass, reached } = newGate();
  const rdd = sc.range(0, 2, 1, 2).map(async (n) => n === 1 && pass());
  const counting = rdd.checkpoint().count();
  await reached();
  controller.abort();
  await expect(counting).rejects.toMatchObject({ code: "CANCELLED" });
  expect([rdd.checkpointState, filesIn(dir)]).toEqual(["marked", []]);
});

test("it stays in progress while another action still writes it", async () => {
  const { sc } = await checkpointing();
  const { pass, reached, open } = newGate();
  const rdd = sc.range(0, 2, 1, 2).map(async (n) => n === 1 && pass());
  const counting = rdd.checkpoint().count();
  await reached();
  await expect(rdd.map(() => Promise.reject(new Error("broken"))).first()).rejects.toThrow(/broken/);
  expect(rdd.checkpointState).toBe("in-progress");
  open();
  expect([await counting, rdd.checkpointState]).toEqual([2, "checkpointed"]);
});

test("a question that ran tasks leaves it marked", async () => {
  const { sc } = await checkpointing();
  const rdd = sc.range(0, 4, 1, 2).checkpoint();
  await rdd.zipWithIndex().getNumPartitions();
  expect(rdd.checkpointState).toBe("marked");
});

test("an iterator whose commit fails is reported as failed", async () => {
  const { sc, dir } = await checkpointing();
  const rdd = sc.range(0, 1, 1, 1).checkpoint();
  const records = rdd.toLocalIterator();
  await records.next();
  rmSync(dir, { recursive: true });
  await expect(records.next()).rejects.toMatchObject({ code: "CORRUPT" });
  expect([lastJob(sc).status, rdd.checkpointState]).toEqual(["failed", "marked"]);
});
