// Packages publish a binary for each platform as optional dependencies, and npm installs only those of one platform.
import { exec } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, sep } from "node:path";
import { promisify } from "node:util";
import { HibanaError, messageOf } from "../core/errors.ts";
import type { NodeRuntime } from "../plan/package-files.ts";
import {
  foldersUpFrom,
  type InstalledPackage,
  isPackageName,
  type Manifest,
  manifestAt,
  nameOf,
  withDependencies,
} from "./installed-package.ts";
import { describeRuntime, isMeantFor } from "./node-runtime.ts";

const NPM_TIMEOUT_MS = 10 * 60_000;
/** A version, a range or an alias. npm would run the scripts of a git dependency whatever it is told. */
const FROM_REGISTRY = /^(npm:(@[\w.-]+\/)?[\w.-]+@)?[\w ^~<>=|*+-][\w .^~<>=|*+-]*$/;
/** The flags overrule the user's settings, and those that `npm run` passes on. */
const INSTALL = [
  "npm install --ignore-scripts --prefix=. --no-global --no-dry-run --package-lock --install-strategy=shallow",
  "--include=optional --omit=peer --no-bin-links --prefer-offline --no-audit --no-fund",
].join(" ");

/** Has the user's npm install, in a new folder, the binaries that a package needs on another runtime. */
export async function fetchBinaries(
  owner: InstalledPackage,
  runtime: NodeRuntime,
  folder: string,
): Promise<InstalledPackage[]> {
  const refuse = (cause: string): never => {
    throw new HibanaError(
      "CANNOT_SHIP",
      `Cannot ship ${nameOf(owner.manifest)}: the functions run on ${describeRuntime(runtime)}, and ${cause}. ` +
        "Check that npm 10 or later is on PATH and can reach your registry. If the package publishes no such binary, " +
        "give the CDK construct an architecture that it supports, or use the local backend.",
    );
  };
  writeProject(owner, folder);
  // The values are variables, so that the shell, which Windows needs to find npm, sees none of them.
  const env = { ...process.env, npm_config_os: runtime.os, npm_config_cpu: runtime.cpu, npm_config_libc: runtime.libc };
  await promisify(exec)(INSTALL, { cwd: folder, env, timeout: NPM_TIMEOUT_MS }).catch((error) => {
    const lines = (error.stderr || messageOf(error)).trim().split("\n", 3);
    refuse(`npm failed to get its binary for that (${lines.join("; ")})`);
  });

  const isWanted = ({ root, manifest }: InstalledPackage): boolean =>
    root.startsWith(folder + sep) && isMeantFor(manifest, runtime);
  const fetchedFrom = (roots: string[]): InstalledPackage[] =>
    [...withDependencies(roots, new Map()).values()].filter(isWanted);
  const binaries = fetchedFrom([folder]).filter(({ manifest }) => manifest.cpu);
  if (binaries.length === 0 || !binaries.every((binary) => isComplete(binary, folder, runtime)))
    refuse("npm found no binary of it for that");
  return fetchedFrom(binaries.map(({ root }) => root));
}

function writeProject(owner: InstalledPackage, folder: string): void {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), JSON.stringify({ optionalDependencies: missingVersions(owner) }));
  // The settings of the user's project may name a registry.
  const settings = foldersUpFrom(owner.root)
    .filter((above) => !above.includes("node_modules") && existsSync(join(above, "package.json")))
    .map((project) => join(project, ".npmrc"))
    .find(existsSync);
  if (settings) copyFileSync(settings, join(folder, ".npmrc"));
}

/** Where the manifest gives a range, the version is that of the binary which was installed for the same range. */
function missingVersions({ manifest, dependencies }: InstalledPackage): Record<string, string> {
  const ranges = manifest.optionalDependencies ?? {};
  const missing = Object.entries(ranges).filter(([name, range]) => {
    return isPackageName(name) && FROM_REGISTRY.test(range) && !dependencies.some((each) => each.name === name);
  });
  const installedVersion = (range: string): string | undefined =>
    dependencies
      .filter(({ name }) => ranges[name] === range && !range.startsWith("npm:"))
      .map(({ root }) => manifestAt(root))
      .find(({ cpu }) => cpu)?.version;
  return Object.fromEntries(missing.map(([name, range]) => [name, installedVersion(range) ?? range]));
}

/** npm passes over an optional dependency that it fails to download. Its lock file shows those that were never needed. */
function isComplete({ manifest, dependencies }: InstalledPackage, folder: string, runtime: NodeRuntime): boolean {
  const locked: Record<string, Manifest> = JSON.parse(readFileSync(join(folder, "package-lock.json"), "utf8")).packages;
  return Object.keys(manifest.optionalDependencies ?? {}).every((name) => {
    return (
      dependencies.some((each) => each.name === name) || !isMeantFor(locked[`node_modules/${name}`] ?? {}, runtime)
    );
  });
}
