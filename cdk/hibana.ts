import { Grant, type IGrantable, type IPrincipal, type IRole, Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import type { Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import type { IBucket } from "aws-cdk-lib/aws-s3";
import { Construct } from "constructs";
import { createBucket } from "./bucket.ts";
import { type HibanaProps, settingsOf } from "./props.ts";
import { grantS3Access, type S3Access } from "./s3-access.ts";
import { createWorkers } from "./workers.ts";

/**
 * A Hibana deployment: a bucket and the worker functions. Granting to it grants to the workers.
 *
 * @example
 * const hibana = new Hibana(stack, "Hibana");
 * hibana.grantRead(logs, "2026/");
 * hibana.grantDriver(nightlyJobRole);
 * table.grantReadData(hibana);
 */
export class Hibana extends Construct implements IGrantable {
  /** What programs pass as `name` or `HIBANA_NAME`. */
  readonly deploymentName: string;
  readonly bucket: IBucket;
  /** The role that users' functions run as. */
  readonly role: IRole;
  readonly grantPrincipal: IPrincipal;
  readonly functions: readonly LambdaFunction[];

  // Drivers list inputs and publish outputs, so each gets every access, in whichever order they are granted.
  private readonly drivers: IGrantable[] = [];
  private readonly accesses: S3Access[] = [];

  constructor(scope: Construct, id: string, props: HibanaProps = {}) {
    super(scope, id);
    const settings = settingsOf(props);
    this.deploymentName = settings.name;
    this.bucket = props.bucket ?? createBucket(this, props.encryptionKey);
    this.role = new Role(this, "Role", { assumedBy: new ServicePrincipal("lambda.amazonaws.com") });
    this.grantPrincipal = this.role;
    this.functions = createWorkers(this, { ...props, ...settings, bucket: this.bucket, role: this.role });
    this.allow({
      mode: "write",
      bucket: this.bucket,
      prefix: "",
      key: props.encryptionKey ?? this.bucket.encryptionKey,
    });
  }

  /** Lets jobs read a bucket, or one folder or object in it. */
  grantRead(bucket: IBucket, prefix = ""): void {
    this.allow({ mode: "read", bucket, prefix, key: bucket.encryptionKey });
  }

  /** Lets jobs save to a bucket or one folder in it, and read it back. Only drivers can delete data. */
  grantWrite(bucket: IBucket, prefix = ""): void {
    this.allow({ mode: "write", bucket, prefix, key: bucket.encryptionKey });
  }

  /** Lets a principal run jobs, and so run any code with the workers' rights. */
  grantDriver(grantee: IGrantable): void {
    Grant.addToPrincipal({
      grantee,
      actions: ["lambda:GetFunctionConcurrency", "lambda:GetFunctionConfiguration", "lambda:InvokeFunction"],
      resourceArns: this.functions.map((worker) => worker.functionArn),
    });
    // For the account's concurrency limit. The action has no resource to name.
    Grant.addToPrincipal({ grantee, actions: ["lambda:GetAccountSettings"], resourceArns: ["*"] });
    for (const access of this.accesses) grantS3Access(grantee, "driver", access);
    this.drivers.push(grantee);
  }

  private allow(access: S3Access): void {
    grantS3Access(this.role, "worker", access);
    for (const driver of this.drivers) grantS3Access(driver, "driver", access);
    this.accesses.push(access);
  }
}
