import { HibanaError } from "../../core/errors.ts";
import { PACKAGES_PREFIX, SCRATCH_LIFETIME_DAYS, WORK_PREFIX } from "../../plan/deployment.ts";
import { AnyStore } from "../../storage/any-store.ts";
import { inParallel } from "../../storage/in-parallel.ts";
import { baseName, resolveUrl } from "../../storage/urls.ts";
import { say } from "../terminal.ts";
import { type Scratch, scratchInTemporaryFolder, scratchInWorkDir } from "./leftovers.ts";

interface CleanFlags {
  readonly backend?: "local" | "lambda";
  readonly name?: string;
  readonly workDir?: readonly string[];
  readonly idleHours: number;
  readonly dryRun?: boolean;
}

export async function clean(flags: CleanFlags): Promise<void> {
  const { name, idleHours, dryRun = false } = flags;
  if (idleHours < 1) throw new HibanaError("BAD_ARGUMENT", "--idle-hours must be 1 or more, to spare live drivers.");
  const onLambda = (flags.backend ?? (name ? "lambda" : process.env.HIBANA_BACKEND)) === "lambda";
  const workDirs = new Set(flags.workDir?.map(resolveUrl));
  const bucket = onLambda && (await bucketOf(name ?? (process.env.HIBANA_NAME || "hibana")));
  if (bucket) workDirs.add(`s3://${bucket}/${WORK_PREFIX}`);

  const store = new AnyStore();
  try {
    const found = await scratchInTemporaryFolder(store, idleHours);
    for (const workDir of workDirs) found.push(...(await scratchInWorkDir(store, workDir, idleHours)));
    for (const scratch of found) {
      if (scratch.dead && !dryRun) await remove(store, scratch);
      const outcome = !scratch.dead ? "kept" : dryRun ? "would remove" : "removed";
      console.log(`${outcome} ${scratch.contextId} in ${scratch.place}: ${scratch.reason}`);
    }
    const archiveCount = bucket ? await removeOldArchives(store, `s3://${bucket}/${PACKAGES_PREFIX}`, dryRun) : 0;
    if (archiveCount === 0 && !found.some(({ dead }) => dead)) say("There is nothing to remove.");
    if (!onLambda) say("To clean a deployment's bucket too, add --backend lambda.");
  } finally {
    store.close();
  }
}

async function bucketOf(name: string): Promise<string> {
  const { findDeployment } = await import("../../executors/lambda/find-deployment.ts");
  return (await findDeployment(name)).bucket;
}

/** This does what the lifecycle rule does, for a bucket that has none. A driver that needs an archive stores it again. */
export async function removeOldArchives(store: AnyStore, folder: string, dryRun: boolean): Promise<number> {
  const cutOffMs = Date.now() - SCRATCH_LIFETIME_DAYS * 24 * 3600 * 1000;
  const archives = (await store.list(folder)).filter(({ url }) => /^[0-9a-f]{64}$/.test(baseName(url)));
  const old = archives.filter(({ modifiedMs }) => modifiedMs < cutOffMs);
  if (old.length === 0) return 0;
  if (!dryRun) {
    await store.delete(old.map(({ url }) => url));
    await store.deleteOldVersions([folder]);
  }
  const outcome = dryRun ? "would remove" : "removed";
  console.log(`${outcome} ${old.length} of the archives in ${folder}: stored over ${SCRATCH_LIFETIME_DAYS} days ago`);
  return old.length;
}

/** The lease goes last, so that an interrupted clean-up can be repeated. */
async function remove(store: AnyStore, { folders, lease }: Scratch): Promise<void> {
  await inParallel(folders, (folder) => store.deleteFolder(folder));
  await store.deleteOldVersions(folders);
  if (lease) await store.delete([lease]);
}
