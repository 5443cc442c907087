import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { writeFiles } from "../cli/commands.ts";
import { newContext, newFolder } from "../support/contexts.ts";

afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
});

test("a stream takes no batch after its deadline, and its next run goes on", async () => {
  const folder = newFolder();
  writeFiles(folder, { "in/1": "a", "in/2": "b", "in/3": "c" });
  const sc = await newContext();
  const options = { dir: join(folder, "stream"), input: join(folder, "in"), maxFiles: 1 };
  const deadline = Date.now() + 600_000;
  vi.stubEnv("HIBANA_STREAM_DEADLINE", String(deadline));
  vi.useFakeTimers({ toFake: ["Date"] });
  expect(await sc.stream({ ...options, every: "1s" }, () => void vi.setSystemTime(deadline))).toMatchObject({
    files: 1,
  });

  vi.useRealTimers();
  // The next pass would begin after the deadline, so the stream does not wait for it.
  expect(await sc.stream({ ...options, every: "1h" }, () => {})).toMatchObject({ files: 2 });
});
