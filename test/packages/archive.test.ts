import { createHash, randomBytes } from "node:crypto";
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { bundlePackages } from "../../src/capture/package-bundle.ts";
import { removeOldArchives } from "../../src/cli/clean/clean.ts";
import { uploadPackages } from "../../src/executors/lambda/package-uploader.ts";
import { archiveOf, unpack } from "../../src/packages/archive.ts";
import { listFiles } from "../../src/packages/list-files.ts";
import { ownRuntime } from "../../src/packages/node-runtime.ts";
import { PackageDisk } from "../../src/packages/package-disk.ts";
import { AnyStore } from "../../src/storage/any-store.ts";
import { newFolder } from "../support/contexts.ts";
import { packageAt, projectWith, wordsAt } from "./projects.ts";

const store = new AnyStore();
const lost = (urls) => Object.assign(new Error("lost"), { urls });

async function uploaded(word: string, archiveFolder: string) {
  const { cwd } = projectWith(wordsAt("node_modules/words", word));
  const { unbundled, entries } = await bundlePackages([
    { key: "a", specifier: "words", resolveDir: cwd, style: "import" },
  ]);
  const stored = await uploadPackages(unbundled, entries, {
    store,
    archiveFolder,
    runtime: ownRuntime(),
    storageMb: 512,
  });
  return { ...stored, cwd, tree: stored.files.tree, url: join(archiveFolder, stored.files.tree.packages[0].hash) };
}

const wordIn = ({ folder }) => readFileSync(join(folder, "node_modules/words/data/word.txt"), "utf8");

test("an archive gives back each file, and which can be run", async () => {
  const { cwd } = projectWith(packageAt("node_modules/a", { empty: "", "bin/tool": "#!", "dätä/line\nbreak": "x" }));
  const [root, out, large] = [join(cwd, "node_modules/a"), join(cwd, "out"), randomBytes(3_000_000)];
  writeFileSync(join(root, "large"), large);
  chmodSync(join(root, "bin/tool"), 0o755);
  const archive = await archiveOf(await listFiles(root));
  expect(await unpack(archive.chunks(), archive, out)).toEqual([
    "bin/tool",
    "dätä/line\nbreak",
    "empty",
    "large",
    "package.json",
  ]);
  expect(readFileSync(join(out, "large")).equals(large)).toBe(true);
  expect(["bin/tool", "empty"].map((name) => statSync(join(out, name)).mode & 0o300)).toEqual([0o100, 0]);
});

test.each(["../escaped", "a/../../escaped", "/escaped", "."])("an entry named %s is refused", async (path) => {
  const folder = newFolder();
  const content = `${JSON.stringify([[path, 1, false]])}\nx`;
  const info = { hash: createHash("sha256").update(content).digest("hex"), bytes: 4096 };
  await expect(unpack(Readable.from([gzipSync(content)]), info, join(folder, "out"))).rejects.toMatchObject({
    code: "CORRUPT",
  });
  expect(readdirSync(folder)).toEqual([]);
});

test("only a package's own files are listed", async () => {
  const own = { "index.js": "", "node_modules/inner/index.js": "" };
  const work = { ".gitignore": "build\nsecret.key", "secret.key": "", ".env": "", ".npmrc": "", "build/fast.node": "" };
  const { cwd } = projectWith(
    {
      ...packageAt("node_modules/a", { ...own, ".env": "", "config/.env.local": "", ".npmrc": "" }),
      ...packageAt("libs/b", { ...own, ...work }),
      "private/key": "",
    },
    {
      "node_modules/a/file": "private/key",
      "node_modules/a/folder": "private",
      "node_modules/a/loop": "node_modules/a",
      "node_modules/a/broken": "absent",
      "node_modules/a/alias.js": "node_modules/a/index.js",
    },
  );
  const pathsIn = async (root) => (await listFiles(join(cwd, root))).map(({ path }) => path);
  expect(await pathsIn("node_modules/a")).toEqual(["alias.js", "index.js", "package.json"]);
  expect(await pathsIn("libs/b")).toEqual(["build/fast.node", "index.js", "package.json"]);
});

test.each([{ "package.json": `{ "workspaces": ["libs/*"] }` }, { "pnpm-workspace.yaml": "" }])(
  "what the workspace ignores is no file of a linked package: %o",
  async (workspace) => {
    const files = { "index.js": "", "credentials.json": "", "build/fast.node": "", "dist/more.js": "" };
    const { cwd } = projectWith({
      ...workspace,
      ".gitignore": "credentials.json\nbuild\ndist",
      ...packageAt("libs/b", files),
      ...packageAt("libs/c", files, { files: ["dist"] }),
    });
    const pathsIn = async (root) => (await listFiles(join(cwd, root))).map(({ path }) => path);
    expect(await pathsIn("libs/b")).toEqual(["build/fast.node", "index.js", "package.json"]);
    expect(await pathsIn("libs/c")).toEqual(["build/fast.node", "dist/more.js", "package.json"]);
  },
);

test("equal packages are stored once, renewed before they expire, and cleaned after that", async () => {
  const folder = newFolder();
  const { url } = await uploaded("one", folder);
  const age = (days) => utimesSync(url, new Date(), new Date(Date.now() - days * 86_400_000));
  const days = () => Math.round((Date.now() - statSync(url).mtimeMs) / 86_400_000);
  age(5);
  expect([(await uploaded("one", folder)).url, days()]).toEqual([url, 5]);
  age(6.5);
  await uploaded("one", folder);
  expect(Math.abs(days())).toBe(0);

  const other = await uploaded("two", folder);
  age(8);
  expect([await removeOldArchives(store, folder, true), existsSync(url)]).toEqual([1, true]);
  await removeOldArchives(store, folder, false);
  expect([existsSync(url), existsSync(other.url)]).toEqual([false, true]);
});

test.each([
  ["deleted", (url) => rmSync(url)],
  ["cut short", (url) => writeFileSync(url, readFileSync(url).subarray(0, 50))],
  ["replaced by another", (url, other) => writeFileSync(url, readFileSync(other))],
])("an archive that was %s is reported lost, and stored again", async (_, harm) => {
  const folder = newFolder();
  const [one, two] = [await uploaded("one", folder), await uploaded("two", folder)];
  const disk = new PackageDisk(store, newFolder(), 1e6);
  harm(one.url, two.url);
  await expect(disk.mount(one.tree, lost)).rejects.toMatchObject({ urls: [one.url] });
  one.wentMissing(one.url);
  await one.ensureStored();
  expect(wordIn(await disk.mount(one.tree, lost))).toBe("one");
});

test("a lost archive is not replaced by files that have changed since", async () => {
  const one = await uploaded("one", newFolder());
  writeFileSync(join(one.cwd, "node_modules/words/data/word.txt"), "new");
  one.wentMissing(one.url);
  await expect(one.ensureStored()).rejects.toMatchObject({ code: "INPUT_CHANGED" });
});

test("a full disk drops the package that was used longest ago, with its mounts", async () => {
  const folder = newFolder();
  const [one, two, three] = await Promise.all(["one", "two", "three"].map((word) => uploaded(word, folder)));
  const disk = new PackageDisk(store, newFolder(), 2 * one.tree.packages[0].bytes);
  const mounts = [await disk.mount(one.tree, lost), await disk.mount(two.tree, lost)];
  rmSync(one.url);
  mounts.push(await disk.mount(one.tree, lost), await disk.mount(three.tree, lost));
  expect(mounts.map((mount) => !mount.isRemoved && wordIn(mount))).toEqual(["one", false, "one", "three"]);
  expect(existsSync(mounts[1].folder)).toBe(false);
});
