import { fileURLToPath } from "node:url";
import { RemovalPolicy, Size } from "aws-cdk-lib";
import { SecurityGroup } from "aws-cdk-lib/aws-ec2";
import { Grant, type IRole } from "aws-cdk-lib/aws-iam";
import { Architecture, Code, Function as LambdaFunction, Runtime, TenancyConfig } from "aws-cdk-lib/aws-lambda";
import { LogGroup, RetentionDays } from "aws-cdk-lib/aws-logs";
import type { IBucket } from "aws-cdk-lib/aws-s3";
import type { Construct } from "constructs";
import { DEPLOYMENT_VARIABLES, PROTOCOL_VERSION, workerFunctionName } from "../src/plan/deployment.ts";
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

type WorkerProps = HibanaProps & Settings & { readonly bucket: IBucket; readonly role: IRole };

/** One identical function for each lane, sharing a role, a log group and the code. */
export function createWorkers(scope: Construct, props: WorkerProps): LambdaFunction[] {
  const { role, vpc } = props;
  const logGroup = new LogGroup(scope, "Logs", {
    retention: props.logRetention ?? RetentionDays.TWO_WEEKS,
    removalPolicy: RemovalPolicy.DESTROY,
  });
  logGroup.grantWrite(role);
  if (vpc) Grant.addToPrincipal({ grantee: role, actions: VPC_ACTIONS, resourceArns: ["*"] });

  const shared = {
    description: "Runs Hibana tasks",
    runtime: Runtime.NODEJS_24_X,
    architecture: props.architecture ?? Architecture.ARM_64,
    code: props.code ?? Code.fromAsset(fileURLToPath(new URL("lambda", import.meta.url))),
    handler: "index.handler",
    memorySize: props.memoryMb,
    ephemeralStorageSize: Size.mebibytes(props.ephemeralStorageMb),
    timeout: props.timeout,
    tenancyConfig: props.tenantIsolation ? TenancyConfig.PER_TENANT : undefined,
    role,
    logGroup,
    vpc,
    vpcSubnets: props.vpcSubnets,
    securityGroups: props.securityGroups ?? (vpc && [new SecurityGroup(scope, "SecurityGroup", { vpc })]),
    environment: {
      [DEPLOYMENT_VARIABLES.bucket]: props.bucket.bucketName,
      [DEPLOYMENT_VARIABLES.lanes]: String(props.lanes),
      [DEPLOYMENT_VARIABLES.tenantIsolation]: String(props.tenantIsolation),
      [DEPLOYMENT_VARIABLES.protocol]: String(PROTOCOL_VERSION),
      NODE_OPTIONS: heapFlags(props.memoryMb),
    },
  };
  return Array.from(
    { length: props.lanes },
    (_, lane) =>
      new LambdaFunction(scope, `Worker${lane}`, { ...shared, functionName: workerFunctionName(props.name, lane) }),
  );
}

/**
 * A large young generation, and the rest for the old. Lambda's runtime passes the same split on the command line,
 * where it wins, but AWS does not promise to.
 */
function heapFlags(memoryMb: number): string {
  const youngMb = Math.floor(memoryMb / 10);
  return `--max-semi-space-size=${Math.floor(youngMb / 2)} --max-old-space-size=${memoryMb - youngMb}`;
}
