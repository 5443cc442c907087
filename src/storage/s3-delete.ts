import { DeleteObjectCommand, DeleteObjectsCommand, type _Error as KeyError } from "@aws-sdk/client-s3";
import { inParallel } from "./in-parallel.ts";
import { s3Error } from "./s3-errors.ts";
import type { S3Requester } from "./s3-requester.ts";
import { splitS3Url } from "./urls.ts";

const KEYS_PER_REQUEST = 1000;
const REQUESTS_IN_FLIGHT = 4;
/** What XML cannot hold, or would trim. */
const UNFIT_FOR_XML = /[\p{Cc}\ufffe\uffff]|^\s|\s$/u;
const PASSING_CODES = new Set([
  "InternalError",
  "SlowDown",
  "ServiceUnavailable",
  "OperationAborted",
  "ConditionalRequestConflict",
]);
const NOTHING_TO_DELETE = new Set(["NoSuchKey", "PreconditionFailed"]);

export async function deleteObjects(s3: S3Requester, urls: readonly string[], etag?: string): Promise<void> {
  const groups: string[][] = [];
  const openGroups = new Map<string, string[]>();
  for (const url of urls) {
    const { bucket, key } = splitS3Url(url);
    // With no key, the request would be for the bucket itself.
    if (key === "") continue;
    const group = openGroups.get(bucket);
    if (UNFIT_FOR_XML.test(key)) {
      groups.push([url]);
    } else if (group !== undefined && group.length < KEYS_PER_REQUEST) {
      group.push(url);
    } else {
      groups.push([url]);
      openGroups.set(bucket, groups[groups.length - 1]);
    }
  }
  const deleteGroup = (group: string[]): Promise<void> => {
    if (UNFIT_FOR_XML.test(splitS3Url(group[0]).key)) return deleteOne(s3, group[0], etag);
    // LocalStack refuses a condition on a single delete, and passes over one in a batch.
    return group.length === 1 && etag === undefined ? deleteOne(s3, group[0]) : deleteMany(s3, group, etag);
  };
  await inParallel(groups, deleteGroup, REQUESTS_IN_FLIGHT);
}

function deleteOne(s3: S3Requester, url: string, etag?: string): Promise<void> {
  return s3.send({ verb: "delete", url }, async ({ client, object }) => {
    try {
      await client.send(new DeleteObjectCommand({ ...object, IfMatch: etag }));
    } catch (error) {
      if (!NOTHING_TO_DELETE.has((error as Error).name)) throw error;
    }
  });
}

/** The request succeeds even when keys fail. Those that failed for a passing reason are asked for again. */
function deleteMany(s3: S3Requester, urls: string[], ETag?: string): Promise<void> {
  let keys = urls.map((url) => splitS3Url(url).key);
  return s3.send({ verb: "delete", url: urls[0] }, async ({ client, object: { Bucket } }) => {
    const Delete = { Objects: keys.map((Key) => ({ Key, ETag })), Quiet: true };
    const { Errors = [] } = await client.send(new DeleteObjectsCommand({ Bucket, Delete }));
    const failures = Errors.filter(({ Code = "" }) => !NOTHING_TO_DELETE.has(Code));
    if (failures.length === 0) return;
    keys = failures.map((failure) => failure.Key ?? "");
    throw keyFailure(Bucket, failures);
  });
}

/** Gives the error for keys that a batch did not delete. It is retried only if each key failed for a passing reason. */
export function keyFailure(bucket: string, failures: readonly KeyError[]): Error {
  const lasting = failures.find(({ Code = "" }) => !PASSING_CODES.has(Code));
  const { Key, Code, Message } = lasting ?? failures[0];
  const cause = Object.assign(new Error(Message), { name: Code });
  if (lasting !== undefined) return s3Error("delete", `s3://${bucket}/${Key}`, cause);
  return Object.assign(cause, { $metadata: { httpStatusCode: 503 } });
}
