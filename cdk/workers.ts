import { fileURLToPath } from "node:url";
import { Size } from "aws-cdk-lib";
import { Code, Function as LambdaFunction, TenancyConfig } from "aws-cdk-lib/aws-lambda";
import type { Construct } from "constructs";
import { DEPLOYMENT_VARIABLES, PROTOCOL_VERSION, workerFunctionName } from "../src/plan/deployment.ts";
import { type FunctionProps, heapFlags } from "./functions.ts";

/** One identical function for each lane, sharing a role and the code. */
export function createWorkers(scope: Construct, { props, bucket, role, shared }: FunctionProps): LambdaFunction[] {
  const worker = {
    ...shared,
    description: "Runs Hibana tasks",
    code: props.code ?? Code.fromAsset(fileURLToPath(new URL("lambda", import.meta.url))),
    handler: "index.handler",
    memorySize: props.memoryMb,
    ephemeralStorageSize: Size.mebibytes(props.ephemeralStorageMb),
    timeout: props.timeout,
    tenancyConfig: props.tenantIsolation ? TenancyConfig.PER_TENANT : undefined,
    role,
    environment: {
      [DEPLOYMENT_VARIABLES.bucket]: bucket.bucketName,
      [DEPLOYMENT_VARIABLES.lanes]: String(props.lanes),
      [DEPLOYMENT_VARIABLES.tenantIsolation]: String(props.tenantIsolation),
      [DEPLOYMENT_VARIABLES.protocol]: String(PROTOCOL_VERSION),
      // Lambda turns off `require` of ES modules unless it finds this flag, and packages count on it.
      NODE_OPTIONS: `${heapFlags(props.memoryMb)} --experimental-require-module`,
      // Otherwise glibc keeps the memory of freed blocks, and the next task's heap comes on top of it.
      MALLOC_MMAP_THRESHOLD_: "32768",
    },
  };
  return Array.from(
    { length: props.lanes },
    (_, lane) =>
      new LambdaFunction(scope, `Worker${lane}`, { ...worker, functionName: workerFunctionName(props.name, lane) }),
  );
}
