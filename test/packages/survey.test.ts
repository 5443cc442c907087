import { expect, test } from "vitest";
import { bundlePackages } from "../../src/capture/package-bundle.ts";
import { packageAt, projectWith } from "./projects.ts";

async function unbundledBy(files: Record<string, string>) {
  const { cwd } = projectWith({
    ...packageAt("node_modules/sample", files, { optionalDependencies: { "sample-x64": "1" } }),
    ...packageAt("node_modules/sample-x64", { "index.js": "" }, { cpu: ["x64"] }),
  });
  const { unbundled } = await bundlePackages([{ key: "a", specifier: "sample", resolveDir: cwd, style: "require" }]);
  return [...unbundled.values()].map(({ manifest }) => manifest.name);
}

test.each([
  "exports.at = __dirname;",
  "export const at = import.meta.url;",
  "exports.at = require.resolve('./index.js');",
  "exports.load = (name) => require('@scope/' + name);",
  "exports.load = (name) => import(name);",
  "const load = require; exports.load = (name) => load(name);",
  "module.exports = require('./fast.node');",
  "try { module.exports = require('bindings')('fast'); } catch {}",
  "try { module.exports = require('sample-x64'); } catch {}",
  "exports.connect = () => require('absent-driver');",
  "module.exports = require('./dist/node_modules/inner');",
])("a package runs from its files if it has %s", async (code) => {
  const files = { "index.js": code, "fast.node": "\0", "dist/node_modules/inner/index.js": "exports.at = __dirname;" };
  expect(await unbundledBy(files)).toEqual(["sample", "sample-x64"]);
});

test.each([
  "// __dirname and require(name)\nexports.text = 'import.meta.url or __filename';",
  "exports.run = (__dirname, require) => require(__dirname);",
  "exports.isNode = typeof require === 'function' && require.main === module;",
  "export const mode = import.meta.env?.MODE;",
  "exports.Store = class { import(rows) { return this.import(rows); } };",
  "try { require('absent'); } catch {}",
])("a package is bundled if it has only %s", async (code) => {
  expect(await unbundledBy({ "index.js": code })).toEqual([]);
});
