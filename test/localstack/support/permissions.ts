// What IAM would ask of each call. LocalStack asks nothing.
import type { S3Request } from "./request-log.ts";

/** From AWS's "Required permissions for Amazon S3 API operations". */
const OBJECT_ACTIONS: Record<string, string> = {
  GetObject: "GetObject",
  HeadObject: "GetObject",
  PutObject: "PutObject",
  CreateMultipartUpload: "PutObject",
  UploadPart: "PutObject",
  CompleteMultipartUpload: "PutObject",
  AbortMultipartUpload: "AbortMultipartUpload",
  DeleteObject: "DeleteObject",
  DeleteObjects: "DeleteObject",
};
const BUCKET_ACTIONS: Record<string, string> = {
  ListObjectsV2: "ListBucket",
  ListObjectVersions: "ListBucketVersions",
  ListMultipartUploads: "ListBucketMultipartUploads",
};
const LAMBDA_ACTIONS: Record<string, string> = {
  "GET configuration": "GetFunctionConfiguration",
  "GET concurrency": "GetFunctionConcurrency",
  "POST invocations": "InvokeFunction",
};

/** As "action resource" lines. An operation that is not listed keeps its own name, which no policy allows. */
export function neededForS3({ operation, bucket, key, keys = [key] }: S3Request): string[] {
  if (operation in BUCKET_ACTIONS) return [`s3:${BUCKET_ACTIONS[operation]} arn:aws:s3:::${bucket}`];
  return keys.map((each) => `s3:${OBJECT_ACTIONS[operation] ?? operation} arn:aws:s3:::${bucket}/${each}`);
}

export function neededForLambda(method: string, path: string): string {
  if (/^\/[\d-]+\/account-settings\/?$/.test(path)) return "lambda:GetAccountSettings *";
  const [, functionName, what] = /^\/[\d-]+\/functions\/([^/]+)\/(\w+)$/.exec(path) ?? [];
  return `lambda:${LAMBDA_ACTIONS[`${method} ${what}`] ?? `${method} ${path}`} ${functionName}`;
}

export function refusedBy(allowed: readonly string[], needed: readonly string[]): string[] {
  const escaped = (text: string) => text.replace(/[^\w\s]/g, "\\$&");
  const patterns = allowed.map((line) => new RegExp(`^${line.split("*").map(escaped).join(".*")}$`));
  return [...new Set(needed)].filter((line) => !patterns.some((pattern) => pattern.test(line)));
}
