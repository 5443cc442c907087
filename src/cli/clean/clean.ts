import { HibanaError } from "../../core/errors.ts";
import { WORK_PREFIX } from "../../plan/deployment.ts";
import { AnyStore } from "../../storage/any-store.ts";
import { inParallel } from "../../storage/in-parallel.ts";
import { resolveUrl } from "../../storage/urls.ts";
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
  if (onLambda) workDirs.add(await workDirOf(name ?? (process.env.HIBANA_NAME || "hibana")));

  const store = new AnyStore();
  try {
    const found = await scratchInTemporaryFolder(store, idleHours);
    for (const workDir of workDirs) found.push(...(await scratchInWorkDir(store, workDir, idleHours)));
    for (const scratch of found) {
      if (scratch.dead && !dryRun) await remove(store, scratch);
      const outcome = !scratch.dead ? "kept" : dryRun ? "would remove" : "removed";
      console.log(`${outcome} ${scratch.contextId} in ${scratch.place}: ${scratch.reason}`);
    }
    if (!found.some(({ dead }) => dead)) say("There is nothing to remove.");
    if (!onLambda) say("To clean a deployment's bucket too, add --backend lambda.");
  } finally {
    store.close();
  }
}

async function workDirOf(name: string): Promise<string> {
  const { findDeployment } = await import("../../executors/lambda/find-deployment.ts");
  return `s3://${(await findDeployment(name)).bucket}/${WORK_PREFIX}`;
}

/** The lease goes last, so that an interrupted clean-up can be repeated. */
async function remove(store: AnyStore, { folders, lease }: Scratch): Promise<void> {
  await inParallel(folders, (folder) => store.deleteFolder(folder));
  await store.deleteOldVersions(folders);
  if (lease) await store.delete([lease]);
}
