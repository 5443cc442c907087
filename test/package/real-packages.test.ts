import { mkdtempSync, readFileSync, realpathSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { withDependencies } from "../../src/packages/installed-package.ts";
import { withLayout } from "../../src/packages/package-layout.ts";
import { installRealPackages, JOB_OUTPUT } from "./real-packages.ts";

const folder = realpathSync(mkdtempSync(join(tmpdir(), "hibana-real-")));
let project: Awaited<ReturnType<typeof installRealPackages>>;

beforeAll(async () => {
  project = await installRealPackages(folder);
}, 600_000);
afterAll(() => rm(folder, { recursive: true, force: true }));

test("sharp makes thumbnails, and geoip-lite looks up addresses", async () => {
  expect(await project.hibana("run", "job.mts")).toBe(JOB_OUTPUT);
});

test("functions on another processor get sharp's binaries for it, and not the driver's", async () => {
  const [cpu, elfMachine] = process.arch === "arm64" ? ["x64", 62] : ["arm64", 183];
  const runtime = { os: "linux", cpu, libc: "glibc", glibcVersion: "2.34", nodeVersion: "24", nodeAbi: "137" };
  const root = join(project.cwd, "node_modules/sharp");
  const binaries = await withLayout(
    withDependencies([root], new Map()),
    [root],
    { runtime, storageMb: 512 },
    async ({ packages }) =>
      packages.flatMap(({ name, files }) => {
        const compiled = files.filter(({ path }) => /\.node$|\.so\b|\.dylib$/.test(path));
        return compiled.map(({ source }) => [name, readFileSync(source).readUInt16LE(18)]);
      }),
  );
  expect(binaries).toEqual([
    [`@img/sharp-libvips-linux-${cpu}@1.3.5`, elfMachine],
    [`@img/sharp-linux-${cpu}@0.35.6`, elfMachine],
  ]);
});
