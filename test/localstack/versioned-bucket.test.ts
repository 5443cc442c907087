import { randomUUID } from "node:crypto";
import {
  CreateBucketCommand,
  ListObjectVersionsCommand,
  PutBucketVersioningCommand,
  S3Client,
} from "@aws-sdk/client-s3";
import { expect, test } from "vitest";
import { newContext } from "../support/contexts.ts";

test("a versioned bucket keeps no scratch data, and keeps the versions of saved files", async () => {
  const s3 = new S3Client({ forcePathStyle: true });
  const Bucket = `versioned-${randomUUID()}`;
  await s3.send(new CreateBucketCommand({ Bucket }));
  await s3.send(new PutBucketVersioningCommand({ Bucket, VersioningConfiguration: { Status: "Enabled" } }));
  const keysOfVersions = async (Prefix: string) => {
    const { Versions = [], DeleteMarkers = [] } = await s3.send(new ListObjectVersionsCommand({ Bucket, Prefix }));
    return [...Versions, ...DeleteMarkers].map(({ Key = "" }) => Key).filter((key) => !key.includes("/leases/"));
  };

  const sc = await newContext({ backend: "local", parallelism: 1, workDir: `s3://${Bucket}/work` });
  const numbers = sc.range(0, 50_000, 1, 2).repartition(1);
  await numbers.saveAsTextFile(`s3://${Bucket}/out`);
  await numbers.saveAsTextFile(`s3://${Bucket}/out`, { overwrite: true });
  expect(await keysOfVersions("work/")).toContainEqual(expect.stringContaining("shuffle-"));
  await sc.stop();

  expect(await keysOfVersions("work/")).toEqual([]);
  // These are the new part, the old one, and the old one's delete marker.
  expect(await keysOfVersions("out/part-")).toHaveLength(3);
  s3.destroy();
});
