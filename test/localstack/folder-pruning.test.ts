import { randomUUID } from "node:crypto";
import { CreateBucketCommand, PutObjectCommand, S3Client } from "@aws-sdk/client-s3";
import { expect, test } from "vitest";
import { newContext } from "../support/contexts.ts";
import { watchRequests } from "./support/request-log.ts";

test("a filter on a folder's field makes fewer listings and reads fewer bytes", async () => {
  // This fails unless the test runs against LocalStack.
  const log = watchRequests();
  const [s3, Bucket] = [new S3Client({}), `pruning-${randomUUID()}`];
  const put = (Key: string, Body: string) => s3.send(new PutObjectCommand({ Bucket, Key, Body }));
  await s3.send(new CreateBucketCommand({ Bucket }));
  const lines = '{"n":1}\n'.repeat(1000);
  for (const day of [1, 2, 3, 4]) await put(`events/day=2026-01-0${day}/a.jsonl`, lines);

  async function measure(optimize: boolean) {
    const sc = await newContext({ optimize });
    const earlier = log.s3Requests().length;
    const events = sc.jsonFile<{ day: string; n: number }>(`s3://${Bucket}/events/day=*`);
    const total = await events
      .filter(({ day }) => day === "2026-01-03")
      .map(({ n }) => n)
      .sum();
    const requests = log
      .s3Requests()
      .slice(earlier)
      .filter(({ bucket, key }) => bucket === Bucket && key.startsWith("events/day="));
    const fetches = requests.filter(({ operation }) => operation === "GetObject");
    return {
      total,
      listings: requests.filter(({ operation }) => operation === "ListObjectsV2").length,
      s3Bytes: fetches.reduce((sum, { bytes }) => sum + bytes, 0),
      bytesRead: sc.jobs.at(-1)?.bytesRead,
    };
  }

  expect(await measure(false)).toEqual({ total: 1000, listings: 5, s3Bytes: 32_000, bytesRead: 32_000 });
  expect(await measure(true)).toEqual({ total: 1000, listings: 2, s3Bytes: 8000, bytesRead: 8000 });
});
