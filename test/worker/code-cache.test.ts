import { execFileSync } from "node:child_process";
import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";

/** Runs the built launcher and cache on a bundle that `change` has made from the built one. */
function launch(change, flags = []) {
  const folder = mkdtempSync(join(tmpdir(), "hibana-launcher-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const name of ["worker-launcher.cjs", "worker.cache"]) copyFileSync(join("dist", name), join(folder, name));
  writeFileSync(join(folder, "worker.cjs"), change(readFileSync("dist/worker.cjs", "utf8")));
  const spy = join(folder, "spy.cjs");
  writeFileSync(
    spy,
    `const { prototype } = require("node:vm").Script;
    const run = prototype.runInThisContext;
    prototype.runInThisContext = function () {
      console.log("rejected:", this.cachedDataRejected);
      return this.cachedDataRejected === false ? () => {} : run.call(this);
    };`,
  );
  const args = [...flags, "--require", spy, join(folder, "worker-launcher.cjs")];
  return execFileSync(process.execPath, args, { env: {}, encoding: "utf8" }).trim().split("\n");
}

test("V8 accepts the built code cache, whatever the size of the worker's heap", () => {
  const flags = ["--min-semi-space-size=16", "--max-semi-space-size=16", "--max-old-space-size=208"];
  expect(launch((source) => source, flags)).toEqual(["rejected: false"]);
});

test("a bundle that was changed runs as it is now, even if it has the same length", () => {
  const sameLength = (source) => 'console.log("changed")'.padEnd(source.length);
  expect(launch(sameLength)).toEqual(["rejected: undefined", "changed"]);
});
