import { describe, expect, onTestFinished, test, vi } from "vitest";
import { appendContract } from "./append-contract.ts";
import { PausingDriver } from "./pausing-driver.ts";
import { begin, save, store } from "./saving.ts";
import { takeoverContract } from "./takeover-contract.ts";
import { transactionContract } from "./transaction-contract.ts";

vi.mock("../../src/storage/s3-store.ts", async () => ({ S3Store: (await import("./memory-s3.ts")).MemoryS3 }));

/** Closing the store drops the model, and all that earlier steps left in it. */
async function newFolder() {
  store.close();
  return "s3://bucket/folder";
}

describe("saves", () => takeoverContract(newFolder));
describe("appends", () => appendContract(newFolder));
describe("appends and transactions", () => transactionContract(newFolder));

test("an append that cannot tell whether it was rolled back says so", async () => {
  const dir = await newFolder();
  const now = Date.now;
  const clock = vi.spyOn(Date, "now").mockImplementation(() => now() + 90_000);
  onTestFinished(() => clock.mockRestore());
  const a = new PausingDriver((method, url) => method === "delete" && url.endsWith("/_PENDING"));
  expect(await a.run((ownStore) => save("text", dir, [["a"]], { append: true }, { store: ownStore }))).toBe("paused");
  const b = new PausingDriver((method, url) => method === "read" && url.endsWith("/_PENDING"));
  expect(
    await b.run(async (ownStore) => (await begin("text", dir, { append: true }, { store: ownStore })).abort()),
  ).toBe("paused");
  expect(await a.wake()).toMatch(/taken over.*look for its rows/);
  await b.wake();
  expect((await store.listLevel(dir, "part-")).objects).toHaveLength(1);
});
