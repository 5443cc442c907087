import {
  type FunctionConfiguration,
  GetAccountSettingsCommand,
  GetFunctionConfigurationCommand,
  type LambdaClient,
} from "@aws-sdk/client-lambda";
import { HibanaError, messageOf } from "../../core/errors.ts";
import { MB } from "../../core/units.ts";
import { DEPLOYMENT_VARIABLES, PROTOCOL_VERSION, workerFunctionName } from "../../plan/deployment.ts";
import { PRICES } from "../../plan/prices.ts";
import type { Platform } from "../executor.ts";
import { controlClient } from "./lambda-client.ts";

export interface Deployment {
  readonly name: string;
  readonly region: string;
  readonly bucket: string;
  readonly functions: number;
  readonly tenantIsolation: boolean;
  readonly memoryMb: number;
  /** The size of /tmp. */
  readonly storageMb: number;
  readonly timeoutMs: number;
  readonly architecture: keyof typeof PRICES.gbSecond;
  /** The account's unreserved concurrency, if the driver may ask. */
  readonly concurrency?: number;
}

export const LAMBDA_SPLIT_BYTES = 128 * MB;
const DEFAULT_CONCURRENCY = 1000;
/** Leaves some of the account's concurrency to its other functions. */
const CONCURRENCY_SHARE = 0.9;
/** A driver inside Lambda has 1,024 file descriptors, and its S3 client may take 256. */
const MOST_FROM_A_FUNCTION = 600;
const DEFAULT_MAX_COST_USD = 10;
const FREE_STORAGE_MB = 512;

/** Reads all that the driver needs from the deployment's first function. */
export async function findDeployment(name: string): Promise<Deployment> {
  const client = controlClient();
  try {
    const [configuration, account] = await Promise.all([
      configurationOf(client, name),
      client.send(new GetAccountSettingsCommand()).catch(() => undefined),
    ]);
    const unreadable = configuration.Environment?.Error;
    if (unreadable) {
      const remedy = "Let this identity decrypt with the functions' KMS key.";
      throw new HibanaError(
        "ACCESS_DENIED",
        `The settings of "${name}" cannot be read (${unreadable.Message}). ${remedy}`,
      );
    }
    const variables = configuration.Environment?.Variables ?? {};
    const protocol = Number(variables[DEPLOYMENT_VARIABLES.protocol]);
    if (protocol !== PROTOCOL_VERSION) throw protocolMismatch(name, protocol);
    return {
      name,
      region: await client.config.region(),
      bucket: variables[DEPLOYMENT_VARIABLES.bucket],
      functions: Number(variables[DEPLOYMENT_VARIABLES.lanes]),
      tenantIsolation: variables[DEPLOYMENT_VARIABLES.tenantIsolation] === "true",
      memoryMb: configuration.MemorySize ?? 128,
      storageMb: configuration.EphemeralStorage?.Size ?? FREE_STORAGE_MB,
      timeoutMs: (configuration.Timeout ?? 3) * 1000,
      architecture: configuration.Architectures?.[0] ?? "x86_64",
      concurrency: account?.AccountLimit?.UnreservedConcurrentExecutions,
    };
  } finally {
    client.destroy();
  }
}

export function lambdaPlatform(deployment: Deployment, askedParallelism?: number): Platform {
  const { functions, tenantIsolation, memoryMb, storageMb, concurrency = DEFAULT_CONCURRENCY } = deployment;
  // /tmp is billed for the same seconds as memory, so its price is spread over the memory.
  const storageUsdPerGbSecond = (PRICES.storageGbSecond * (storageMb - FREE_STORAGE_MB)) / memoryMb;
  const mostByDefault = process.env.AWS_LAMBDA_FUNCTION_NAME ? MOST_FROM_A_FUNCTION : DEFAULT_CONCURRENCY;
  const parallelism =
    askedParallelism ?? Math.max(1, Math.min(mostByDefault, Math.floor(concurrency * CONCURRENCY_SHARE)));
  return {
    backend: "lambda",
    parallelism,
    lanes: tenantIsolation ? parallelism : functions,
    slotsPerLane: tenantIsolation ? 1 : Number.POSITIVE_INFINITY,
    defaultPartitions: askedParallelism ?? Math.min(parallelism, functions),
    maxSplitBytes: LAMBDA_SPLIT_BYTES,
    sharedInvocationBytes: 4 * MB,
    reachesLocalFiles: false,
    workersAreAddressable: false,
    taskTimeoutMs: deployment.timeoutMs,
    maxTaskTimeoutMs: deployment.timeoutMs,
    memoryGb: memoryMb / 1024,
    usdPerGbSecond: PRICES.gbSecond[deployment.architecture] + storageUsdPerGbSecond,
    usdPerColdStart: tenantIsolation ? PRICES.isolatedEnvironmentGb * (memoryMb / 1024) : 0,
    usdPerInvocation: PRICES.invocation,
    maxCostUsd: DEFAULT_MAX_COST_USD,
  };
}

export function protocolMismatch(name: string, workerProtocol: number): HibanaError {
  const theirs = Number.isNaN(workerProtocol) ? "states no protocol" : `speaks protocol ${workerProtocol}`;
  return new HibanaError(
    "DEPLOYMENT",
    `The deployment "${name}" ${theirs}, and this driver speaks protocol ${PROTOCOL_VERSION}. ` +
      "Run hibana deploy with the driver's version of Hibana.",
  );
}

async function configurationOf(client: LambdaClient, name: string): Promise<FunctionConfiguration> {
  const functionName = workerFunctionName(name, 0);
  try {
    return await client.send(new GetFunctionConfigurationCommand({ FunctionName: functionName }));
  } catch (error) {
    const region = await client.config.region().catch(() => undefined);
    const [code, message] = explain(error as Error, name, region);
    throw new HibanaError(code, message, { cause: error });
  }
}

function explain(error: Error, name: string, region?: string): ["DEPLOYMENT" | "ACCESS_DENIED", string] {
  if (!region) return ["DEPLOYMENT", "The lambda backend needs an AWS region. Set AWS_REGION, or AWS_PROFILE."];
  switch (error.name) {
    case "ResourceNotFoundException":
      return [
        "DEPLOYMENT",
        `There is no Hibana deployment named "${name}" in ${region}. ` +
          "Run hibana deploy, or check HIBANA_NAME, AWS_REGION and AWS_PROFILE.",
      ];
    case "CredentialsProviderError":
    case "TokenProviderError":
      return [
        "DEPLOYMENT",
        `The lambda backend found no AWS credentials (${error.message}). Set AWS_PROFILE, or log in.`,
      ];
    case "AccessDeniedException":
      return ["ACCESS_DENIED", `${error.message}. Give this identity the construct's grantDriver.`];
    case "ExpiredTokenException":
    case "UnrecognizedClientException":
    case "InvalidSignatureException":
      return ["ACCESS_DENIED", `Lambda rejected the AWS credentials (${error.message}). Renew them, or log in again.`];
    default:
      return [
        "DEPLOYMENT",
        `The Hibana deployment "${name}" in ${region} could not be reached: ${messageOf(error) || error.name}. ` +
          "Check the credentials, the network and AWS_ENDPOINT_URL, and that hibana deploy has been run.",
      ];
  }
}
