import { readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, extname, join } from "node:path";
import { type BuildFailure, type BuildOptions, build, type Message, type Metafile, transform } from "esbuild";
import { HibanaError } from "../core/errors.ts";
import { isEsModule, isLinked, isWorkspaceCode, rootOf } from "../packages/installed-package.ts";
import { PackageSurvey } from "../packages/package-survey.ts";
import { sha256 } from "./job.ts";
import { leaveOut, packagesToLeaveOut } from "./left-out-packages.ts";
import type { ProgramPackages } from "./program-packages.ts";

export interface PackedProgram {
  readonly name: string;
  readonly bytes: Uint8Array;
  readonly sha256: string;
  /** What the program imports that runs from its own files. */
  readonly packages?: ProgramPackages;
}

/** The CommonJS packages in an ES module still load Node's own modules through `require`. */
const REQUIRE =
  'import { createRequire as $createRequire } from "node:module"; const require = $createRequire(import.meta.url);';

/** Imported files get the place of a file beside the program, so that none of them takes itself for the main one. */
const OTHER_META =
  'var $other_meta = { url: import.meta.url + ".imported", filename: import.meta.filename + ".imported", ' +
  "dirname: import.meta.dirname, main: false, resolve: (name) => import.meta.resolve(name) };";

const OPTIONS = {
  write: false,
  metafile: true,
  bundle: true,
  external: ["hibana"],
  platform: "node",
  target: "node20",
  // Packages are resolved as Node resolves them, so that the same files run as under `hibana run`.
  mainFields: ["main"],
  conditions: ["module-sync"],
  ignoreAnnotations: true,
  keepNames: true,
  sourcemap: "inline",
  sourcesContent: false,
  logLevel: "silent",
} satisfies BuildOptions;

interface Format {
  readonly extension: "cjs" | "mjs";
  readonly options: BuildOptions;
  /** What imported files have for their place, and what the program has instead. Equal lengths keep the source map true. */
  readonly places?: readonly [imported: string, main: string];
}

const COMMON_JS: Format = { extension: "cjs", options: { format: "cjs" } };
const MODULE: Format = {
  extension: "mjs",
  options: {
    format: "esm",
    banner: { js: REQUIRE + OTHER_META },
    define: { "import.meta": "$other_meta", __dirname: "import.meta.dirname", __filename: "import.meta.filename" },
  },
  places: ["$other_meta", "import.meta"],
};
/** A program that is written as a module, in a project of CommonJS. */
const COMPILED_MODULE: Format = {
  extension: "cjs",
  options: {
    format: "cjs",
    banner: {
      js: '"use strict"; const $moduleUrl = require("node:url").pathToFileURL(__filename).href, $importUrl = $moduleUrl + ".imported";',
    },
    define: {
      "import.meta.url": "$importUrl",
      "import.meta.dirname": "__dirname",
      "import.meta.filename": "__filename",
    },
  },
  places: ["$importUrl", "$moduleUrl"],
};

/**
 * Bundles a program with all that it imports, and with a source map so that errors name its own lines. Hibana stays
 * out: the driver function has the copy that matches its workers. So do packages that need their own files.
 */
export async function packProgram(file: string): Promise<PackedProgram> {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) {
    throw new HibanaError("BAD_ARGUMENT", `There is no file ${file}. Name a program, such as job.ts.`);
  }
  const path = realpathSync(file);
  const survey = new PackageSurvey((file) => isOwnFile(file, path));
  for (;;) {
    const knownCount = survey.needFiles.size;
    const packages = { installed: packagesToLeaveOut(survey), imported: new Map<string, string>() };
    const { extension, options, places } = await formatOf(path, knownCount > 0);
    const name = `${basename(path, extname(path))}.${extension}`;
    try {
      const { outputFiles, metafile } = await build({
        ...options,
        ...OPTIONS,
        entryPoints: [path],
        absWorkingDir: dirname(path),
        outfile: join(dirname(path), `${name}.packed`),
        plugins: [leaveOut(packages), survey.plugin],
      });
      if (survey.needFiles.size > knownCount) continue;
      const [{ contents, text }] = outputFiles;
      const bytes = places ? Buffer.from(replaceInFile(text, metafile, basename(path), places)) : contents;
      return { name, bytes, sha256: sha256(bytes), packages: packages.imported.size > 0 ? packages : undefined };
    } catch (error) {
      const { errors } = error as BuildFailure;
      if (!errors) throw error;
      survey.noteErrors(errors, dirname(path));
      if (survey.needFiles.size > knownCount) continue;
      throw new HibanaError("CANNOT_SHIP", `Cannot pack ${file}:\n${errors.map(describe).join("\n")}`, {
        cause: error,
      });
    }
  }
}

/** esbuild begins each run of a file's code with a comment that names the file. */
function replaceInFile(
  bundle: string,
  { inputs }: Metafile,
  file: string,
  [old, replacement]: readonly [string, string],
): string {
  let current: string | undefined;
  const lines = bundle.split("\n").map((line) => {
    if (line.startsWith("// ") && Object.hasOwn(inputs, line.slice(3))) current = line.slice(3);
    return current === file ? line.replaceAll(old, () => replacement) : line;
  });
  return lines.join("\n");
}

function isOwnFile(file: string, program: string): boolean {
  if (!isLinked(file)) return false;
  const root = rootOf(file);
  return root === undefined || root === rootOf(program) || isWorkspaceCode(root);
}

/** Node loads the packages that are left out, so a program that has any must ask for them as it does under `hibana run`. */
async function formatOf(path: string, hasPackages: boolean): Promise<Format> {
  const source = readFileSync(path, "utf8");
  if (/^\.c[jt]s$/.test(extname(path)) || /\brequire\.main\s*[!=]==?/.test(source)) return COMMON_JS;
  if (!hasPackages || isEsModule(path.replace(/\.(m?)[jt]sx?$/, ".$1js"))) return MODULE;
  // Only a top-level await makes it a module.
  const compiling = transform(source, { format: "cjs", loader: path.endsWith(".ts") ? "ts" : "tsx" });
  return compiling.then(
    () => COMPILED_MODULE,
    () => MODULE,
  );
}

function describe({ location, text }: Message): string {
  const remedy = text.includes('".node"') ? ". Put the addon in a package of its own, and import that." : "";
  return `  ${location ? `${location.file}:${location.line}: ` : ""}${text}${remedy}`;
}
