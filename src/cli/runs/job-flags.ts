import { HibanaError } from "../../core/errors.ts";
import { askRuntime } from "../../executors/lambda/ask-runtime.ts";
import { protocolMismatch } from "../../executors/lambda/find-deployment.ts";
import { storeArchives } from "../../packages/archive-folder.ts";
import { PROTOCOL_VERSION } from "../../plan/deployment.ts";
import { checkJobOptions, checkSecretArn, type JobOptions, type StoredProgram } from "../../runs/job.ts";
import type { PackedProgram } from "../../runs/pack.ts";
import { type ProgramPackages, withProgramArchive } from "../../runs/program-packages.ts";
import { joinUrl } from "../../storage/urls.ts";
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
export async function upload(
  deployment: Deployment,
  packed: PackedProgram,
  url: string,
  archiveFolder: string,
): Promise<StoredProgram> {
  if (deployment.protocol !== PROTOCOL_VERSION) throw protocolMismatch(deployment.name, deployment.protocol);
  const packages = packed.packages && (await uploadPackages(deployment, packed.packages, archiveFolder));
  await deployment.runs.store.write(url, packed.bytes);
  return { name: packed.name, url, sha256: packed.sha256, packages };
}

async function uploadPackages(
  { functionArn, storageMb, runs }: Deployment,
  packages: ProgramPackages,
  folder: string,
): Promise<StoredProgram["packages"]> {
  const runtime = await askRuntime(functionArn);
  return withProgramArchive(packages, { runtime, storageMb }, async (archive) => {
    await storeArchives(runs.store, folder, [archive]);
    return { url: joinUrl(folder, archive.hash), hash: archive.hash, bytes: archive.bytes };
  });
}
