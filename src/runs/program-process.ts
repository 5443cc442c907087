// A packed program, running as a child of the driver function, which can then outlive it and say how it ended.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, readdir, readFile, realpath, rm, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { RUN_FOLDER_VARIABLE } from "../report/run-record.ts";
import type { Channel } from "./output.ts";
import { type PackagesToUnpack, unpackProgramPackages } from "./program-packages.ts";
import { type ProgramStatus, readStatus, STATUS_FILE_VARIABLE } from "./program-status.ts";

/** A process that the program started may hold its output open for good. */
const DRAIN_MS = 1000;

export interface Launch {
  readonly name: string;
  readonly bytes: Uint8Array;
  readonly packages?: PackagesToUnpack;
  readonly args: readonly string[];
  readonly variables: Readonly<Record<string, string>>;
  onOutput(channel: Channel, text: string): void;
}

export interface RunningProgram {
  /** Gives the exit status, or the signal that ended the program. */
  readonly ended: Promise<number | NodeJS.Signals>;
  status(): ProgramStatus;
  kill(signal: NodeJS.Signals): void;
  /** The record of each of its contexts, by file name. */
  reports(): Promise<[name: string, json: string][]>;
  remove(): Promise<void>;
}

/** `hibanaRoot` is the package that the program imports. `workFolder` is emptied, since a crash keeps Lambda's /tmp. */
export async function startProgram(hibanaRoot: string, workFolder: string, launch: Launch): Promise<RunningProgram> {
  const remove = (): Promise<void> => rm(workFolder, { recursive: true, force: true, maxRetries: 3 });
  await remove();
  for (const name of ["node_modules", "tmp", "reports"]) await mkdir(join(workFolder, name), { recursive: true });
  const folder = await realpath(workFolder);
  const [file, statusFile, reportFolder] = [launch.name, ".status", "reports"].map((name) => join(folder, name));
  if (launch.packages) await unpackProgramPackages(launch.packages, folder);
  await symlink(hibanaRoot, join(folder, "node_modules", "hibana"));
  await writeFile(file, launch.bytes);

  const preload = join(hibanaRoot, "dist", "preload.cjs");
  const child = spawn(process.execPath, ["--enable-source-maps", "--require", preload, file, ...launch.args], {
    cwd: folder,
    env: {
      ...process.env,
      ...launch.variables,
      TMPDIR: join(folder, "tmp"),
      [RUN_FOLDER_VARIABLE]: reportFolder,
      [STATUS_FILE_VARIABLE]: statusFile,
    },
    stdio: ["ignore", "pipe", "pipe"],
  });
  for (const channel of ["stdout", "stderr"] as const) {
    child[channel].setEncoding("utf8").on("data", (text: string) => launch.onOutput(channel, text));
  }
  const closed = new Promise((resolve) => child.once("close", resolve));
  const ended = once(child, "exit").then(async ([status, signal]) => {
    await Promise.race([closed, sleep(DRAIN_MS, undefined, { ref: false })]);
    child.stdout.destroy();
    child.stderr.destroy();
    return status ?? signal;
  });

  async function reports(): Promise<[string, string][]> {
    const names = (await readdir(reportFolder)).filter((name) => name.endsWith(".json"));
    return Promise.all(names.map(async (name) => [name, await readFile(join(reportFolder, name), "utf8")]));
  }
  return { ended, status: () => readStatus(statusFile), kill: (signal) => child.kill(signal), reports, remove };
}
