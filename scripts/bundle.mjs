// Builds everything in dist/ but the type declarations.
import { mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { build } from "esbuild";
import { BUNDLES } from "./bundles.mjs";

const results = await Promise.all(Object.values(BUNDLES).map((options) => build({ ...options, write: false })));
const files = results.flatMap(({ outputFiles }) => outputFiles);
files.push({ path: join("dist", "lambda", "package.json"), contents: '{ "type": "commonjs" }\n' });

// Each file is replaced in one step, so a job that is running meanwhile never loads half of one.
for (const { path, contents } of files) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.${process.pid}`, contents, { mode: 0o755 });
  renameSync(`${path}.${process.pid}`, path);
}
const built = new Set(files.map(({ path }) => basename(path)));
for (const name of readdirSync("dist")) {
  if (name.endsWith(".js") && !built.has(name)) rmSync(join("dist", name), { force: true });
}
