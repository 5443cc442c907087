import { HibanaError } from "../../core/errors.ts";
import { protocolMismatch } from "../../executors/lambda/find-deployment.ts";
import { PROTOCOL_VERSION } from "../../plan/deployment.ts";
import { checkJobOptions, checkSecretArn, type JobOptions, type StoredProgram } from "../../runs/job.ts";
import type { PackedProgram } from "../../runs/pack.ts";
import { withoutSeparator } from "../program-arguments.ts";
import type { Deployment } from "./deployment.ts";

/** The flags that `submit` and `schedule` share. */
export interface JobFlags {
  readonly name: string;
  readonly retries?: number;
  readonly maxCost?: number;
  readonly secret?: readonly string[];
}

export function jobOptionsOf(args: string[], { retries, maxCost, secret = [] }: JobFlags): Required<JobOptions> {
  const secrets = secret.map((text) => {
    const [, variable, arn] = /^(\w+)=(.*)$/s.exec(text) ?? [];
    if (!variable)
      throw new HibanaError("BAD_ARGUMENT", "Write --secret VARIABLE=ARN, such as DB_PASSWORD=arn:aws:...");
    return [variable, checkSecretArn(arn)];
  });
  const options = { args: withoutSeparator(args), retries, maxCostUsd: maxCost, secrets: Object.fromEntries(secrets) };
  return checkJobOptions(options);
}

/** The program will run on the deployment's copy of Hibana, so that must be like the one that it was written for. */
export async function upload(deployment: Deployment, packed: PackedProgram, url: string): Promise<StoredProgram> {
  if (deployment.protocol !== PROTOCOL_VERSION) throw protocolMismatch(deployment.name, deployment.protocol);
  await deployment.runs.store.write(url, packed.bytes);
  return { name: packed.name, url, sha256: packed.sha256 };
}
