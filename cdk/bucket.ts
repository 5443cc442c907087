import { Duration, RemovalPolicy } from "aws-cdk-lib";
import type { IKey } from "aws-cdk-lib/aws-kms";
import { BlockPublicAccess, Bucket, BucketEncryption } from "aws-cdk-lib/aws-s3";
import type { Construct } from "constructs";
import { SCRATCH_LIFETIME_DAYS, WORK_PREFIX } from "../src/plan/deployment.ts";

const LEFTOVER_LIFETIME = Duration.days(SCRATCH_LIFETIME_DAYS);

/** The bucket outlives its stack. Its name is generated, so it never blocks the next deployment. */
export function createBucket(scope: Construct, encryptionKey: IKey | undefined): Bucket {
  const bucket = new Bucket(scope, "Bucket", {
    blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
    enforceSSL: true,
    encryption: encryptionKey ? BucketEncryption.KMS : BucketEncryption.S3_MANAGED,
    encryptionKey,
    // Without a bucket key, every shuffle request is also a billed KMS request.
    bucketKeyEnabled: encryptionKey && true,
    removalPolicy: RemovalPolicy.RETAIN,
    lifecycleRules: [
      { id: "expire-scratch-data", prefix: `${WORK_PREFIX}/`, expiration: LEFTOVER_LIFETIME },
      { id: "abort-stale-uploads", abortIncompleteMultipartUploadAfter: LEFTOVER_LIFETIME },
    ],
  });
  // Data that is kept stays TLS-only.
  bucket.policy?.applyRemovalPolicy(RemovalPolicy.RETAIN);
  return bucket;
}
