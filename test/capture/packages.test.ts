import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import dayjs from "dayjs";
import { afterAll, expect, test } from "vitest";
import { bundlePackages } from "../../src/capture/package-bundle.ts";
import { Modules } from "../../src/worker/revive/modules.ts";
import { newShipper } from "./round-trip.ts";

const scratch = mkdtempSync(join(tmpdir(), "hibana-packages-"));
afterAll(() => rmSync(scratch, { recursive: true }));

function installed(files) {
  const resolveDir = mkdtempSync(join(scratch, "project-"));
  for (const [name, text] of Object.entries(files)) {
    const path = join(resolveDir, "node_modules/sample", name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
  return [{ key: "sample", specifier: "sample", resolveDir, style: "require" }];
}

test("a bundle's hash follows its content, not its folder", async () => {
  const texts = ["exports.n = 1;", "exports.n = 1;", "exports.n = 2;"];
  const [one, same, other] = await Promise.all(texts.map((text) => bundlePackages(installed({ "index.js": text }))));
  expect(same.hash).toBe(one.hash);
  expect(other.hash).not.toBe(one.hash);
});

test("a package may load Node's modules late, and probe for packages that are missing", async () => {
  const text = 'try { require("absent"); } catch (e) { exports.code = e.code; } exports.os = () => import("node:os");';
  const { code } = await bundlePackages(installed({ "index.js": text }));
  const sample = new Modules(code).package("sample", "none");
  expect([sample.code, (await sample.os()).tmpdir()]).toEqual(["MODULE_NOT_FOUND", tmpdir()]);
});

test("set-up that cannot be replayed is refused, unless workerInit uses the package", () => {
  const setUp = () => {
    dayjs.locale("en");
  };
  setUp();
  const shipper = newShipper();
  const year = (ms) => dayjs(ms).year();
  expect(() => shipper.ship(year, "map")).toThrow(/set-up at packages\.test\.ts:\d+ would be lost.*workerInit/);
  shipper.ship(setUp, "workerInit");
  expect(shipper.ship(year, "map").packages.map(({ specifier }) => specifier)).toEqual(["dayjs"]);
});
