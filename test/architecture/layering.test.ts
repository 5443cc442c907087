import { readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join, relative, sep } from "node:path";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { BUNDLES } from "../../scripts/bundles.mjs";

const SHARED = ["core", "codec", "storage", "plan", "formats", "packages"];
const WORKER = ["kernels", "shuffle", "cache", "tables", "worker"];
const DRIVER = [
  "capture",
  "operators",
  "planner",
  "scheduler",
  "executors",
  "driver",
  "report",
  "api",
  "streams",
  "runs",
  "cli",
];
const before = (side, folder) => [...SHARED, ...side.slice(0, side.indexOf(folder))];

/** The table in docs/architecture.md. */
const MAY_IMPORT = {
  core: [],
  codec: ["core"],
  storage: ["core"],
  plan: ["core"],
  formats: ["core", "codec", "storage", "plan"],
  packages: ["core", "storage", "plan"],
  kernels: SHARED,
  shuffle: [...SHARED, "kernels"],
  cache: [...SHARED, "kernels"],
  tables: [...SHARED, "kernels", "cache"],
  worker: before(WORKER, "worker"),
  capture: SHARED,
  operators: ["core", "plan"],
  planner: ["core", "codec", "plan"],
  scheduler: ["core", "plan"],
  executors: SHARED,
  driver: before(DRIVER, "driver"),
  report: before(DRIVER, "report"),
  api: before(DRIVER, "api"),
  streams: before(DRIVER, "streams"),
  runs: [...SHARED, "driver", "report"],
  cli: [...before(DRIVER, "cli"), "index.ts"],
};

const folderOf = (path) => relative("src", path).split(sep)[0];
const sources = readdirSync("src", { recursive: true, encoding: "utf8" })
  .filter((name) => name.endsWith(".ts") && name !== "index.ts")
  .map((name) => join("src", name));
const importsOf = (path) =>
  [...readFileSync(path, "utf8").matchAll(/(?:^import |\bfrom |\bimport\()"([^"]+)"/gm)].map(([, target]) => target);
const codeOf = (path) => readFileSync(path, "utf8").replace(/\/\*[\s\S]*?\*\/|\/\/.*/g, "");

test("each folder imports only from the folders below it", () => {
  const crossings = sources.flatMap((path) =>
    importsOf(path)
      .filter((target) => target.startsWith("."))
      .map((target) => ({ path, from: folderOf(path), to: folderOf(join(dirname(path), target)) }))
      .filter(({ from, to }) => from !== to),
  );
  expect(new Set(sources.map(folderOf))).toEqual(new Set(Object.keys(MAY_IMPORT)));
  expect(crossings.length).toBeGreaterThan(100);
  // Streams are built on RDDs, and the context only hands its two stream methods on to them.
  const handsOn = ({ path, to }) => path === join("src", "api", "context.ts") && to === "streams";
  expect(crossings.filter((each) => !MAY_IMPORT[each.from].includes(each.to) && !handsOn(each))).toEqual([]);
});

/** The only cycles: a captured value holds functions, which capture values, so both ends of shipping recurse. */
const RECURSIONS = [
  ["bindings", "encode-function", "encode-import", "encode-object", "graph-builder", "pruning", "rebuild"],
  ["realm-state", "revival", "revive-nodes"],
];

test("no files import each other in a cycle, even for types, unless they are one recursion", () => {
  const localImportsOf = (path) =>
    importsOf(path)
      .filter((target) => /^\..*\.ts$/.test(target))
      .map((target) => join(dirname(path), target));
  const imports = new Map(sources.map((path) => [path, localImportsOf(path)]));
  const inCycles = sources.filter((path) => {
    const reached = new Set(imports.get(path));
    for (const each of reached) for (const next of imports.get(each) ?? []) reached.add(next);
    return reached.has(path);
  });
  expect(inCycles.map((path) => basename(path, ".ts")).sort()).toEqual(RECURSIONS.flat().sort());
});

test("the planner has no I/O and no clock", () => {
  const planner = sources.filter((path) => folderOf(path) === "planner");
  expect(planner.flatMap(importsOf).filter((target) => !target.startsWith("."))).toEqual([]);
  expect(planner.filter((path) => /\b(Date|performance|setTimeout|Math\.random)\b[ .(]/.test(codeOf(path)))).toEqual(
    [],
  );
});

test("the scheduler has no I/O and no clock", () => {
  const scheduler = sources.filter((path) => folderOf(path) === "scheduler");
  expect(scheduler.flatMap(importsOf).filter((target) => !target.startsWith("."))).toEqual([]);
  const impure = /\b(Date|performance|setTimeout|setInterval|Math\.random|async|await)\b[ .(]/;
  expect(scheduler.filter((path) => impure.test(codeOf(path)))).toEqual([]);
});

test("the Lambda bundle has the worker and no driver file", async () => {
  const { metafile } = await build({ ...BUNDLES.lambda, write: false, metafile: true });
  const inputs = Object.keys(metafile.inputs);
  const folders = new Set(inputs.filter((path) => path.startsWith("src/")).map(folderOf));
  expect(folders).toEqual(new Set([...SHARED, ...WORKER]));
  expect(inputs.filter((path) => /node_modules\/(esbuild|acorn|aws-cdk-lib)\//.test(path))).toEqual([]);
});
