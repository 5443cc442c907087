// What the fault tests do to LocalStack, and see of it.
import { randomUUID } from "node:crypto";
import {
  CreateFunctionCommand,
  DeleteFunctionCommand,
  GetFunctionCommand,
  LambdaClient,
  PutFunctionConcurrencyCommand,
} from "@aws-sdk/client-lambda";
import { CreateBucketCommand, ListMultipartUploadsCommand, paginateListObjectsV2, S3Client } from "@aws-sdk/client-s3";
import { expect, onTestFinished } from "vitest";
import { DEPLOYMENT_VARIABLES, workerFunctionName } from "../../../src/plan/deployment.ts";
import { withoutSdkNotice } from "../../../src/storage/sdk-notice.ts";
import { watchRequests } from "../support/request-log.ts";

// First, because it refuses to go on outside `npm run localstack`, where the clients would reach AWS.
watchRequests();
export const endpoint = process.env.AWS_ENDPOINT_URL as string;
export const s3 = withoutSdkNotice(() => new S3Client({ endpoint, forcePathStyle: true }));
const lambda = withoutSdkNotice(() => new LambdaClient({ endpoint }));

interface Settings {
  readonly timeoutSeconds?: number;
  readonly memoryMb?: number;
  readonly concurrency?: number;
  readonly variables?: Record<string, string>;
}

/** A copy of the deployed worker with a bucket of its own, so that all that is seen of it is one test's. */
export async function newDeployment({ timeoutSeconds, memoryMb, concurrency, variables }: Settings = {}) {
  const name = `faults-${randomUUID()}`;
  const FunctionName = workerFunctionName(name, 0);
  const original = workerFunctionName(process.env.HIBANA_NAME as string, 0);
  const { Configuration = {}, Code } = await lambda.send(new GetFunctionCommand({ FunctionName: original }));
  const { pathname, search } = new URL(Code?.Location as string);
  const ZipFile = new Uint8Array(await (await fetch(endpoint + pathname + search)).arrayBuffer());
  const own = { [DEPLOYMENT_VARIABLES.bucket]: name, [DEPLOYMENT_VARIABLES.lanes]: "1", ...variables };
  await s3.send(new CreateBucketCommand({ Bucket: name }));
  await lambda.send(
    new CreateFunctionCommand({
      FunctionName,
      Code: { ZipFile },
      Runtime: Configuration.Runtime,
      Role: Configuration.Role,
      Handler: Configuration.Handler,
      Architectures: ["arm64"],
      Timeout: timeoutSeconds ?? Configuration.Timeout,
      MemorySize: memoryMb ?? 1024,
      Environment: { Variables: { ...Configuration.Environment?.Variables, ...own } },
    }),
  );
  onTestFinished(async () => void (await lambda.send(new DeleteFunctionCommand({ FunctionName }))));
  const state = async () => (await lambda.send(new GetFunctionCommand({ FunctionName }))).Configuration?.State;
  await expect.poll(state, { timeout: 120_000 }).toBe("Active");
  if (concurrency !== undefined) {
    await lambda.send(new PutFunctionConcurrencyCommand({ FunctionName, ReservedConcurrentExecutions: concurrency }));
  }

  /** This deployment's requests from now on. */
  function watch() {
    const log = watchRequests();
    return {
      invocations: () => log.invocations().filter(({ functionName }) => functionName === FunctionName),
      s3Requests: () => log.s3Requests().filter(({ bucket }) => bucket === name),
    };
  }
  return { name, bucket: name, watch };
}

/** The keys of a bucket's objects and of its unfinished uploads. */
export async function contentsOf(Bucket: string): Promise<string[]> {
  const { Uploads = [] } = await s3.send(new ListMultipartUploadsCommand({ Bucket }));
  const keys = Uploads.map(({ Key }) => `upload of ${Key}`);
  for await (const { Contents = [] } of paginateListObjectsV2({ client: s3 }, { Bucket })) {
    keys.push(...Contents.map(({ Key = "" }) => Key));
  }
  return keys;
}
