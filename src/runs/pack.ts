import { readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, extname, join } from "node:path";
import { type BuildFailure, buildSync, type Message } from "esbuild";
import { HibanaError } from "../core/errors.ts";
import { sha256 } from "./job.ts";

export interface PackedProgram {
  readonly name: string;
  readonly bytes: Uint8Array;
  readonly sha256: string;
}

/** The CommonJS packages in an ES module still load Node's own modules through `require`. */
const REQUIRE =
  'import { createRequire as $createRequire } from "node:module"; const require = $createRequire(import.meta.url);';

/**
 * Bundles a program with all that it imports, and with a source map so that errors name its own lines. Hibana stays
 * out: the driver function has the copy that matches its workers. It is synchronous, as a CDK construct must be.
 */
export function packProgram(file: string): PackedProgram {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) {
    throw new HibanaError("BAD_ARGUMENT", `There is no file ${file}. Name a program, such as job.ts.`);
  }
  const path = realpathSync(file);
  const isCommonJs = /^\.c[jt]s$/.test(extname(path)) || /\brequire\.main\s*[!=]==?/.test(readFileSync(path, "utf8"));
  const name = `${basename(path, extname(path))}.${isCommonJs ? "cjs" : "mjs"}`;
  try {
    const { outputFiles } = buildSync({
      entryPoints: [path],
      absWorkingDir: dirname(path),
      outfile: join(dirname(path), `${name}.packed`),
      write: false,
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
      ...(isCommonJs
        ? { format: "cjs" }
        : {
            format: "esm",
            banner: { js: REQUIRE },
            define: { __dirname: "import.meta.dirname", __filename: "import.meta.filename" },
          }),
    });
    const bytes = outputFiles[0].contents;
    return { name, bytes, sha256: sha256(bytes) };
  } catch (error) {
    const { errors } = error as BuildFailure;
    if (!errors) throw error;
    throw new HibanaError("CANNOT_SHIP", `Cannot pack ${file}:\n${errors.map(describe).join("\n")}`, { cause: error });
  }
}

function describe({ location, text }: Message): string {
  const remedy = text.includes('".node"')
    ? ". A native addon cannot be submitted: use a plain JavaScript package."
    : "";
  return `  ${location ? `${location.file}:${location.line}: ` : ""}${text}${remedy}`;
}
