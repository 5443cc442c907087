// Builds everything in dist/ but the type declarations.
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import { build } from "esbuild";
import { tsImport } from "tsx/esm/api";
import { BUNDLES } from "./bundles.mjs";

const results = await Promise.all(
  Object.values(BUNDLES).map((options) => build({ ...options, write: false, metafile: true })),
);
const files = results.flatMap(({ outputFiles }) => outputFiles);
files.push({ path: join("dist", "lambda", "package.json"), contents: '{ "type": "commonjs" }\n' });

const { codeCacheOf } = await tsImport("../src/worker/code-cache.ts", import.meta.url);
const worker = files.find(({ path }) => path === resolve(BUNDLES.localWorker.outfile));
files.push({ path: join("dist", "worker.cache"), contents: codeCacheOf(Buffer.from(worker.contents)) });

// The driver function's folder is also the `hibana` package of the programs that it runs.
const manifest = { name: "hibana", exports: { ".": "./dist/index.mjs", "./package.json": "./package.json" } };
files.push({ path: join("dist", "driver", "package.json"), contents: `${JSON.stringify(manifest)}\n` });
const esbuildWasm = dirname(createRequire(import.meta.url).resolve("esbuild-wasm/package.json"));
for (const name of ["LICENSE.md", "bin/esbuild", "esbuild.wasm", "lib/main.js", "wasm_exec.js", "wasm_exec_node.js"]) {
  files.push({ path: join("dist", "driver", "esbuild", name), contents: readFileSync(join(esbuildWasm, name)) });
}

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
