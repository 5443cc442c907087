import { readFile } from "node:fs/promises";
import { extname } from "node:path";
import type { BuildFailure, Plugin } from "esbuild";
import { HibanaError, messageOf } from "../core/errors.ts";
import type { PackageImport } from "../plan/shipped-value.ts";
import { digest } from "./graph/fingerprint.ts";
import { cutOut } from "./packages/inlined-packages.ts";
import { type Script, scriptById } from "./runtime/scripts.ts";
import { withDriverLocale } from "./syntax/locale-edits.ts";

const NAMESPACE = "hibana";
const KNOWS_ITS_FOLDER = /\b__dirname\b|\bimport\.meta\.(url|dirname)\b/;
const OPENS_FILES = /\b(readFile|readdir|open)(Sync)?\s*\(|\bcreateReadStream\b|\bdlopen\b|\.(wasm|node)["'`]/;
const LOADS_ADDON = /require\(["'](bindings|node-gyp-build[\w-]*|@mapbox\/node-pre-gyp|node-pre-gyp)["']\)/;

/** One CommonJS script that offers each import under its key, as a function that loads it. */
export async function bundlePackages(imports: readonly PackageImport[]): Promise<{ hash: string; code: string }> {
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

  try {
    const { outputFiles } = await build({
      stdin: { contents: `module.exports = { ${loaders.join(", ")} };` },
      bundle: true,
      write: false,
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
      // Paths in the bundle are relative to this, so the hash is the same wherever the project lies.
      absWorkingDir: sorted[0]?.resolveDir,
      minifyWhitespace: true,
      lineLimit: 200,
      keepNames: true,
      legalComments: "none",
      define: {
        __dirname: '"/hibana-packages"',
        __filename: '"/hibana-packages/index.js"',
        "import.meta.dirname": '"/hibana-packages"',
        "import.meta.filename": '"/hibana-packages/index.js"',
        "import.meta.url": '"file:///hibana-packages/index.js"',
      },
      logLevel: "silent",
      plugins: [entries(sorted), refuseFileUsers],
    });
    const code = withDriverLocale(outputFiles[0].text);
    return { hash: digest(code), code };
  } catch (error) {
    const cause = (error as BuildFailure).errors?.[0]?.text ?? messageOf(error);
    const remedy = "Use a package that is plain JavaScript, or do that work on the driver.";
    throw new HibanaError("CANNOT_SHIP", `Cannot ship a package to workers: ${cause}. ${remedy}`, { cause: error });
  }
}

/** All that is taken from one bundled script is one module, so that it shares its state. */
function inlinedWith({ inlinedIn }: PackageImport, imports: readonly PackageImport[]): PackageImport[] {
  return imports.filter((other) => other.inlinedIn === inlinedIn);
}

/** A small module for each import, which resolves it from its own folder and in its own style. */
function entries(imports: readonly PackageImport[]): Plugin {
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

const refuseFileUsers: Plugin = {
  name: "refuse-file-users",
  setup(build): void {
    build.onLoad({ filter: /\.([cm]?js|node)$/, namespace: "file" }, async ({ path }) => {
      const file = path.replace(/^.*node_modules[\\/]/, "");
      const contents = extname(path) === ".node" ? undefined : await readFile(path, "utf8");
      if (contents === undefined || LOADS_ADDON.test(contents))
        return { errors: [{ text: `${file} needs a native addon` }] };
      const readsOwnFiles = KNOWS_ITS_FOLDER.test(contents) && OPENS_FILES.test(contents);
      return readsOwnFiles ? { errors: [{ text: `${file} reads data files from its own folder` }] } : { contents };
    });
  },
};
