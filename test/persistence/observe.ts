// Ways to see, from outside, what the engine computed and stored.
import { randomUUID } from "node:crypto";
import { appendFileSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Context } from "hibana";
import { expect, vi } from "vitest";
import { newFolder } from "../support/contexts.ts";

export const add = (a: number, b: number) => a + b;

/** One record for each partition, which is different whenever the partition is computed again. */
export function stamps(sc: Context, partitions = 4) {
  return sc.range(0, partitions, 1, partitions).map((index) => `${index}:${randomUUID()}`);
}

/** Counts computations in a file, so for local workers only. */
export function newCounter() {
  const log = join(newFolder(), "log");
  writeFileSync(log, "");
  return {
    /** The numbers 0 to 39. */
    numbers: (sc: Context, partitions = 4) =>
      sc.range(0, 40, 1, partitions).mapPartitions((records) => {
        appendFileSync(log, "x");
        return records;
      }),
    computations: () => readFileSync(log).length,
  };
}

/** A local function can wait at the gate until the test opens it. */
export function newGate() {
  const folder = newFolder();
  const [reached, opened] = [join(folder, "reached"), join(folder, "opened")];
  return {
    pass: async () => {
      writeFileSync(reached, "");
      while (!existsSync(opened)) await new Promise((done) => setTimeout(done, 10));
    },
    reached: () => eventually(() => expect(existsSync(reached)).toBe(true)),
    open: () => writeFileSync(opened, ""),
  };
}

export function eventually<T>(check: () => T | Promise<T>): Promise<T> {
  return vi.waitFor(check, { timeout: 60_000, interval: 20 });
}

/** The names of the files at any depth. It tries again if a folder is deleted under it. */
export function filesIn(folder: string, pattern = /./): string[] {
  try {
    const entries = readdirSync(folder, { recursive: true, withFileTypes: true });
    return entries.filter((entry) => entry.isFile() && pattern.test(entry.name)).map(({ name }) => name);
  } catch (error) {
    if (!existsSync(folder)) throw error;
    return filesIn(folder, pattern);
  }
}
