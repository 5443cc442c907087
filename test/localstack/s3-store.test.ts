import { randomUUID } from "node:crypto";
import { CreateBucketCommand, ListObjectsV2Command, PutObjectCommand, S3Client } from "@aws-sdk/client-s3";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { storeContract } from "../storage/store-contract.ts";
import { appendContract } from "../write/append-contract.ts";
import { saveContract } from "../write/save-contract.ts";
import { store } from "../write/saving.ts";
import { takeoverContract } from "../write/takeover-contract.ts";
import { transactionContract } from "../write/transaction-contract.ts";

if (!process.env.AWS_ENDPOINT_URL?.startsWith("http://127.0.0.1:")) {
  throw new Error("These tests need LocalStack: npm run localstack -- vitest run --project localstack");
}

const client = new S3Client({});
const Bucket = `store-${randomUUID()}`;
const newFolder = async () => `s3://${Bucket}/${randomUUID()}`;

beforeAll(() => client.send(new CreateBucketCommand({ Bucket })));
afterAll(() => store.close());

describe("the store's contract", () => storeContract(store, newFolder));
describe("a save's contract", () => saveContract(newFolder));
describe("an append's contract", () => appendContract(newFolder));
// test/write/takeover-s3.test.ts stops at every operation, on a model of S3. These show that the requests act alike.
describe("a takeover's contract", () => takeoverContract(newFolder, /^publish$/, /rolls back/));
describe("a transaction's contract", () => transactionContract(newFolder, /^publish$/, 3));

test("folder markers are not listed, but go with their folder", async () => {
  for (const Key of ["marked/", "marked/sub/", "marked//odd"]) {
    await client.send(new PutObjectCommand({ Bucket, Key, Body: Buffer.alloc(0) }));
  }
  const folder = `s3://${Bucket}/marked`;
  expect((await store.list(folder)).map(({ url }) => url)).toEqual([`${folder}//odd`]);
  expect(await store.listLevel(folder)).toEqual({ objects: [], folders: [`${folder}/`, `${folder}/sub`] });
  await store.deleteFolder(folder);
  expect((await client.send(new ListObjectsV2Command({ Bucket, Prefix: "marked" }))).KeyCount).toBe(0);
});

test("a missing bucket is named", async () => {
  await expect(store.list(`s3://no-${Bucket}/data`)).rejects.toThrow(`there is no bucket no-${Bucket}`);
});
