import { copyFileSync, cpSync, mkdtempSync, readdirSync, readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { build } from "esbuild";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ROOT, start, succeed, writeFiles } from "../cli/commands.ts";
import { newFolder } from "../support/contexts.ts";
import { installTarball } from "./install.ts";

const IMPORT = `import { createContext } from "hibana";`;
const JOB = `
  async function main() {
    const sc = await createContext({ parallelism: 1 });
    const modulus = 2;
    const sums = sc.range(0, 10).map((n) => [n % modulus, n]).reduceByKey((a, b) => a + b);
    console.log(JSON.stringify(await sums.sortByKey().collect()));
    await sc.stop();
  }
  main();
`;
const ANSWER = "[[0,20],[1,25]]\n";

const TYPED = `
  import { createContext, type Rdd } from "hibana";
  export async function lengths(): Promise<[string, number][]> {
    await using sc = await createContext();
    const pairs: Rdd<[string, number]> = sc.binaryFiles("in").mapValues((bytes) => bytes.readUInt8(0));
    // @ts-expect-error A number has no length.
    pairs.mapValues((n) => n.length);
    // @ts-expect-error Nor has a Buffer this.
    sc.binaryFiles("in").mapValues((bytes) => bytes.absent);
    return await pairs.collect();
  }
`;

const folder = mkdtempSync(join(tmpdir(), "hibana-package-"));
let cwd: string;

beforeAll(async () => {
  cwd = await installTarball(folder);
  writeFiles(cwd, {
    "job.mjs": IMPORT + JOB,
    "job.cjs": `const { createContext } = require("hibana");${JOB}`,
    "resolved.mjs": `import { createRequire } from "node:module";
      const { createContext } = await import(createRequire(import.meta.url).resolve("hibana"));${JOB}`,
    "job.cts": IMPORT + JOB,
    "job.mts": IMPORT + JOB,
    "typed.cts": TYPED,
    "typed.mts": TYPED,
  });
}, 600_000);
afterAll(() => rm(folder, { recursive: true, force: true }));

const bin = (name: string) => join(cwd, "node_modules/.bin", name);

test.each([
  ["node", "job.mjs"],
  ["node", "job.cjs"],
  ["node", "resolved.mjs"],
  ["tsx", "job.cts"],
  ["tsx", "job.mts"],
])("a job runs with %s %s", async (runner, file) => {
  const ended = await start([runner === "node" ? process.execPath : bin(runner), file], { cwd }).ended;
  expect(ended).toEqual({ status: 0, stdout: ANSWER, stderr: "" });
});

test.each([
  ["nodenext", "nodenext", ["typed.mts", "typed.cts"]],
  ["node16", "node16", ["typed.cts"]],
  ["preserve", "bundler", ["typed.mts"]],
])("the types pass a strict check of every declaration with module %s", async (module, resolution, files) => {
  const flags = ["--strict", "--noEmit", "--target", "es2022", "--module", module, "--moduleResolution", resolution];
  expect(await succeed([join(ROOT, "node_modules/.bin/tsc"), ...flags, ...files], { cwd })).toBe("");
});

test("the API's declarations have no any", () => {
  const api = join(cwd, "node_modules/hibana/dist/types/src/api");
  const code = readdirSync(api).map((name) => readFileSync(join(api, name), "utf8").replace(/\/\*[\s\S]*?\*\//g, ""));
  expect(code.join("")).toContain("createContext");
  expect(code.join("").match(/.*\bany\b.*/g)).toBeNull();
});

test("the CDK is not installed, and deploy says how to get it", async () => {
  expect(readdirSync(join(cwd, "node_modules")).filter((name) => /cdk|constructs/.test(name))).toEqual([]);
  const env = { AWS_ENDPOINT_URL: "http://127.0.0.1:9", AWS_ACCESS_KEY_ID: "test", AWS_SECRET_ACCESS_KEY: "test" };
  const { status, stderr } = await start([bin("hibana"), "deploy"], { cwd, env }).ended;
  expect(status).toBe(1);
  expect(stderr).toContain("npm install --save-dev aws-cdk aws-cdk-lib constructs");
});

test("the sessionize example writes what DuckDB expects", async () => {
  cpSync(join(cwd, "node_modules/hibana/examples"), cwd, { recursive: true });
  await succeed([bin("hibana"), "run", "sessionize-sample.ts"], { cwd });
  const stdout = await succeed([bin("hibana"), "run", "sessionize.ts"], { cwd });
  expect(stdout).toBe("Wrote 1200 sessions to sessions; skipped 3 malformed lines.\n");

  const duckdb = await (await DuckDBInstance.create()).connect();
  const byDay = await duckdb.runAndReadAll(
    `select day::text, count(*)::int, count(plan)::int, sum(pages)::int, bool_and(seconds between 960 and 1440)
     from read_parquet($1, hive_partitioning = true) group by all order by all`,
    [join(cwd, "sessions/*/*.parquet")],
  );
  expect(byDay.getRows()).toEqual(["01", "02", "03"].map((day) => [`2026-03-${day}`, 400, 380, 2000, true]));
});

describe.each(["esm", "cjs"] as const)("a driver bundled as %s", (format) => {
  async function bundle(outdir: string, external: string[], entry = "job.mts") {
    const outfile = join(outdir, `driver.${format === "esm" ? "mjs" : "cjs"}`);
    await build({
      entryPoints: [join(cwd, entry)],
      outfile,
      bundle: true,
      platform: "node",
      format,
      external,
      logLevel: "error",
    });
    return [process.execPath, outfile];
  }

  test.each([["hibana"], ["esbuild"]])("runs with only %s left out of the bundle", async (external) => {
    expect(await succeed(await bundle(join(cwd, "out"), [external]), { cwd })).toBe(ANSWER);
  });

  test("runs away from node_modules once the worker is copied beside it", async () => {
    const away = newFolder();
    const command = await bundle(away, ["esbuild"], "job.cjs");
    await expect(succeed(command, { cwd: away })).rejects.toThrow("worker.cjs");
    copyFileSync(join(cwd, "node_modules/hibana/dist/worker.cjs"), join(away, "worker.cjs"));
    expect(await succeed(command, { cwd: away })).toBe(ANSWER);
  });
});
