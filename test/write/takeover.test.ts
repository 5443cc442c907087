import { describe } from "vitest";
import { scratchFolder } from "../storage/scratch.ts";
import { CHANGES } from "./pausing-driver.ts";
import { takeoverContract } from "./takeover-contract.ts";
import { transactionContract } from "./transaction-contract.ts";

// A driver reads in the same order on both stores, and takeover-s3.test.ts stops it at each read too.
describe("saves", () => takeoverContract(scratchFolder, CHANGES));
describe("appends and transactions", () => transactionContract(scratchFolder, CHANGES));
