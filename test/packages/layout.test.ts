// What goes to functions that run on another platform than the driver.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { withDependencies } from "../../src/packages/installed-package.ts";
import { withLayout } from "../../src/packages/package-layout.ts";
import { writeFiles } from "../cli/commands.ts";
import { serve } from "../faults/service.ts";
import { packageAt, projectWith } from "./projects.ts";

/** No machine that runs the tests has this glibc. */
const runtime = { os: "linux", cpu: "arm64", libc: "glibc", glibcVersion: "2.20", nodeVersion: "24", nodeAbi: "137" };
const [X64, ARM64] = [62, 183];
const NAPI = "napi_register_module_v1";

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

/** As much of an ELF file as says what it needs: a header, the sections of symbols and of their names, and the names. */
function elf(machine: number, ...names: string[]): Buffer {
  const [bytes, text] = [Buffer.alloc(192), Buffer.from(names.join("\0"))];
  bytes.write("7f454c460201", "hex");
  for (const [at, value] of [
    [18, machine],
    [40, 64],
    [58, 64],
    [60, 2],
    [68, 11],
    [104, 1],
    [152, 192],
    [160, text.length],
  ]) {
    bytes.writeUInt16LE(value, at);
  }
  return Buffer.concat([bytes, text]);
}

function layoutOf(cwd: string, storageMb = 512) {
  const root = join(cwd, "node_modules/a");
  return withLayout(withDependencies([root], new Map()), [root], { runtime, storageMb }, async ({ packages }) => {
    return packages.flatMap(({ path, files }) =>
      files.map((file) => `${path}/${file.path}`.replace("node_modules/", "")),
    );
  });
}

const withBinaries = (binaries, manifest = {}) => projectWith(packageAt("node_modules/a", binaries, manifest)).cwd;

test.each([
  ["macOS", Buffer.from("cffaedfe0c000001", "hex")],
  ["x64", elf(X64, NAPI)],
  ["musl", elf(ARM64, NAPI, "libc.musl-aarch64.so.1")],
  ["a newer glibc", elf(ARM64, NAPI, "libc.so.6", "GLIBC_2.38")],
  ["another Node", elf(ARM64, "node_register_module_v115")],
])("an addon for %s is refused, or left behind if there is one that fits", async (_, addon) => {
  const files = { "build/a.node": addon, "build/extension.node": elf(ARM64, "sqlite3_extension_init") };
  await expect(layoutOf(withBinaries(files))).rejects.toMatchObject({
    code: "CANNOT_SHIP",
    message: expect.stringMatching(/a@1.0.0: the functions run on linux arm64 with glibc 2.20 and Node 24.*Install it/),
  });
  const fitting = elf(ARM64, "node_register_module_v137", "libc.so.6", "GLIBC_2.17");
  const both = withBinaries({ "build/a.node": addon, "prebuilds/a.node": fitting });
  expect(await layoutOf(both)).toEqual(["a/package.json", "a/prebuilds/a.node"]);
});

test("a program that an install script got for another platform is refused", async () => {
  const files = { "tool.exe": "MZ" };
  await expect(layoutOf(withBinaries(files, { scripts: { install: "node get.js" } }))).rejects.toThrow("no binary");
  expect(await layoutOf(withBinaries(files))).toContain("a/tool.exe");
});

test("optional dependencies that cannot run are left out, with a warning if they might have", async () => {
  const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  const { cwd } = projectWith({
    ...packageAt("node_modules/a", {}, { optionalDependencies: { "mac-events": "1", faster: "1" } }),
    ...packageAt("node_modules/mac-events", {}, { os: ["darwin"] }),
    ...packageAt("node_modules/faster", { "faster.node": elf(X64, NAPI) }),
  });
  expect(await layoutOf(cwd)).toEqual(["a/package.json"]);
  expect(warn.mock.calls).toEqual([[expect.stringContaining("faster@1.0.0")]]);
});

test("packages that would fill /tmp are refused, with the size that is enough", async () => {
  const cwd = withBinaries({ "data.bin": Buffer.alloc(2.5 * 2 ** 20) });
  await expect(layoutOf(cwd, 4)).rejects.toMatchObject({
    code: "TOO_LARGE",
    message: expect.stringMatching(/a@1.0.0.*--storage 6,/),
  });
  expect(await layoutOf(cwd, 6)).toHaveLength(2);
});

/** A project on macOS, whose .npmrc names a registry that has `published` and fails to give the files of `broken`. */
async function projectWithRegistry(published: Record<string, object>, broken = "") {
  const optionalDependencies = { "a-mac": "^1.0.0", "a-arm": "^1.0.0", "a-musl": "^1.0.0", "a-lib": "^1.0.0" };
  const { cwd } = projectWith({
    ...packageAt("node_modules/a", {}, { optionalDependencies }),
    ...packageAt("node_modules/a-mac", {}, { os: ["darwin"], cpu: ["arm64"] }),
  });
  const scripts = { install: `touch ${cwd}/script-ran` };
  const registry = await serve((request, response) => {
    const [, name, wanted] = request.url.split("/");
    if (!published[name] || (wanted && name === broken)) return response.writeHead(404).end("{}");
    const manifestOf = (version) => ({
      name,
      version,
      scripts,
      ...published[name],
      dist: { tarball: `${registry}/${name}/${version}` },
    });
    if (!wanted) {
      const versions = Object.fromEntries(["1.0.0", "1.1.0"].map((version) => [version, manifestOf(version)]));
      return response.end(JSON.stringify({ name, versions, "dist-tags": { latest: "1.1.0" } }));
    }
    const folder = join(cwd, name);
    writeFiles(folder, { "package/package.json": JSON.stringify(manifestOf(wanted)), [`package/${wanted}.txt`]: "" });
    response.end(execFileSync("tar", ["cz", "package"], { cwd: folder }));
  });
  writeFileSync(join(cwd, ".npmrc"), `registry=${registry}\nnoproxy=127.0.0.1\nupdate-notifier=false\n`);
  for (const name of Object.keys(process.env)) if (/^npm_config_/i.test(name)) vi.stubEnv(name, undefined);
  vi.stubEnv("npm_config_cache", join(cwd, "cache"));
  return cwd;
}

const linux = { os: ["linux"], cpu: ["arm64"], libc: ["glibc"] };
const PUBLISHED = {
  "a-arm": { ...linux, optionalDependencies: { "a-lib": "^1.0.0" } },
  "a-lib": linux,
  "a-musl": { ...linux, libc: ["musl"] },
};

test("npm gets the installed version's binaries from the project's registry, and runs no script", async () => {
  const cwd = await projectWithRegistry(PUBLISHED);
  const files = await layoutOf(cwd);
  expect(files.filter((file) => !file.endsWith("package.json"))).toEqual([
    "a/node_modules/a-arm/1.0.0.txt",
    "a/node_modules/a-lib/1.0.0.txt",
  ]);
  expect(files).not.toContain("a-mac/package.json");
  expect(existsSync(join(cwd, "script-ran"))).toBe(false);
  expect(readFileSync(join(cwd, "package.json"), "utf8")).toBe("{}");
});

test.each([
  ["has none", { "a-musl": PUBLISHED["a-musl"] }, ""],
  ["fails to give one of two", PUBLISHED, "a-lib"],
])("a package is refused if the registry %s", async (_, published, broken) => {
  await expect(layoutOf(await projectWithRegistry(published, broken))).rejects.toThrow(/a@1.0.0.*npm found no binary/);
});
