import { describe, vi } from "vitest";
import { appendContract } from "./append-contract.ts";
import { store } from "./saving.ts";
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
