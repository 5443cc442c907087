// Decides which packages stay out of a packed program, and keeps them out.
import { realpathSync } from "node:fs";
import { isBuiltin } from "node:module";
import { relative, sep } from "node:path";
import type { Plugin } from "esbuild";
import { type InstalledPackage, lookUp, packageNameOf, withDependencies } from "../packages/installed-package.ts";
import type { PackageSurvey } from "../packages/package-survey.ts";
import type { ProgramPackages } from "./program-packages.ts";

/** Code that is cut out of a program for workers cannot import, so whatever imports such a package stays out too. */
export function packagesToLeaveOut({ needFiles, imports }: PackageSurvey): Map<string, InstalledPackage> {
  for (const roots = new Set(needFiles); ; ) {
    const packages = withDependencies(roots, imports);
    const isLeftOut = (name: string, from: string): boolean => packages.has(realRootOf(name, from) ?? "");
    const importers = [...imports].filter(
      ([root, names]) => !packages.has(root) && [...names].some((name) => isLeftOut(name, root)),
    );
    if (importers.length === 0) return packages;
    for (const [root] of importers) roots.add(root);
  }
}

/** Keeps the imports of these packages as imports, and notes each. */
export function leaveOut({ installed, imported }: ProgramPackages): Plugin {
  return {
    name: "leave-out",
    setup(build): void {
      if (installed.size === 0) return;
      build.onResolve({ filter: /^[@\w]/ }, async ({ path, resolveDir, kind, pluginData }) => {
        const name = packageNameOf(path);
        const root = !pluginData && !isBuiltin(path) && realRootOf(name, resolveDir);
        const manifest = root ? installed.get(root)?.manifest : undefined;
        if (!root || !manifest) return undefined;
        if ((imported.get(name) ?? root) !== root) {
          return {
            errors: [{ text: `The program imports two copies of ${name}. Use one version in all its workspaces.` }],
          };
        }
        imported.set(name, root);
        if (path === name || manifest.exports) return { path, external: true };
        // `hibana run` finds a file without its extension, and Node alone does not.
        const { path: file, errors } = await build.resolve(path, { resolveDir, kind, pluginData: true });
        return { path: `${name}/${relative(root, file).replaceAll(sep, "/")}`, external: true, errors };
      });
    },
  };
}

function realRootOf(name: string, from: string): string | undefined {
  const foundAt = lookUp(name, from);
  return foundAt && realpathSync(foundAt);
}
