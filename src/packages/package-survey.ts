// Finds, while esbuild walks some imports, the packages that would not work in a bundle.
import { readFile } from "node:fs/promises";
import { isBuiltin } from "node:module";
import { extname, resolve } from "node:path";
import type { Message, Plugin, PluginBuild } from "esbuild";
import { lookUp, manifestAt, packageNameOf, rootOf, type SeenImports } from "./installed-package.ts";

const SCRIPT = /\.[cm]?js$/;
const OTHER_SOURCE = /\.(json|[cm]?ts|[jt]sx)$/;
/** Most files fail this test, and need not be parsed a second time. */
const MAY_NEED_FILES =
  /__(dir|file)name|import\.meta|module\.(filename|path)|\brequire\b(?!\(["'][^"'\n]*["']\))|\bimport\s*\(|["']bindings["']/;

/** esbuild puts these marks in place of the real variables only, so comments, strings and local names do not count. */
const MARKS = {
  __dirname: "$ownPlace",
  __filename: "$ownPlace",
  "module.filename": "$ownPlace",
  "module.path": "$ownPlace",
  "module.paths": "$ownPlace",
  "require.resolve": "$ownPlace",
  "import.meta": "$importMeta",
  require: "$require",
};
const KNOWS_ITS_PLACE = /\$ownPlace|\$importMeta(?!\??\.(env|hot|main)\b)/;
const LOADS_BY_COMPUTED_NAME =
  /\$require\((?!"[^"]*"\))|=\$require[;,]|(?<![\w$."'`])import\((?!"[^"]*"[,)]|[\w$,]*\)\{)/;
/** This package finds the addon of whichever file called it. */
const USES_BINDINGS = /\$require\("bindings"\)|from"bindings"/;

export class PackageSurvey {
  /** The roots of the packages that must run from their own files. */
  readonly needFiles = new Set<string>();
  readonly #imports = new Map<string, Set<string>>();
  readonly #isOwnFile: (file: string) => boolean;

  /** The program's own files are no package's. */
  constructor(isOwnFile: (file: string) => boolean = () => false) {
    this.#isOwnFile = isOwnFile;
  }

  /** A package may import one that it does not declare. */
  get imports(): SeenImports {
    return this.#imports;
  }

  readonly plugin: Plugin = {
    name: "package-survey",
    setup: (build) => {
      build.onResolve({ filter: /^\.?[@\w]/, namespace: "file" }, ({ importer, path }) => {
        const root = this.#packageOf(importer);
        if (root && !isBuiltin(path)) this.#noteImport(root, packageNameOf(path));
        return undefined;
      });
      build.onLoad({ filter: /./, namespace: "file" }, async ({ path }) => {
        if (OTHER_SOURCE.test(path) || this.#isOwnFile(path)) return undefined;
        const isScript = SCRIPT.test(path) || extname(path) === "";
        if (!isScript || (await needsFiles(await readFile(path, "utf8"), build))) this.#note(path);
        return isScript ? undefined : { contents: "", loader: "js" };
      });
    },
  };

  /** What esbuild cannot bundle, such as a top-level await or an import of what is not installed, is left to Node. */
  noteErrors(errors: readonly Message[], workingDir: string): void {
    for (const { location } of errors) {
      const isInFile =
        location && ["", "file"].includes(location.namespace) && !/^(<stdin>|\w\w+:)/.test(location.file);
      if (isInFile) this.#note(resolve(workingDir, location.file));
    }
  }

  #noteImport(root: string, name: string): void {
    const names = this.#imports.get(root) ?? new Set<string>();
    if (names.has(name)) return;
    this.#imports.set(root, names.add(name));
    // A package that picks one of several binaries must be able to pick another on a worker.
    const foundAt = manifestAt(root).optionalDependencies?.[name] !== undefined && lookUp(name, root);
    if (foundAt && manifestAt(foundAt).cpu) this.needFiles.add(root);
  }

  #note(file: string): void {
    const root = this.#packageOf(file);
    if (root) this.needFiles.add(root);
  }

  #packageOf(file: string): string | undefined {
    return this.#isOwnFile(file) ? undefined : rootOf(file);
  }
}

async function needsFiles(source: string, { esbuild }: PluginBuild): Promise<boolean> {
  if (!MAY_NEED_FILES.test(source)) return false;
  const options = { define: MARKS, minifyWhitespace: true, legalComments: "none", logLevel: "silent" } as const;
  // The build itself reports a syntax error, with its place.
  const { code } = await esbuild.transform(source, options).catch(() => ({ code: "" }));
  return [KNOWS_ITS_PLACE, LOADS_BY_COMPUTED_NAME, USES_BINDINGS].some((sign) => sign.test(code));
}
