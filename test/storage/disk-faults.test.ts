import { mkdirSync, writeFileSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { expect, test, vi } from "vitest";
import { HibanaError } from "../../src/core/errors.ts";
import { DiskStore } from "../../src/storage/disk-store.ts";
import { outcomeOfError } from "../../src/worker/outcome-of-error.ts";
import { scratchFolder } from "./scratch.ts";

vi.mock("node:fs", async (original) => {
  const fs = await original<typeof import("node:fs")>();
  return { ...fs, mkdirSync: vi.fn(fs.mkdirSync), writeFileSync: vi.fn(fs.writeFileSync) };
});

vi.mock("node:fs/promises", async (original) => {
  const fs = await original<typeof import("node:fs/promises")>();
  return { ...fs, readdir: vi.fn(fs.readdir) };
});

const errno = (code: string) => Object.assign(new Error(code), { code });
/** Gives what a worker reports when its write fails. */
const outcomeOfWriting = (url: string) => new DiskStore().write(url, Buffer.from("x")).catch(outcomeOfError);

test.each([
  ["ENOSPC", /the disk is full.*Free some space/],
  ["EDQUOT", /quota is full.*Free some space/],
])("%s ends a task with its cause, and leaves no temporary file", async (code, message) => {
  const root = await scratchFolder();
  vi.mocked(writeFileSync).mockImplementationOnce(() => {
    throw errno(code);
  });
  expect(await outcomeOfWriting(`${root}/a`)).toMatchObject({
    status: "threw",
    error: { code: "STORAGE", message: expect.stringMatching(message) },
  });
  expect(await readdir(root)).toEqual([]);
});

test.each([
  ["EROFS", "ACCESS_DENIED", /the disk is read-only/],
  ["ENOSPC", "STORAGE", /the disk is full/],
])("a folder that cannot be made for %s says so", async (cause, code, message) => {
  const root = await scratchFolder();
  // Node's recursive mkdir hides the cause.
  vi.mocked(mkdirSync).mockImplementationOnce((_path, options) => {
    throw errno(options ? "ENOENT" : cause);
  });
  expect(await outcomeOfWriting(`${root}/a/b/c`)).toMatchObject({
    status: "threw",
    error: { code, message: expect.stringMatching(message) },
  });
});

test("a path that leads through a file is not tried again", async () => {
  const root = await scratchFolder();
  writeFileSync(`${root}/file`, "");
  expect(await outcomeOfWriting(`${root}/file/a`)).toMatchObject({ status: "threw", error: { code: "STORAGE" } });
});

test("a folder is listed although an entry vanishes while Node asks for its type", async () => {
  const root = await scratchFolder();
  mkdirSync(`${root}/inner`);
  for (const name of ["a", "inner/b"]) writeFileSync(`${root}/${name}`, "");
  vi.mocked(readdir).mockRejectedValueOnce(Object.assign(errno("ENOENT"), { syscall: "lstat" }));
  expect((await new DiskStore().list(root)).map(({ url }) => url)).toEqual([`${root}/a`, `${root}/inner/b`]);
});

test("other faults of a store are still tried again", () => {
  const error = new HibanaError("STORAGE", "Cannot write", { cause: errno("EIO") });
  expect(outcomeOfError(error)).toMatchObject({ status: "lost", cause: "platform" });
});
