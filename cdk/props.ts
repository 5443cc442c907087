import { Duration } from "aws-cdk-lib";
import type { ISecurityGroup, IVpc, SubnetSelection } from "aws-cdk-lib/aws-ec2";
import type { IKey } from "aws-cdk-lib/aws-kms";
import type { Architecture, Code } from "aws-cdk-lib/aws-lambda";
import type { RetentionDays } from "aws-cdk-lib/aws-logs";
import type { IBucket } from "aws-cdk-lib/aws-s3";
import { HibanaError } from "../src/core/errors.ts";
import { checkDeploymentName } from "../src/plan/deployment-settings.ts";

export interface HibanaProps {
  /** What programs pass as `name` or `HIBANA_NAME`. Unique in an account and Region. Default: "hibana". */
  readonly name?: string;
  /** Default: 1,769, which buys one vCPU. A task uses one. */
  readonly memoryMb?: number;
  /** The size of `/tmp`, for spills and cached blocks. Default: 10,240, the most that Lambda offers. */
  readonly ephemeralStorageMb?: number;
  /** How long one invocation of a worker may take, up to 30 minutes. Default: 15 minutes. */
  readonly timeout?: Duration;
  /** The memory of the function that runs submitted programs. Default: 1,769. */
  readonly driverMemoryMb?: number;
  /** How long a submitted program may take, up to 30 minutes. Default: 15 minutes. */
  readonly driverTimeout?: Duration;
  /** How many identical functions, each with its own warm environments. It does not limit parallelism. Default: 8. */
  readonly lanes?: number;
  /** Gives every lane its own environments at any scale, for a fee. Fixed at creation. Default: false. */
  readonly tenantIsolation?: boolean;
  /** Used in place of a new bucket. Workers can read and write all of it, and its lifecycle rules are left alone. */
  readonly bucket?: IBucket;
  /** Encrypts the new bucket, or is the key that `bucket` already uses. Default: S3's own keys. */
  readonly encryptionKey?: IKey;
  /** It needs a route to S3, best a gateway endpoint. Default: no VPC. */
  readonly vpc?: IVpc;
  readonly vpcSubnets?: SubnetSelection;
  /** Default: one new group that allows all outbound traffic and none inbound. */
  readonly securityGroups?: ISecurityGroup[];
  /** Default: two weeks. */
  readonly logRetention?: RetentionDays;
  /** Default: arm64, the cheaper one. */
  readonly architecture?: Architecture;
  /** Default: the worker bundle of this version of Hibana. */
  readonly code?: Code;
  /** Default: the driver function's bundle of this version of Hibana. */
  readonly driverCode?: Code;
}

export type Settings = Required<
  Pick<
    HibanaProps,
    | "name"
    | "memoryMb"
    | "ephemeralStorageMb"
    | "timeout"
    | "driverMemoryMb"
    | "driverTimeout"
    | "lanes"
    | "tenantIsolation"
  >
>;

export const DEFAULT_NAME = "hibana";

/** The driver's policy names every function, and a managed policy holds 6,144 characters. */
const MAX_LANES = 50;
const MAX_TIMEOUT_SECONDS = 1800;

/** Fills in the defaults, and refuses now what CloudFormation would refuse minutes later. */
export function settingsOf(props: HibanaProps): Settings {
  const timeout = props.timeout ?? Duration.minutes(15);
  checkRange("The timeout in seconds", timeout.toSeconds({ integral: false }), 1, MAX_TIMEOUT_SECONDS);
  const driverTimeout = props.driverTimeout ?? Duration.minutes(15);
  checkRange("The driver's timeout in seconds", driverTimeout.toSeconds({ integral: false }), 30, MAX_TIMEOUT_SECONDS);
  return {
    name: checkDeploymentName(props.name ?? DEFAULT_NAME),
    memoryMb: checkRange("The memory in MB", props.memoryMb ?? 1769, 128, 10_240),
    ephemeralStorageMb: checkRange("The ephemeral storage in MB", props.ephemeralStorageMb ?? 10_240, 512, 10_240),
    timeout,
    driverMemoryMb: checkRange("The driver's memory in MB", props.driverMemoryMb ?? 1769, 512, 10_240),
    driverTimeout,
    lanes: checkRange("The number of lanes", props.lanes ?? 8, 1, MAX_LANES),
    tenantIsolation: props.tenantIsolation ?? false,
  };
}

function checkRange(subject: string, value: number, min: number, max: number): number {
  if (Number.isInteger(value) && value >= min && value <= max) return value;
  throw new HibanaError("BAD_ARGUMENT", `${subject} must be a whole number from ${min} to ${max}, not ${value}.`);
}
