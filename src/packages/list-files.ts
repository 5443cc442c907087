import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { hasErrno } from "../storage/disk-errors.ts";
import { foldersUpFrom, isLinked, manifestAt } from "./installed-package.ts";

export interface PackageFile {
  /** The path within the package, with forward slashes. */
  readonly path: string;
  /** Where the file is on this machine. */
  readonly source: string;
  readonly bytes: number;
  readonly isExecutable: boolean;
}

/** A package that was installed from a folder is a copy of it, and npm copies a `.env` too. */
const HOLDS_SECRETS = /(^|\/)\.(env|npmrc$|yarnrc)/;

/**
 * The files that belong to a package, without its dependencies. Of a linked package, those are the ones that
 * `npm pack` would take, and its addons, which are built after packing.
 */
export async function listFiles(root: string): Promise<PackageFile[]> {
  const files = filesUnder(root, "", []).filter(({ path }) => !HOLDS_SECRETS.test(path));
  if (!isLinked(root)) return files;
  const { default: packlist } = await import("npm-packlist");
  const manifest = { ...manifestAt(root), bundleDependencies: [] };
  // The ignore files of the workspace count too, and they are where most projects name their secrets.
  const workspace = { prefix: foldersUpFrom(dirname(root)).find(isWorkspaceRoot), workspaces: [root] };
  const published = new Set(await packlist({ path: root, package: manifest, isProjectRoot: true }, workspace));
  // npm writes "./" before a name that starts with "@".
  const isPublished = (path: string): boolean => published.has(path) || published.has(`./${path}`);
  return files.filter(({ path }) => isPublished(path) || (path.endsWith(".node") && !path.includes("node_modules/")));
}

function isWorkspaceRoot(folder: string): boolean {
  return manifestAt(folder).workspaces !== undefined || existsSync(join(folder, "pnpm-workspace.yaml"));
}

/** A symbolic link is followed only if it stays in the package, and does not lead back to a folder in `above`. */
function filesUnder(root: string, folder: string, above: readonly string[]): PackageFile[] {
  const inside = [...above, realpathSync(join(root, folder))];
  return readdirSync(join(root, folder))
    .sort()
    .flatMap((name) => {
      const path = folder ? `${folder}/${name}` : name;
      const source = path === "node_modules" || name === ".git" ? undefined : realPathOf(join(root, path));
      if (!source?.startsWith(root + sep) || inside.includes(source)) return [];
      const stats = statSync(source);
      if (stats.isDirectory()) return filesUnder(root, path, inside);
      return stats.isFile() ? { path, source, bytes: stats.size, isExecutable: (stats.mode & 0o100) !== 0 } : [];
    });
}

function realPathOf(path: string): string | undefined {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (hasErrno(error, "ENOENT", "ELOOP")) return undefined;
    throw error;
  }
}
