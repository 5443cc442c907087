import { GetFunctionConfigurationCommand } from "@aws-sdk/client-lambda";
import { HibanaError, messageOf } from "../../core/errors.ts";
import { controlClient } from "../../executors/lambda/lambda-client.ts";
import { DEPLOYMENT_VARIABLES, driverFunctionName, RUNS_PREFIX } from "../../plan/deployment.ts";
import { checkDeploymentName } from "../../plan/deployment-settings.ts";
import { isRunId } from "../../runs/job.ts";
import { type Run, RunStore } from "../../runs/run-store.ts";
import { AnyStore } from "../../storage/any-store.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import { findRegionAndCredentials } from "../aws-access.ts";

export const SUBMIT_GRANT = "Give this identity the deployment's submitPolicyArn, or the construct's grantSubmit.";

/** A deployment, as those who submit to it see it. */
export interface Deployment {
  readonly name: string;
  readonly bucket: string;
  readonly functionArn: string;
  readonly protocol: number;
  /** The size of the driver function's /tmp. */
  readonly storageMb: number;
  readonly runs: RunStore;
}

export async function withDeployment(name: string, work: (deployment: Deployment) => Promise<void>): Promise<void> {
  checkDeploymentName(name);
  const region = await findRegionAndCredentials();
  const client = controlClient();
  const { FunctionArn, Environment, EphemeralStorage } = await client
    .send(new GetFunctionConfigurationCommand({ FunctionName: driverFunctionName(name) }))
    .catch((cause: Error) => {
      throw new HibanaError("DEPLOYMENT", explain(cause, name, region), { cause });
    })
    .finally(() => client.destroy());
  const variables = Environment?.Variables ?? {};
  const bucket = variables[DEPLOYMENT_VARIABLES.bucket];
  const protocol = Number(variables[DEPLOYMENT_VARIABLES.protocol]);
  const store = new AnyStore();
  const folder = `s3://${bucket}/${RUNS_PREFIX}`;
  try {
    const runs = new RunStore(store, folder, storeClock(store, `${folder}/clock`));
    await work({
      name,
      bucket,
      functionArn: FunctionArn as string,
      protocol,
      storageMb: EphemeralStorage?.Size ?? 512,
      runs,
    });
  } finally {
    store.close();
  }
}

export async function findRun({ name, runs }: Deployment, id: string): Promise<Run> {
  const run = isRunId(id) ? await runs.find(id) : undefined;
  if (run) return run;
  const message = `The deployment "${name}" has no run ${JSON.stringify(id)}. hibana runs lists those that have not expired.`;
  throw new HibanaError("NOT_FOUND", message);
}

/** This machine's clock may be minutes off, which would make a live run look dead. S3 dates an object by its own. */
function storeClock(store: ObjectStore, url: string): () => Promise<number> {
  let offsetMs: Promise<number> | undefined;
  async function measureOffset(): Promise<number> {
    await store.write(url, new Uint8Array());
    return ((await store.stat(url))?.modifiedMs ?? 0) - performance.now();
  }
  return async () => {
    offsetMs ??= measureOffset();
    return (await offsetMs) + performance.now();
  };
}

function explain(error: Error, name: string, region: string): string {
  if (error.name === "AccessDeniedException") return `${error.message}. ${SUBMIT_GRANT}`;
  if (error.name !== "ResourceNotFoundException") {
    return `Lambda did not answer (${messageOf(error) || error.name}). Check the network and the credentials.`;
  }
  return `There is no driver function for "${name}" in ${region}. Run hibana deploy, or check --name and AWS_REGION.`;
}
