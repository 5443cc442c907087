import { CfnOutput, Stack, type StackProps, Token } from "aws-cdk-lib";
import { ManagedPolicy } from "aws-cdk-lib/aws-iam";
import { Bucket, type IBucket } from "aws-cdk-lib/aws-s3";
import type { Construct } from "constructs";
import { HibanaError } from "../src/core/errors.ts";
import { Hibana } from "./hibana.ts";
import type { HibanaProps } from "./props.ts";

export interface HibanaStackProps extends StackProps, Omit<HibanaProps, "bucket"> {
  /** An existing bucket to use in place of a new one. */
  readonly bucketName?: string;
  /** `s3://` URLs of the buckets or folders that jobs may read. */
  readonly read?: readonly string[];
  /** `s3://` URLs of the buckets or folders that jobs may write. */
  readonly write?: readonly string[];
}

/** A deployment on its own, with a managed policy to attach to whoever runs jobs. */
export class HibanaStack extends Stack {
  readonly hibana: Hibana;

  constructor(scope: Construct, id: string, props: HibanaStackProps = {}) {
    super(scope, id, props);
    const bucket = props.bucketName === undefined ? undefined : this.existingBucket(props.bucketName);
    this.hibana = new Hibana(this, "Hibana", { ...props, bucket });
    for (const url of props.read ?? []) this.hibana.grantRead(...this.locate(url));
    for (const url of props.write ?? []) this.hibana.grantWrite(...this.locate(url));

    const driverPolicy = new ManagedPolicy(this, "DriverPolicy", { description: "Allows running Hibana jobs" });
    this.hibana.grantDriver(driverPolicy);

    new CfnOutput(this, "Name", { value: this.hibana.deploymentName });
    new CfnOutput(this, "BucketName", { value: this.hibana.bucket.bucketName });
    new CfnOutput(this, "DriverPolicyArn", { value: driverPolicy.managedPolicyArn });
  }

  private locate(url: string): [bucket: IBucket, prefix: string] {
    const match = /^s3:\/\/([^/]+)\/?(.*)$/.exec(url);
    if (!match) {
      throw new HibanaError("BAD_ARGUMENT", `Cannot grant access to ${JSON.stringify(url)}. Write s3://bucket/folder.`);
    }
    return [this.existingBucket(match[1]), match[2]];
  }

  private existingBucket(name: string): IBucket {
    if (!Token.isUnresolved(name) && !/^[a-z0-9][a-z0-9._-]{1,61}[a-z0-9]$/.test(name)) {
      throw new HibanaError(
        "BAD_ARGUMENT",
        `${JSON.stringify(name)} is not a bucket's name. Write one such as my-logs.`,
      );
    }
    const id = `Bucket:${name}`;
    return (this.node.tryFindChild(id) as IBucket | undefined) ?? Bucket.fromBucketName(this, id, name);
  }
}
