import { CfnOutput, Stack, type StackProps, Token } from "aws-cdk-lib";
import { Grant, ManagedPolicy } from "aws-cdk-lib/aws-iam";
import { type IKey, Key } from "aws-cdk-lib/aws-kms";
import { Bucket, type IBucket } from "aws-cdk-lib/aws-s3";
import type { Construct } from "constructs";
import { HibanaError } from "../src/core/errors.ts";
import { checkSecretArn } from "../src/runs/job.ts";
import { Hibana } from "./hibana.ts";
import type { HibanaProps } from "./props.ts";
import { KEY_ACTIONS } from "./s3-access.ts";

export interface HibanaStackProps extends StackProps, Omit<HibanaProps, "bucket"> {
  /** An existing bucket to use in place of a new one. */
  readonly bucketName?: string;
  /** `s3://` URLs of the buckets or folders that jobs may read. */
  readonly read?: readonly string[];
  /** `s3://` URLs of the buckets or folders that jobs may write. */
  readonly write?: readonly string[];
  /** The ARNs of the KMS keys that encrypt those buckets, or the secrets. */
  readonly kmsKeys?: readonly string[];
  /** The ARNs of the Secrets Manager secrets and SSM parameters that submitted programs may read. */
  readonly secrets?: readonly string[];
}

/** A deployment on its own, with one managed policy for whoever runs jobs, and one for whoever submits them. */
export class HibanaStack extends Stack {
  readonly hibana: Hibana;

  constructor(scope: Construct, id: string, props: HibanaStackProps = {}) {
    super(scope, id, props);
    const bucket = props.bucketName === undefined ? undefined : this.existingBucket(props.bucketName);
    this.hibana = new Hibana(this, "Hibana", { ...props, bucket });
    for (const url of props.read ?? []) this.hibana.grantRead(...this.locate(url));
    for (const url of props.write ?? []) this.hibana.grantWrite(...this.locate(url));
    const keys = (props.kmsKeys ?? []).map((arn, index) => this.existingKey(arn, index));
    for (const key of keys) this.hibana.grantKey(key);
    for (const arn of props.secrets ?? []) this.grantSecret(arn);

    const driverPolicy = new ManagedPolicy(this, "DriverPolicy", { description: "Allows running Hibana jobs" });
    this.hibana.grantDriver(driverPolicy);
    const submitPolicy = new ManagedPolicy(this, "SubmitPolicy", { description: "Allows submitting Hibana jobs" });
    this.hibana.grantSubmit(submitPolicy);
    // Runs' records are in the bucket, and one of these keys may be that of a bucket that was brought.
    if (bucket) for (const key of keys) key.grant(submitPolicy, ...KEY_ACTIONS);

    new CfnOutput(this, "Name", { value: this.hibana.deploymentName });
    new CfnOutput(this, "BucketName", { value: this.hibana.bucket.bucketName });
    new CfnOutput(this, "DriverPolicyArn", { value: driverPolicy.managedPolicyArn });
    new CfnOutput(this, "SubmitPolicyArn", { value: submitPolicy.managedPolicyArn });
  }

  private existingKey(arn: string, index: number): IKey {
    if (Token.isUnresolved(arn) || /^arn:aws[\w-]*:kms:[\w-]+:\d{12}:key\/[\w-]+$/.test(arn)) {
      return Key.fromKeyArn(this, `Key${index}`, arn);
    }
    const form = "arn:aws:kms:REGION:ACCOUNT:key/ID. A policy cannot name a key by its alias";
    throw new HibanaError("BAD_ARGUMENT", `${JSON.stringify(arn)} is not a key's ARN. Write ${form}.`);
  }

  private grantSecret(arn: string): void {
    const grantee = this.hibana.driverRole;
    if (checkSecretArn(arn).split(":")[2] === "ssm") {
      Grant.addToPrincipal({ grantee, actions: ["ssm:GetParameter"], resourceArns: [arn] });
    } else {
      Grant.addToPrincipal({ grantee, actions: ["secretsmanager:GetSecretValue"], resourceArns: [arn] });
    }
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
