import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { newFolder } from "../support/contexts.ts";

const PROGRAM = fileURLToPath(new URL("fixtures/checkpointed-loop.mjs", import.meta.url));

const run = async (...args: string[]) =>
  JSON.parse((await promisify(execFile)(process.execPath, [PROGRAM, ...args])).stdout);

test.each(["each", "last"])(
  "a driver killed in a loop with an action in %s step goes on from there",
  async (actions) => {
    const whole = await run(newFolder(), actions);
    const dir = newFolder();
    await expect(run(dir, actions, "3")).rejects.toMatchObject({ signal: "SIGKILL" });
    const rerun = await run(dir, actions);
    expect([whole.sum, rerun.sum]).toEqual([7750, 7750]);
    expect(rerun.computingTasks).toBeLessThan(whole.computingTasks * 0.6);
  },
);
