import { Duration } from "aws-cdk-lib";
import { Metric } from "aws-cdk-lib/aws-cloudwatch";
import { Grant, type IGrantable, type IPrincipal, type IRole, Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import type { IKey } from "aws-cdk-lib/aws-kms";
import type { Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import type { IBucket } from "aws-cdk-lib/aws-s3";
import { Construct } from "constructs";
import { FAILED_RUNS_METRIC, WORK_PREFIX } from "../src/plan/deployment.ts";
import { createBucket } from "./bucket.ts";
import { createDriverFunction, grantSubmit } from "./driver-function.ts";
import { createShared } from "./functions.ts";
import { createJob, type JobProps } from "./job.ts";
import { type HibanaProps, settingsOf } from "./props.ts";
import { grantS3Access, KEY_ACTIONS, type S3Access } from "./s3-access.ts";
import { createWorkers } from "./workers.ts";

/**
 * A Hibana deployment: a bucket, the worker functions and the driver function. Granting to it grants to the workers.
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
  /** The role that submitted and scheduled programs run as. */
  readonly driverRole: IRole;
  readonly driverFunction: LambdaFunction;

  // Drivers list inputs and publish outputs, so each gets every access, in whichever order they are granted.
  private readonly drivers: IGrantable[] = [];
  private readonly accesses: S3Access[] = [];
  private readonly keys: IKey[] = [];
  private readonly storageMb: number;
  private readonly bucketKey: IKey | undefined;

  constructor(scope: Construct, id: string, props: HibanaProps = {}) {
    super(scope, id);
    const settings = settingsOf(props);
    this.deploymentName = settings.name;
    this.storageMb = settings.ephemeralStorageMb;
    this.bucket = props.bucket ?? createBucket(this, props.encryptionKey);
    this.role = new Role(this, "Role", { assumedBy: new ServicePrincipal("lambda.amazonaws.com") });
    this.grantPrincipal = this.role;
    this.driverRole = new Role(this, "DriverRole", { assumedBy: new ServicePrincipal("lambda.amazonaws.com") });
    this.bucketKey = props.encryptionKey ?? this.bucket.encryptionKey;

    const shared = createShared(this, props, [this.role, this.driverRole]);
    const common = { props: { ...props, ...settings }, bucket: this.bucket, shared };
    this.functions = createWorkers(this, { ...common, role: this.role });
    this.driverFunction = createDriverFunction(this, { ...common, role: this.driverRole });
    this.allow({ mode: "write", bucket: this.bucket, prefix: "", key: this.bucketKey });
    this.grantDriver(this.driverRole);
  }

  /** Runs a program on a schedule. `id` is its name in `hibana runs`. */
  addJob(id: string, props: JobProps): void {
    const host = { deployment: this.deploymentName, driver: this.driverFunction, storageMb: this.storageMb };
    const rule = createJob(this, id, props, host);
    // A rate's first tick may come at once, so the function must already have its permissions.
    rule.node.addDependency(this.driverFunction, this.driverRole);
  }

  /** Counts the runs that failed for good: those of one schedule, or of the whole deployment. */
  metricFailedRuns(schedule?: string): Metric {
    return new Metric({
      namespace: FAILED_RUNS_METRIC.namespace,
      metricName: FAILED_RUNS_METRIC.name,
      dimensionsMap: { Deployment: this.deploymentName, ...(schedule && { Schedule: schedule }) },
      statistic: "Sum",
      period: Duration.minutes(5),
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
    for (const key of this.keys) key.grant(grantee, ...KEY_ACTIONS);
    // A versioned bucket would otherwise keep all scratch data that was ever deleted.
    const scratch = this.bucket.arnForObjects(`${WORK_PREFIX}/*`);
    Grant.addToPrincipal({ grantee, actions: ["s3:ListBucketVersions"], resourceArns: [this.bucket.bucketArn] });
    Grant.addToPrincipal({ grantee, actions: ["s3:DeleteObjectVersion"], resourceArns: [scratch] });
    this.drivers.push(grantee);
  }

  /** Lets jobs read and write the objects that this key encrypts, in the buckets that they are granted. */
  grantKey(key: IKey): void {
    for (const grantee of [this.role, ...this.drivers]) key.grant(grantee, ...KEY_ACTIONS);
    this.keys.push(key);
  }

  /** Lets a principal submit and schedule programs, and so run any code with the driver function's rights and secrets. */
  grantSubmit(grantee: IGrantable): void {
    grantSubmit(grantee, this.deploymentName, this.driverFunction, this.bucket);
    this.bucketKey?.grant(grantee, ...KEY_ACTIONS);
  }

  private allow(access: S3Access): void {
    grantS3Access(this.role, "worker", access);
    for (const driver of this.drivers) grantS3Access(driver, "driver", access);
    this.accesses.push(access);
  }
}
