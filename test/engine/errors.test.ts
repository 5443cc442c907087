import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Context } from "hibana";
import { expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { lastJob, newFolder, shareContext } from "../support/contexts.ts";

let sc: Context;
shareContext((context) => (sc = context), { maxAttempts: 2 });

function parse(line: string) {
  if (line === "bad") throw new RangeError("not a number");
  return Number(line);
}

const Row = z.object({ id: z.number() });

test("an error names the user's line, the stage, the partition and the input file", async () => {
  const folder = newFolder();
  writeFileSync(join(folder, "a.txt"), "1\n2\n");
  writeFileSync(join(folder, "b.txt"), "bad\n");
  const error = await sc
    .textFile(folder, { splitBytes: 4 })
    .map(parse)
    .sum()
    .catch((thrown) => thrown);
  expect(error.message).toMatch(/RangeError: not a number\n {2}at parse .*errors\.test\.ts:\d+:/);
  expect(error.message).toMatch(/stage \d+ .*partition 1, reading .*b\.txt/);
  expect(error).toMatchObject({ code: "TASK_FAILED", cause: { name: "RangeError" } });
  expect(lastJob(sc)).toMatchObject({ status: "failed", attemptsFailed: 2 });
});

test("an error inside a package points at the user's call", async () => {
  const rows = sc.parallelize([{ id: "x" }], 1).map((row) => Row.parse(row));
  await expect(rows.count()).rejects.toThrow(/\n {2}at .*errors\.test\.ts:\d+.*\n {2}in stage/);
});

test("faults of shape say what to do", async () => {
  const numbers = sc.range(0, 1, 1, 1);
  await expect(numbers.flatMap(() => undefined as never).count()).rejects.toThrow(/Return \[\] for no records/);
  await expect(
    numbers
      .map((n) => n as never)
      .groupByKey()
      .count(),
  ).rejects.toThrow(/\[key, value\] pairs/);
  await expect(numbers.map(() => "1" as never).sum()).rejects.toThrow(/needs numbers/);
  await expect(numbers.map(() => Promise.reject("plain text")).count()).rejects.toThrow(/plain text/);
});

test("what workers print reaches the driver, up to a bound", async () => {
  let printed = "";
  const write = vi.spyOn(process.stdout, "write").mockImplementation((text) => {
    printed += text;
    return true;
  });
  onTestFinished(() => write.mockRestore());
  await sc.range(0, 20_000, 1, 1).foreach((n) => console.log("record", n));
  expect(printed).toMatch(/^record 0\nrecord 1\n/);
  expect(printed.length).toBeLessThanOrEqual(32 * 1024);
});

test("an error keeps its own code", async () => {
  const failing = sc.range(0, 1, 1, 1).map(() => {
    throw Object.assign(new Error("no such user"), { code: "NO_USER" });
  });
  await expect(failing.count()).rejects.toMatchObject({ code: "TASK_FAILED", cause: { code: "NO_USER" } });
});
