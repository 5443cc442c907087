import { readdirSync, rmSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { NO_CLASSES } from "../../src/core/class-registry.ts";
import { HibanaError } from "../../src/core/errors.ts";
import { MB } from "../../src/core/units.ts";
import { ALL_BITS, HashSpill } from "../../src/kernels/hash-spill.ts";
import { MemoryBudget } from "../../src/kernels/memory-budget.ts";
import { SpillSpace } from "../../src/kernels/spill-space.ts";
import { ROOMY, rig } from "./rig.ts";

test("a kernel may take what the others leave, and is never starved", () => {
  const budget = new MemoryBudget(1000);
  const first = budget.lease();
  expect(first.allowanceBytes()).toBe(1000);
  const second = budget.lease();
  expect(first.allowanceBytes()).toBe(750);
  first.usedBytes = 600;
  expect(second.allowanceBytes()).toBe(400);
  first.usedBytes = 5000;
  expect(second.allowanceBytes()).toBe(250);
  first.release();
  expect(second.allowanceBytes()).toBe(1000);
});

function twoFolders(folderLimitBytes?) {
  const { store, folder, signal } = rig(ROOMY);
  const overflowFolder = rig(ROOMY).folder;
  const space = new SpillSpace({ store, classes: NO_CLASSES, folder, overflowFolder, folderLimitBytes });
  const textOf = async (file) => {
    let text = "";
    for await (const chunk of space.read(file, 0, file.bytes, signal)) text += chunk;
    return text;
  };
  const fileCounts = () => [folder, overflowFolder].map((url) => readdirSync(url).length);
  return { space, store, textOf, fileCounts };
}

test("spills past the folder's limit overflow, until files are deleted", async () => {
  const { space, textOf, fileCounts } = twoFolders(10);
  const first = await space.write([Buffer.from("123"), Buffer.from("456")]);
  const second = await space.write([Buffer.from("abcdef")]);
  expect(fileCounts()).toEqual([1, 1]);
  expect([await textOf(first), await textOf(second)]).toEqual(["123456", "abcdef"]);
  await space.delete([first]);
  await space.write([Buffer.from("ghijkl")]);
  expect(fileCounts()).toEqual([1, 1]);
  await space.dispose();
  expect(fileCounts()).toEqual([0, 0]);
  expect(space.spilledBytes).toBe(18);
});

test("a spill that fills the disk half-way is written whole to the overflow", async () => {
  const { space, store, textOf, fileCounts } = twoFolders();
  const write = vi.fn().mockResolvedValueOnce(undefined).mockRejectedValue(new HibanaError("STORAGE", "disk is full"));
  const abort = vi.fn(async () => {});
  vi.spyOn(store, "openWriter").mockReturnValueOnce({ write, abort });
  expect(await textOf(await space.write([Buffer.from("123"), Buffer.from("456")]))).toBe("123456");
  expect(fileCounts()).toEqual([0, 1]);
  expect(abort).toHaveBeenCalledOnce();
});

test("a spill file that vanishes fails the attempt", async () => {
  const { space, textOf } = twoFolders();
  const file = await space.write([Buffer.from("123")]);
  rmSync(file.url);
  await expect(textOf(file)).rejects.toMatchObject({ code: "STORAGE" });
});

test("an unused spill space never touches its store", async () => {
  await expect(
    new SpillSpace({ store: {}, classes: NO_CLASSES, folder: "/unused" }).dispose(),
  ).resolves.toBeUndefined();
});

test("a spill by hash holds an eighth of the budget in blocks, not all of it", async () => {
  const context = rig(128 * MB);
  const spill = new HashSpill(1, ALL_BITS, context);
  const value = new Uint8Array(MB);
  for (let key = 0; key < 40; key++) await spill.write(0, [[key, value]]);
  expect(context.spill.spilledBytes).toBeGreaterThan(32 * MB);
  expect(context.memory.usedBytes).toBeLessThan(16 * MB);
  await spill.dispose();
});
