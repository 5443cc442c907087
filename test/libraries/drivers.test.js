// Each case uses a package as its README does. Here they run as the programs of users do, under tsx and plain Node.
import { execFile } from "node:child_process";
import { copyFileSync, mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startServers } from "./servers.js";
import { setUps } from "./set-ups.js";

const here = import.meta.dirname;
const all = readdirSync(join(here, "cases")).map((file) => file.replace(/\.js$/, ""));
const few = ["lodash-es", "ramda", "zod", "ajv-formats", "dayjs", "decimal", "nanoid", "protobufjs", "pg"];
const tsx = ["--import", "tsx"];

let servers;
let folder;
beforeAll(async () => {
  servers = await startServers();
  mkdirSync(join(here, ".cache"), { recursive: true });
  folder = mkdtempSync(join(here, ".cache/cases-"));
});
afterAll(() => {
  servers.close();
  rmSync(folder, { recursive: true });
});

function runNode(args) {
  const env = { PATH: process.env.PATH, AWS_EC2_METADATA_DISABLED: "true", ...servers.ports };
  return promisify(execFile)(process.execPath, args, { cwd: here, env });
}

async function outcomesOf(names, flags, extension) {
  const files = names.map((name) => join(folder, name + extension));
  for (const [index, name] of names.entries()) copyFileSync(join(here, "cases", `${name}.js`), files[index]);
  const { stdout } = await runNode([...flags, "driver.js", ...files]);
  return [...stdout.matchAll(/^outcome (.*)$/gm)].map(([, json]) => JSON.parse(json));
}

describe.each([
  { runner: "tsx, ES modules", names: all, flags: tsx, extension: ".mts" },
  { runner: "tsx, CommonJS", names: few, flags: tsx, extension: ".cts" },
  { runner: "plain Node", names: few, flags: [], extension: ".mjs" },
])("$runner", ({ names, flags, extension }) => {
  let outcomes;
  beforeAll(async () => {
    outcomes = await outcomesOf(names, flags, extension);
  });

  test.each(names)("%s", (name) => {
    const { outcome, expected } = outcomes[names.indexOf(name)];
    expect(outcome).toEqual([expected, expected, expected]);
  });
});

async function bundled(entry) {
  const outfile = join(folder, "bundle.mjs");
  const hibana = {
    name: "hibana",
    setup: (build) =>
      build.onResolve({ filter: /^\.\.\/\.\.\/dist\// }, ({ path }) => ({ path: join(here, path), external: true })),
  };
  const js =
    'import { createRequire as makeRequire } from "node:module"; const require = makeRequire(import.meta.url);';
  await build({
    entryPoints: [join(here, entry)],
    outfile,
    bundle: true,
    platform: "node",
    format: "esm",
    banner: { js },
    plugins: [hibana],
  });
  return outfile;
}

describe.each([
  { runner: "plain Node", prepare: (entry) => entry },
  { runner: "a bundle", prepare: bundled },
])("set-up in a method, under $runner", ({ prepare }) => {
  let outcomes;
  beforeAll(async () => {
    const { stdout } = await runNode([await prepare("set-up-driver.js")]);
    outcomes = JSON.parse(stdout);
  });

  test.each(Object.keys(setUps))("of %s is refused once it has run, and only then", (name) => {
    const { driverBefore, workerBefore, driverAfter, workerAfter } = outcomes[name];
    expect(workerBefore).toEqual(driverBefore);
    expect(driverAfter).not.toEqual(driverBefore);
    expect(workerAfter).toMatch(/^CANNOT_SHIP.*(set-up|changed) at \S+:\d+/);
  });
});
