import { cpSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { ROOT, succeed } from "../cli/commands.ts";

const SOURCES = [
  "package.json",
  "tsconfig.json",
  "tsconfig.build.json",
  "src",
  "cdk",
  "functions",
  "scripts",
  "examples",
];

/** What npm tells its scripts would point another npm at this checkout. */
const env = { npm_config_local_prefix: undefined, npm_package_json: undefined, INIT_CWD: undefined };

export function npmInstall(cwd: string, ...packages: string[]): Promise<string> {
  return succeed(["npm", "install", "--prefer-offline", "--no-audit", "--no-fund", ...packages], { cwd, env });
}

/** Packs a copy that has no dist/, as npm does for a git URL, and installs it in a new project. Gives its folder. */
export async function installTarball(folder: string): Promise<string> {
  const [copy, project] = [join(folder, "copy"), join(folder, "project")];
  for (const name of SOURCES) cpSync(join(ROOT, name), join(copy, name), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"));
  await succeed(["npm", "pack", "--pack-destination", folder], { cwd: copy, env });

  const [tarball] = readdirSync(folder).filter((name) => name.endsWith(".tgz"));
  mkdirSync(project);
  await succeed(["npm", "init", "--yes"], { cwd: project, env });
  await npmInstall(project, join(folder, tarball));
  return project;
}
