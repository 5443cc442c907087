import { randomUUID } from "node:crypto";
import { CreateBucketCommand, S3Client } from "@aws-sdk/client-s3";
import type { Context } from "hibana";
import { beforeAll, expect, test } from "vitest";
import { put, streamsContract } from "../engine/support/streams-contract.ts";
import { newContext, shareContext } from "../support/contexts.ts";

if (!process.env.AWS_ENDPOINT_URL?.startsWith("http://127.0.0.1:")) {
  throw new Error("These tests need LocalStack: npm run localstack -- vitest run --project localstack");
}

const Bucket = `streams-${randomUUID()}`;
const newFolder = () => `s3://${Bucket}/${randomUUID()}`;

let sc: Context;
shareContext((context) => (sc = context));
beforeAll(() => new S3Client({}).send(new CreateBucketCommand({ Bucket })));

streamsContract(() => sc, newFolder);

test("maxCostUsd limits each pass, and not their sum", async () => {
  // The local backend is charged only for requests, so its cost does not depend on the machine's speed.
  const maxCostUsd = 0.0005;
  const [local, dir] = [await newContext({ backend: "local", parallelism: 1, maxCostUsd }), newFolder()];
  const pass = () =>
    local.stream({ dir: `${dir}/stream`, input: `${dir}/in`, maxFiles: 1 }, ({ files }) =>
      local.textFile(files).count(),
    );
  for (let file = 0; file < 20; file++) {
    await put(`${dir}/in/${file}`, "x\n");
    await pass();
  }
  expect(local.jobs.reduce((sum, job) => sum + job.costUsd, 0)).toBeGreaterThan(maxCostUsd);

  for (let file = 20; file < 50; file++) await put(`${dir}/in/${file}`, "x\n");
  await expect(pass()).rejects.toMatchObject({ code: "BUDGET" });
});
