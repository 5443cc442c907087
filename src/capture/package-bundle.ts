import { relative } from "node:path";
import type { BuildFailure, BuildOptions, Metafile, Plugin } from "esbuild";
import { HibanaError, messageOf } from "../core/errors.ts";
import { type InstalledPackage, isEsModule, rootOf, withDependencies } from "../packages/installed-package.ts";
import { PackageSurvey } from "../packages/package-survey.ts";
import { mayLoadOpener, resourceHoldersIn } from "../packages/resource-holders.ts";
import { type PackageEntry, RESOURCE_HOLDERS } from "../plan/package-files.ts";
import type { PackageImport } from "../plan/shipped-value.ts";
import { digest } from "./graph/fingerprint.ts";
import { cutOut } from "./packages/inlined-packages.ts";
import { type Script, scriptById } from "./runtime/scripts.ts";
import { withDriverLocale } from "./syntax/locale-edits.ts";

const NAMESPACE = "hibana";
const NAMESPACE_OF_EXPORTS = "hibana-exports";
const NAMESPACE_OF_MODULES = "hibana-module";
const IS_RESOLVING = Symbol("is resolving");

const OPTIONS = {
  bundle: true,
  write: false,
  metafile: true,
  platform: "node",
  format: "cjs",
  target: "node20",
  // Packages are resolved as Node resolves them, so that workers run the very files that the driver does.
  mainFields: ["main"],
  conditions: ["module-sync"],
  ignoreAnnotations: true,
  // A worker compiles the bundle by hand, with no loader for `import()` to call.
  supported: { "dynamic-import": false },
  tsconfigRaw: {},
  minifyWhitespace: true,
  lineLimit: 200,
  keepNames: true,
  legalComments: "none",
  // Only code that is cut out of a bundled driver can still name these.
  define: {
    __dirname: '"/hibana-packages"',
    __filename: '"/hibana-packages/index.js"',
    "import.meta.dirname": '"/hibana-packages"',
    "import.meta.filename": '"/hibana-packages/index.js"',
    "import.meta.url": '"file:///hibana-packages/index.js"',
  },
  logLevel: "silent",
} satisfies BuildOptions;

export interface PackageBundle {
  readonly hash: string;
  /** One CommonJS script that offers each import under its key, as a function that loads it. */
  readonly code: string;
  /** The packages that run from their own files, by root. */
  readonly unbundled: ReadonlyMap<string, InstalledPackage>;
  /** The files of those that the script loads. */
  readonly entries: Readonly<Record<string, PackageEntry>>;
}

export async function bundlePackages(imports: readonly PackageImport[]): Promise<PackageBundle> {
  const { build } = await import("esbuild");
  const sorted = [...new Map(imports.map((module) => [module.key, module])).values()];
  sorted.sort((a, b) => (a.key < b.key ? -1 : 1));
  const loaders = sorted.map((module, index) => {
    const { key, style, inlinedIn } = module;
    if (inlinedIn) {
      const siblings = inlinedWith(module, sorted);
      return `${JSON.stringify(key)}: () => require("${NAMESPACE}:${sorted.indexOf(siblings[0])}").default[${siblings.indexOf(module)}]()`;
    }
    return `${JSON.stringify(key)}: () => require("${NAMESPACE}:${index}")${style === "import" ? ".default" : ""}`;
  });

  const workingDir = sorted[0]?.resolveDir ?? process.cwd();
  const contents = `module.exports = { ${loaders.join(", ")} };`;
  const survey = new PackageSurvey();

  // Each round leaves out the packages that earlier rounds found to need their files. Most bundles take one round.
  for (;;) {
    const knownCount = survey.needFiles.size;
    // Their dependencies stay out too, so that no package has one instance in the bundle and another beside it.
    const unbundled = withDependencies(survey.needFiles, survey.imports);
    const entries: Record<string, PackageEntry> = {};
    const plugins = [importModules(sorted), leaveOut(unbundled, workingDir, entries), survey.plugin];
    try {
      const { outputFiles, metafile } = await build({
        ...OPTIONS,
        stdin: { contents },
        absWorkingDir: workingDir,
        plugins,
      });
      if (survey.needFiles.size > knownCount) continue;
      const holders = JSON.stringify(keysOfResourceHolders(sorted, metafile, outputFiles[0].text));
      const code = `${withDriverLocale(outputFiles[0].text)};module.exports.${RESOURCE_HOLDERS}=()=>${holders};`;
      return { hash: digest(code), code, entries, unbundled };
    } catch (error) {
      const { errors = [] } = error as Partial<BuildFailure>;
      survey.noteErrors(errors, workingDir);
      if (survey.needFiles.size > knownCount) continue;
      const cause = errors[0]?.text ?? messageOf(error);
      const remedy = "Install the package again, or do that work on the driver.";
      throw new HibanaError("CANNOT_SHIP", `Cannot ship a package to workers: ${cause}. ${remedy}`, { cause: error });
    }
  }
}

/** The imports whose objects may hold connections or files. A package that runs from its own files counts as one. */
function keysOfResourceHolders(imports: readonly PackageImport[], metafile: Metafile, code: string): string[] {
  const holders = resourceHoldersIn(metafile, (module) => module.startsWith(`${NAMESPACE_OF_EXPORTS}:`));
  const holds = ({ inlinedIn }: PackageImport, index: number): boolean =>
    inlinedIn ? mayLoadOpener(code) : ["js", "mjs"].some((ending) => holders.has(`${NAMESPACE}:${index}.${ending}`));
  return imports.filter(holds).map(({ key }) => key);
}

/** All that is taken from one bundled script is one module, so that it shares its state. */
function inlinedWith({ inlinedIn }: PackageImport, imports: readonly PackageImport[]): PackageImport[] {
  return imports.filter((other) => other.inlinedIn === inlinedIn);
}

/** A small module for each import, which resolves it from its own folder and in its own style. */
function importModules(imports: readonly PackageImport[]): Plugin {
  return {
    name: "entries",
    setup(build): void {
      build.onResolve({ filter: new RegExp(`^${NAMESPACE}:`) }, ({ path }) => {
        const index = Number(path.slice(NAMESPACE.length + 1));
        // For an .mjs importer, esbuild gives a CommonJS module's default export as Node does.
        return { namespace: NAMESPACE, path: `${index}.${imports[index].style === "import" ? "mjs" : "js"}` };
      });
      build.onLoad({ filter: /./, namespace: NAMESPACE }, ({ path }) => {
        const module = imports[Number.parseInt(path, 10)];
        const { specifier, resolveDir, style, inlinedIn } = module;
        if (inlinedIn) {
          const expressions = inlinedWith(module, imports).map((sibling) => sibling.specifier);
          return { contents: cutOut(scriptById(inlinedIn) as Script, expressions), resolveDir };
        }
        const name = JSON.stringify(specifier);
        const contents =
          style === "import"
            ? `import * as all from ${name}; export default all;`
            : `module.exports = require(${name});`;
        return { contents, resolveDir };
      });
    },
  };
}

/** Turns each import of these packages into a call of the worker's `packageFiles`, and notes its file in `entries`. */
function leaveOut(
  packages: ReadonlyMap<string, unknown>,
  workingDir: string,
  entries: Record<string, PackageEntry>,
): Plugin {
  return {
    name: "leave-out",
    setup(build): void {
      if (packages.size === 0) return;
      build.onResolve({ filter: new RegExp(`^${NAMESPACE_OF_EXPORTS}:`) }, ({ path }) => {
        return { namespace: NAMESPACE_OF_EXPORTS, path: path.slice(NAMESPACE_OF_EXPORTS.length + 1) };
      });
      build.onResolve({ filter: /./ }, async ({ path, importer, resolveDir, kind, pluginData }) => {
        if (pluginData === IS_RESOLVING) return undefined;
        const found = await build.resolve(path, { importer, resolveDir, kind, pluginData: IS_RESOLVING });
        if (found.namespace !== "file" || found.external || !packages.has(rootOf(found.path) ?? "")) return undefined;
        const style = kind === "require-call" ? "require" : "import";
        // A relative path keeps the bundle's hash the same wherever the project lies.
        // The style comes last, or esbuild would take the file's extension for the format of the stand-in.
        const name = `${relative(workingDir, found.path)} by ${style}`;
        entries[name] = { file: found.path, style, isAwaited: style === "import" && isEsModule(found.path) };
        return { namespace: style === "import" ? NAMESPACE_OF_MODULES : NAMESPACE_OF_EXPORTS, path: name };
      });
      build.onLoad({ filter: /./, namespace: NAMESPACE_OF_EXPORTS }, ({ path }) => {
        return { contents: `module.exports = packageFiles.load(${JSON.stringify(path)});` };
      });
      build.onLoad({ filter: /./, namespace: NAMESPACE_OF_MODULES }, ({ path }) => {
        const exports = JSON.stringify(`${NAMESPACE_OF_EXPORTS}:${path}`);
        return { contents: `export * from ${exports}; export default require(${exports}).default;` };
      });
    },
  };
}
