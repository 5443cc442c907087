import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Context } from "hibana";
import { expect, test } from "vitest";
import { newContext, newFolder, shareContext } from "../support/contexts.ts";

const DYING_DRIVER = fileURLToPath(new URL("fixtures/dying-driver.mjs", import.meta.url));

let sc: Context;
shareContext((context) => (sc = context));

test.each([false, true])(
  "a rerun at once repairs what a killed driver half published (overwrite: %s)",
  async (overwrite) => {
    const out = join(newFolder(), "out");
    if (overwrite) await sc.parallelize(["w", "x", "y", "z"], 4).saveAsTextFile(out);
    const env = { ...process.env, TMPDIR: newFolder() };
    const driver = spawn(process.execPath, [DYING_DRIVER, out, JSON.stringify({ overwrite })], {
      env,
      stdio: "ignore",
    });
    expect(await once(driver, "exit")).toEqual([null, "SIGKILL"]);

    for (const path of [out, `${out}/part-*`]) await expect(sc.textFile(path).collect()).rejects.toThrow("_PENDING");
    await sc.parallelize(["a", "b", "c"], 2).saveAsTextFile(out, { overwrite });
    expect(await sc.textFile(out).collect()).toEqual(["a", "b", "c"]);
    expect(readdirSync(out).sort()).toEqual(["_SUCCESS", "part-00000", "part-00001"]);
  },
);

test("the rerun of a killed append adds its rows once", async () => {
  const out = join(newFolder(), "out");
  const options = { append: true, targetFileBytes: 0 };
  await sc.parallelize(["w", "x", "y", "z"], 4).saveAsTextFile(out);
  const env = { ...process.env, TMPDIR: newFolder() };
  const driver = spawn(process.execPath, [DYING_DRIVER, out, JSON.stringify(options)], { env, stdio: "ignore" });
  expect(await once(driver, "exit")).toEqual([null, "SIGKILL"]);

  await expect(sc.textFile(out).collect()).rejects.toThrow("_PENDING");
  await sc.parallelize(["a", "b", "c"], 2).saveAsTextFile(out, options);
  expect(await sc.textFile(out).collect()).toEqual([..."wxyzabc"]);
  expect(readdirSync(out).filter((name) => !name.startsWith("part-"))).toEqual(["_SUCCESS"]);
});

test("of two contexts that save to one folder at once, one is refused", async () => {
  const out = join(newFolder(), "out");
  const contexts = [sc, await newContext({ parallelism: 1 })];
  const outcomes = await Promise.allSettled(
    contexts.map((context, index) => context.parallelize([index, index], 2).saveAsJsonFile(out, { overwrite: true })),
  );
  const winner = outcomes.findIndex(({ status }) => status === "fulfilled");
  expect(outcomes[1 - winner]).toMatchObject({ reason: { code: "OUTPUT_EXISTS" } });
  expect(await sc.jsonFile(out).collect()).toEqual([winner, winner]);
});
