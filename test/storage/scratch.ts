import { mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";

/** An empty folder that goes when the test ends. */
export async function scratchFolder() {
  const folder = await realpath(await mkdtemp(join(tmpdir(), "hibana-test-")));
  onTestFinished(() => rm(folder, { recursive: true, force: true }));
  return folder;
}
