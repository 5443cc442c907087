import { readdirSync, readFileSync, watch, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { newContext, newFolder } from "../support/contexts.ts";

test("a save that is cancelled while its parts are downloaded leaves the old data", async () => {
  const controller = new AbortController();
  const [sc, out] = [await newContext({ signal: controller.signal }), newFolder()];
  writeFileSync(join(out, "part-00000"), "old\n");
  const watcher = watch(out, (_, name) => name?.includes("part-") && controller.abort());
  onTestFinished(() => watcher.close());
  const saving = sc.range(0, 400_000, 1, 2).saveAsTextFile(out, { overwrite: true });
  await expect(saving).rejects.toMatchObject({ code: "CANCELLED" });
  expect([readdirSync(out), readFileSync(join(out, "part-00000"), "utf8")]).toEqual([["part-00000"], "old\n"]);
});
