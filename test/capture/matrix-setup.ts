// Lays the fixtures out as a user's project in every form that the matrix runs.
import { execFile } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";

export const root = join(import.meta.dirname, "../..");
const fixtures = join(import.meta.dirname, "fixtures");
const sources = readdirSync(fixtures).filter((name) => name.endsWith(".ts") && name !== "worker.ts");
const forNode = { platform: "node", target: "node20", logLevel: "error" } as const;

export function findNode24() {
  const packages = join(import.meta.dirname, "node24/node_modules");
  const names = existsSync(packages) ? readdirSync(packages) : [];
  const name = names.find((candidate) => candidate.endsWith(`${process.platform}-${process.arch}`));
  if (!name) throw new Error(`Node 24 is not installed in ${packages}. Run npm ci on Linux or macOS.`);
  return join(packages, name, "bin/node");
}

export async function layOutProjects() {
  // Inside the repository, so that its packages resolve.
  mkdirSync(join(root, ".cache"), { recursive: true });
  const folder = mkdtempSync(join(root, ".cache/capture-"));
  const hibana = join(folder, "node_modules/hibana");
  write(hibana, "package.json", { name: "hibana", type: "module", exports: "./dist/index.js" });
  const bundled = { ...forNode, bundle: true, format: "esm", packages: "external" } as const;
  await build({ ...bundled, entryPoints: [join(fixtures, "hibana.ts")], outfile: join(hibana, "dist/index.js") });
  await build({ ...bundled, entryPoints: [join(fixtures, "worker.ts")], outfile: join(folder, "worker.mjs") });

  for (const [format, type] of [["esm", "module"] as const, ["cjs", "commonjs"] as const]) {
    const project = join(folder, `ts-${format}`);
    writeProject(project, type);
    await compileWithTsc(project, join(folder, `tsc-${format}`), type);
  }
  const driver = { ...forNode, entryPoints: [join(folder, "ts-esm/driver.ts")], bundle: true, sourcemap: true };
  const libraries = ["@aws-sdk/*", "date-fns", "dayjs", "lodash", "zod"];
  const outfile = (name) => join(folder, "bundle", name);
  await Promise.all([
    build({ ...driver, outfile: outfile("own.cjs"), minify: true, external: ["esbuild", ...libraries] }),
    build({ ...driver, outfile: outfile("all.cjs"), external: ["esbuild"] }),
    build({
      ...driver,
      outfile: outfile("all.mjs"),
      minify: true,
      external: ["esbuild"],
      format: "esm",
      banner: { js: REQUIRE_BANNER },
    }),
  ]);
  write(join(folder, "tsc-cjs"), "by-hand.cjs", readFileSync(join(fixtures, "by-hand.cjs"), "utf8"));
  write(join(folder, "ts-esm"), "vitest.config.js", "export default { test: { testTimeout: 120_000 } };");
  write(
    join(folder, "ts-esm"),
    "driver.test.ts",
    'import { test } from "vitest";\ntest("ships", async () => (await import("./driver.ts")).finished);',
  );
  return folder;
}

const REQUIRE_BANNER =
  'import { createRequire as makeRequire } from "node:module"; const require = makeRequire(import.meta.url);';

function writeProject(project, type) {
  write(project, "package.json", { type });
  for (const name of sources) write(project, name, readFileSync(join(fixtures, name), "utf8"));
  const names = "bundlePackages, callSite, HashPartitioner, HibanaError, RangePartitioner, Shipper, ValueMap";
  write(project, "hibana.ts", `export { ${names} } from "hibana";`);
  const compilerOptions = {
    target: "es2022",
    module: "nodenext",
    strict: true,
    noCheck: true,
    noResolve: true,
    types: [],
  };
  write(project, "tsconfig.json", {
    compilerOptions: { ...compilerOptions, rewriteRelativeImportExtensions: true, sourceMap: true },
    files: sources,
  });
}

async function compileWithTsc(project, outDir, type) {
  write(outDir, "package.json", { type });
  await promisify(execFile)(join(root, "node_modules/.bin/tsc"), ["-p", project, "--outDir", outDir]);
}

function write(folder, name, content) {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, name), typeof content === "string" ? content : JSON.stringify(content));
}
