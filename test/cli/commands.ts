import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { newFolder } from "../support/contexts.ts";

export const ROOT = join(import.meta.dirname, "../..");
export const CLI = join(ROOT, "dist/cli.js");

export interface Place {
  readonly cwd: string;
  readonly env?: Record<string, string | undefined>;
  readonly input?: string;
}

export function start([command, ...args]: string[], { cwd, env, input = "" }: Place) {
  const child = spawn(command, args, { cwd, env: { ...process.env, ...env } });
  const output = { stdout: "", stderr: "" };
  child.stdout.setEncoding("utf8").on("data", (text) => (output.stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (output.stderr += text));
  child.stdin.on("error", () => {}).end(input);
  const ended = once(child, "close").then(([status, signal]) => ({ status: status ?? signal, ...output }));
  return { child, output, ended };
}

/** Gives stdout, or throws with all that the command printed. */
export async function succeed(command: string[], place: Place): Promise<string> {
  const { status, stdout, stderr } = await start(command, place).ended;
  if (status !== 0) throw new Error(`${command.join(" ")} ended with ${status}:\n${stdout}${stderr}`);
  return stdout;
}

export function writeFiles(folder: string, files: Record<string, string>): void {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
}

/** A project linked to this checkout. It has its own temporary folder, so `clean` meets no other test's data. */
export function newProject(files: Record<string, string> = {}, variables: Place["env"] = {}) {
  const cwd = newFolder();
  const tmp = join(cwd, "tmp");
  writeFiles(cwd, { "package.json": "{}", ...files });
  for (const folder of [tmp, join(cwd, "node_modules")]) mkdirSync(folder, { recursive: true });
  symlinkSync(ROOT, join(cwd, "node_modules/hibana"));
  const place = { cwd, env: { TMPDIR: tmp, ...variables } };
  const launch = (...args: string[]) => start([process.execPath, CLI, ...args], place);
  return { ...place, tmp, launch, hibana: (...args: string[]) => launch(...args).ended };
}
