import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Context, type ContextOptions, createContext } from "hibana";
import { afterAll, beforeAll, onTestFinished } from "vitest";

export const onLambda = process.env.HIBANA_BACKEND === "lambda";

const usual: ContextOptions = { progress: false, parallelism: onLambda ? 8 : 2 };

/** A context on the backend under test, stopped when the test ends. */
export async function newContext(options: ContextOptions = {}): Promise<Context> {
  const sc = await createContext({ ...usual, ...options });
  onTestFinished(() => sc.stop());
  return sc;
}

/** One context for all the tests of a file, handed over before the first. */
export function shareContext(receive: (sc: Context) => void, options: ContextOptions = {}): void {
  let sc: Context;
  beforeAll(async () => {
    sc = await createContext({ ...usual, ...options });
    receive(sc);
  });
  afterAll(() => sc.stop());
}

/** An empty folder, removed when the test ends. */
export function newFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "hibana-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function lastJob(sc: Context) {
  return sc.jobs[sc.jobs.length - 1];
}
