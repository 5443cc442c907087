// What the worker functions and the driver function have in common.
import { RemovalPolicy } from "aws-cdk-lib";
import { SecurityGroup } from "aws-cdk-lib/aws-ec2";
import { Grant, type IRole } from "aws-cdk-lib/aws-iam";
import { Architecture, type FunctionProps as LambdaProps, Runtime } from "aws-cdk-lib/aws-lambda";
import { LogGroup, RetentionDays } from "aws-cdk-lib/aws-logs";
import type { IBucket } from "aws-cdk-lib/aws-s3";
import type { Construct } from "constructs";
import type { HibanaProps, Settings } from "./props.ts";

/** What Lambda does in the role's name to join a VPC. It requires them on every resource. */
const VPC_ACTIONS = [
  "ec2:AssignPrivateIpAddresses",
  "ec2:CreateNetworkInterface",
  "ec2:DeleteNetworkInterface",
  "ec2:DescribeNetworkInterfaces",
  "ec2:DescribeSubnets",
  "ec2:UnassignPrivateIpAddresses",
];

/** What `nodejs24.x` runs on: Amazon Linux 2023. When an app is synthesized, there is no function to ask yet. */
export const LAMBDA_RUNTIME = {
  os: "linux",
  libc: "glibc",
  glibcVersion: "2.34",
  nodeVersion: "24",
  nodeAbi: "137",
} as const;

type SharedProps = Pick<LambdaProps, "runtime" | "architecture" | "logGroup" | "vpc" | "vpcSubnets" | "securityGroups">;

export interface FunctionProps {
  readonly props: HibanaProps & Settings;
  readonly bucket: IBucket;
  readonly role: IRole;
  readonly shared: SharedProps;
}

/** Makes the one log group and security group, and lets the roles use them. */
export function createShared(scope: Construct, props: HibanaProps, roles: readonly IRole[]): SharedProps {
  const { vpc } = props;
  const logGroup = new LogGroup(scope, "Logs", {
    retention: props.logRetention ?? RetentionDays.TWO_WEEKS,
    removalPolicy: RemovalPolicy.DESTROY,
  });
  for (const role of roles) {
    logGroup.grantWrite(role);
    if (vpc) Grant.addToPrincipal({ grantee: role, actions: VPC_ACTIONS, resourceArns: ["*"] });
  }
  return {
    runtime: Runtime.NODEJS_24_X,
    architecture: props.architecture ?? Architecture.ARM_64,
    logGroup,
    vpc,
    vpcSubnets: props.vpcSubnets,
    securityGroups: props.securityGroups ?? (vpc && [new SecurityGroup(scope, "SecurityGroup", { vpc })]),
  };
}

/**
 * A large young generation, and the rest for the old. Lambda's runtime passes the same split on the command line,
 * where it wins, but AWS does not promise to.
 */
export function heapFlags(memoryMb: number): string {
  const youngMb = Math.floor(memoryMb / 10);
  return `--max-semi-space-size=${Math.floor(youngMb / 2)} --max-old-space-size=${memoryMb - youngMb}`;
}
