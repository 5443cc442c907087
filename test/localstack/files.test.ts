import { randomUUID } from "node:crypto";
import { CreateBucketCommand, GetObjectCommand, PutObjectCommand, S3Client } from "@aws-sdk/client-s3";
import type { Context } from "hibana";
import pLimit from "p-limit";
import { beforeAll, expect, test } from "vitest";
import { doubtfulFilesContract } from "../engine/support/doubtful-files-contract.ts";
import { filesContract } from "../engine/support/files-contract.ts";
import { newContext, shareContext } from "../support/contexts.ts";
import { watchRequests } from "./support/request-log.ts";

if (!process.env.AWS_ENDPOINT_URL?.startsWith("http://127.0.0.1:")) {
  throw new Error("These tests need LocalStack: npm run localstack -- vitest run --project localstack");
}

const s3 = new S3Client({});
const Bucket = `files-${randomUUID()}`;
const newFolder = () => `s3://${Bucket}/${randomUUID()}`;
const put = (url: string, Body: string) =>
  s3.send(new PutObjectCommand({ Bucket, Key: url.slice(`s3://${Bucket}/`.length), Body }));

let sc: Context;
shareContext((context) => (sc = context));
beforeAll(() => s3.send(new CreateBucketCommand({ Bucket })));

filesContract(() => sc, { newFolder, put });
doubtfulFilesContract(() => sc, { newFolder, put });

test("the local backend reads what Lambda saved to S3, and saves there", async () => {
  const [local, folder] = [await newContext({ backend: "local", parallelism: 2 }), newFolder()];
  await sc.range(0, 4, 1, 2).saveAsJsonFile(`${folder}/in`);
  await local.jsonFile<number>(`${folder}/in`).map(String).saveAsTextFile(`${folder}/out`);
  expect(await sc.textFile(`${folder}/out`).collect()).toEqual(["0", "1", "2", "3"]);
});

test("parts whose columns differ are written again on S3, where an unfinished upload cannot be read", async () => {
  const folder = newFolder();
  const rows = sc.range(0, 3000, 1, 2).map((n) => ({ id: `${n}`, ...(n === 2999 && { late: "yes" }) }));
  await rows.saveAsParquetFile(`${folder}/parquet`);
  await rows.saveAsCsvFile(`${folder}/csv`, { compression: "gzip" });
  for (const saved of [sc.parquetFile(`${folder}/parquet`, { mergeSchema: false }), sc.csvFile(`${folder}/csv`)]) {
    const ids = await saved.flatMap((row) => ("late" in row ? [Number(row.id)] : [])).collect();
    expect(ids).toEqual([...Array(3000).keys()]);
  }
});

test("1,001 objects give 1,001 records", async () => {
  const folder = newFolder();
  await pLimit(8).map(Array(1001).keys(), (n) => put(`${folder}/${n}.txt`, `${n}\n`));
  expect(await sc.textFile(folder).map(Number).stats()).toMatchObject({ count: 1001, sum: 500_500 });
});

test("an AWS client works inside a function, on both backends", async () => {
  await put(`s3://${Bucket}/greeting`, "hello");
  for (const context of [sc, await newContext({ backend: "local", parallelism: 1 })]) {
    const texts = context.parallelize(["greeting"], 1).map(async (Key) => {
      const { Body } = await s3.send(new GetObjectCommand({ Bucket, Key }));
      return Body?.transformToString();
    });
    expect(await texts.collect()).toEqual(["hello"]);
  }
});

test("a broadcast is stored once, and fetched once by each worker", async () => {
  const [own, log] = [await newContext({ speculation: false }), watchRequests()];
  const table = own.broadcast(Array.from({ length: 20_000 }, () => randomUUID()));
  const pids = new Set<number>();
  for (let job = 0; job < 3; job++) {
    for (const pid of await own
      .range(0, 4, 1, 4)
      .map((n) => table.value[n + job] && process.pid)
      .collect())
      pids.add(Number(pid));
  }
  const operations = log
    .s3Requests()
    .filter(({ key }) => key.includes("attachment"))
    .map(({ operation }) => operation);
  expect(operations.filter((operation) => operation === "PutObject")).toHaveLength(1);
  expect(operations.filter((operation) => operation === "GetObject")).toHaveLength(pids.size);
});
