import { mkdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { HibanaError } from "../core/errors.ts";
import type { Executor, Platform } from "../executors/executor.ts";
import { LeaseKeeper } from "../executors/lease.ts";
import { localPlatform, ProcessExecutor } from "../executors/process-executor.ts";
import { workerScript } from "../executors/worker-script.ts";
import { CHECKPOINT_PREFIX, WORK_PREFIX } from "../plan/deployment.ts";
import { AnyStore } from "../storage/any-store.ts";
import { onDisk } from "../storage/disk-errors.ts";
import { KeyLayout } from "../storage/key-layout.ts";
import { isS3Url, resolveUrl } from "../storage/urls.ts";
import type { ContextOptions } from "./options.ts";

/** The two adapters that one context runs on, and where it keeps its scratch data. */
export interface Backend {
  readonly contextId: string;
  readonly platform: Platform;
  readonly executor: Executor;
  readonly store: AnyStore;
  readonly workDir: string;
  readonly keys: KeyLayout;
  readonly lease: LeaseKeeper;
  /** A folder in the system's temporary folder that is this context's alone. */
  readonly temporaryFolder?: string;
  readonly checkpointDir?: string;
}

export const TEMPORARY_FOLDER_PREFIX = "hibana-work-";

/** Lambda's runtime and the worker's S3 client read these, and a warm function would keep them for other contexts. */
const FUNCTIONS_OWN_VARIABLES = /^AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|PROFILE|LAMBDA_\w+)$/;

export function openBackend(contextId: string, options: ContextOptions): Promise<Backend> {
  return options.backend === "lambda" ? openLambda(contextId, options) : openLocal(contextId, options);
}

async function openLocal(contextId: string, options: ContextOptions): Promise<Backend> {
  const platform = localPlatform(options);
  const script = workerScript();
  const askedDir = options.workDir && resolveUrl(options.workDir);
  const temporaryFolder = askedDir && !isS3Url(askedDir) ? undefined : await privateFolder(contextId);
  try {
    const storage = await openStorage(contextId, askedDir || (temporaryFolder as string), options);
    if (askedDir && temporaryFolder) {
      // Tells `hibana clean` whose folder this is.
      const lease = Buffer.from(JSON.stringify(storage.lease.content));
      await storage.store.write(new KeyLayout(temporaryFolder, contextId).lease, lease);
    }
    const workerFolder = temporaryFolder ? join(temporaryFolder, "workers") : storage.keys.shared("workers");
    return { ...storage, platform, temporaryFolder, executor: new ProcessExecutor(platform, script, workerFolder) };
  } catch (error) {
    if (temporaryFolder) await rm(temporaryFolder, { recursive: true, force: true });
    throw error;
  }
}

async function openLambda(contextId: string, options: ContextOptions): Promise<Backend> {
  checkLambdaOptions(options);
  const [{ findDeployment, lambdaPlatform }, { LambdaExecutor }] = await Promise.all([
    import("../executors/lambda/find-deployment.ts"),
    import("../executors/lambda/lambda-executor.ts"),
  ]);
  const deployment = await findDeployment(options.name ?? "hibana");
  const storage = await openStorage(
    contextId,
    resolveUrl(options.workDir ?? `s3://${deployment.bucket}/${WORK_PREFIX}`),
    options,
  );
  return {
    ...storage,
    platform: lambdaPlatform(deployment, options.parallelism),
    executor: new LambdaExecutor(deployment, storage.store, storage.keys, storage.lease),
    checkpointDir: `s3://${deployment.bucket}/${CHECKPOINT_PREFIX}`,
  };
}

function checkLambdaOptions({ workDir, env = {} }: ContextOptions): void {
  if (workDir && !isS3Url(resolveUrl(workDir))) {
    const message = "On the lambda backend, workDir must be an s3:// URL. Leave it out to use the deployment's bucket.";
    throw new HibanaError("BAD_ARGUMENT", message);
  }
  const reserved = Object.keys(env).find((name) => FUNCTIONS_OWN_VARIABLES.test(name));
  if (reserved) {
    const remedy = "Pass the value under another name, and give it to your own client.";
    throw new HibanaError("BAD_ARGUMENT", `env.${reserved} would replace a function's own AWS setting. ${remedy}`);
  }
}

/** Shuffled records are the user's data, and the temporary folder is shared with the machine's other users. */
async function privateFolder(contextId: string): Promise<string> {
  const folder = join(tmpdir(), `${TEMPORARY_FOLDER_PREFIX}${contextId}`);
  await onDisk("write", folder, () => mkdir(folder, { mode: 0o700 }));
  return folder;
}

/** Writing the lease also shows at once whether the work folder can be written. */
async function openStorage(
  contextId: string,
  workDir: string,
  { requesterPays }: ContextOptions,
): Promise<Pick<Backend, "contextId" | "store" | "workDir" | "keys" | "lease">> {
  const store = new AnyStore();
  store.terms.requesterPays = requesterPays;
  const keys = new KeyLayout(workDir, contextId);
  const lease = new LeaseKeeper(store, keys.lease);
  try {
    await lease.write();
  } catch (error) {
    lease.stopRefreshing();
    store.close();
    throw error;
  }
  return { contextId, store, workDir, keys, lease };
}
