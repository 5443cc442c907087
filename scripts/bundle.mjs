// Builds everything in dist/ but the type declarations.
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { build } from "esbuild";
import { BUNDLES } from "./bundles.mjs";

const results = await Promise.all(
  Object.values(BUNDLES).map((options) => build({ ...options, write: false, metafile: true })),
);
const files = results.flatMap(({ outputFiles }) => outputFiles);
files.push({ path: join("dist", "lambda", "package.json"), contents: '{ "type": "commonjs" }\n' });

// The require() that Node 20 gives a .cts file under tsx cannot load an ES module that has imports. This one can.
const outputs = Object.assign({}, ...results.map(({ metafile }) => metafile.outputs));
for (const entry of ["index", "cdk"]) {
  const lines = [
    `module.exports = require("node:module").createRequire(__filename)("./${entry}.js");`,
    // Never run: Node reads the names from it when this file is imported.
    `0 && (module.exports = { ${outputs[`dist/${entry}.js`].exports.join(", ")} });`,
  ];
  files.push({ path: join("dist", `${entry}.cjs`), contents: `${lines.join("\n")}\n` });
}

// Each file is replaced in one step, so a job that is running meanwhile never loads half of one.
for (const { path, contents } of files) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.${process.pid}`, contents, { mode: 0o755 });
  renameSync(`${path}.${process.pid}`, path);
}
