import { fileURLToPath } from "node:url";
import { ArnFormat, Duration, Size, Stack } from "aws-cdk-lib";
import { Grant, type IGrantable, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { Code, Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import type { IBucket } from "aws-cdk-lib/aws-s3";
import type { Construct } from "constructs";
import {
  DEPLOYMENT_VARIABLES,
  driverFunctionName,
  PACKAGES_PREFIX,
  PROTOCOL_VERSION,
  RUNS_PREFIX,
  SCHEDULES_PREFIX,
  WORK_PREFIX,
} from "../src/plan/deployment.ts";
import { MAX_RETRIES } from "../src/runs/job.ts";
import { rulePrefix } from "../src/runs/schedule-rule.ts";
import { type FunctionProps, heapFlags } from "./functions.ts";

/** The handler shares the function's memory with the program. */
const HANDLER_MB = 100;
/** It outlasts three attempts of the longest timeout, with Lambda's waits between them. */
const MAX_EVENT_AGE = Duration.hours(2);

/** The function that runs submitted and scheduled programs. It may not invoke itself, so no run can start another. */
export function createDriverFunction(scope: Construct, { props, bucket, role, shared }: FunctionProps): LambdaFunction {
  const driver = new LambdaFunction(scope, "Driver", {
    ...shared,
    description: "Runs submitted and scheduled Hibana programs",
    functionName: driverFunctionName(props.name),
    code: props.driverCode ?? Code.fromAsset(fileURLToPath(new URL("driver", import.meta.url))),
    handler: "dist/handler.handler",
    memorySize: props.driverMemoryMb,
    ephemeralStorageSize: Size.mebibytes(props.ephemeralStorageMb),
    timeout: props.driverTimeout,
    role,
    // A later delivery runs the program again only if the job has retries. Otherwise it only records a dead run.
    retryAttempts: MAX_RETRIES,
    maxEventAge: MAX_EVENT_AGE,
    environment: {
      [DEPLOYMENT_VARIABLES.bucket]: bucket.bucketName,
      [DEPLOYMENT_VARIABLES.protocol]: String(PROTOCOL_VERSION),
      HIBANA_BACKEND: "lambda",
      HIBANA_NAME: props.name,
      NODE_OPTIONS: heapFlags(props.driverMemoryMb - HANDLER_MB),
    },
  });
  // One permission covers every schedule, so making one needs no right to change the function.
  driver.addPermission("Schedules", {
    principal: new ServicePrincipal("events.amazonaws.com"),
    sourceArn: rulesArn(scope, props.name),
  });
  return driver;
}

/** Grants what `submit`, `runs`, `logs`, `cancel`, `report` and `schedule` call. */
export function grantSubmit(grantee: IGrantable, name: string, driver: LambdaFunction, bucket: IBucket): void {
  const allow = (
    actions: string[],
    resourceArns: string[],
    conditions?: Record<string, Record<string, unknown>>,
  ): Grant => Grant.addToPrincipal({ grantee, actions, resourceArns, conditions });
  const prefixes = [RUNS_PREFIX, SCHEDULES_PREFIX, PACKAGES_PREFIX, `${WORK_PREFIX}/leases`];
  const [runs, programs, packages, leases] = prefixes.map((prefix) => bucket.arnForObjects(`${prefix}/*`));
  const rules = rulesArn(driver, name);

  allow(["lambda:GetFunctionConfiguration", "lambda:InvokeFunction"], [driver.functionArn]);
  allow(["s3:ListBucket"], [bucket.bucketArn]);
  allow(["s3:GetObject"], [runs]);
  allow(["s3:PutObject"], [runs, programs, packages]);
  allow(["s3:AbortMultipartUpload"], [programs, packages]);
  // Whoever finds a run dead stops its workers, by deleting their lease.
  allow(["s3:DeleteObject"], [programs, leases]);
  allow(["events:DeleteRule", "events:ListTargetsByRule", "events:PutRule", "events:RemoveTargets"], [rules]);
  allow(["events:PutTargets"], [rules], { "ForAllValues:ArnEquals": { "events:TargetArn": driver.functionArn } });
  // The action has no resource to name.
  allow(["events:ListRules"], ["*"]);
}

function rulesArn(scope: Construct, name: string): string {
  const resourceName = `${rulePrefix(name)}*`;
  const arnFormat = ArnFormat.SLASH_RESOURCE_NAME;
  return Stack.of(scope).formatArn({ service: "events", resource: "rule", resourceName, arnFormat });
}
