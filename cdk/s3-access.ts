import { Token } from "aws-cdk-lib";
import { Grant, type IGrantable } from "aws-cdk-lib/aws-iam";
import type { IKey } from "aws-cdk-lib/aws-kms";
import type { IBucket } from "aws-cdk-lib/aws-s3";
import { HibanaError } from "../src/core/errors.ts";

export type Side = "worker" | "driver";

/** Part of a bucket that jobs may use. */
export interface S3Access {
  readonly mode: "read" | "write";
  readonly bucket: IBucket;
  /** A folder or one object. Empty for the whole bucket. */
  readonly prefix: string;
  readonly key: IKey | undefined;
}

interface Actions {
  readonly objects: string[];
  readonly bucket: string[];
  readonly key: string[];
}

// Without ListBucket, S3 answers 403 for a missing key, which cannot be told from a missing grant.
const READ: Actions = { objects: ["s3:GetObject"], bucket: ["s3:ListBucket"], key: ["kms:Decrypt"] };

// PutObject also covers creating, filling and completing a multipart upload.
const WRITE: Actions = {
  objects: [...READ.objects, "s3:PutObject", "s3:AbortMultipartUpload"],
  bucket: READ.bucket,
  key: [...READ.key, "kms:GenerateDataKey"],
};

const WRITE_AND_CLEAN_UP: Actions = {
  objects: [...WRITE.objects, "s3:DeleteObject"],
  bucket: [...WRITE.bucket, "s3:ListBucketMultipartUploads"],
  key: WRITE.key,
};

/** What S3 asks of KMS in the name of whoever reads and writes. */
export const KEY_ACTIONS: readonly string[] = WRITE.key;

const ACTIONS = { worker: { read: READ, write: WRITE }, driver: { read: READ, write: WRITE_AND_CLEAN_UP } };

export function grantS3Access(grantee: IGrantable, side: Side, { mode, bucket, prefix, key }: S3Access): void {
  const actions = ACTIONS[side][mode];
  const patterns = keyPatterns(prefix);
  const objectArns = patterns.map((pattern) => bucket.arnForObjects(pattern));
  Grant.addToPrincipalOrResource({ grantee, actions: actions.objects, resourceArns: objectArns, resource: bucket });
  Grant.addToPrincipalOrResource({
    grantee,
    actions: actions.bucket,
    resourceArns: [bucket.bucketArn],
    resource: bucket,
  });
  if (side === "worker" && mode === "write") {
    // Any folder that jobs may write can be a context's workDir, where a task spills once its /tmp is full.
    const resourceArns = [bucket.arnForObjects(`${patterns.at(-1)}/spill/*.spill`)];
    Grant.addToPrincipalOrResource({ grantee, actions: ["s3:DeleteObject"], resourceArns, resource: bucket });
  }
  key?.grant(grantee, ...actions.key);
}

/** "logs" covers `logs` and `logs/a`, and not `logs-private/a`. */
function keyPatterns(prefix: string): string[] {
  if (prefix === "") return ["*"];
  if (!Token.isUnresolved(prefix) && /[*?]|\$\{|^\/|^s3:\/\//.test(prefix)) {
    throw new HibanaError(
      "BAD_ARGUMENT",
      `Cannot grant access to ${JSON.stringify(prefix)}. Name a folder or object within the bucket, ` +
        'such as "logs/2026", with no wildcard, policy variable or leading slash.',
    );
  }
  return prefix.endsWith("/") ? [`${prefix}*`] : [prefix, `${prefix}/*`];
}
