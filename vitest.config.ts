import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

const shared = {
  testTimeout: 180_000,
  hookTimeout: 300_000,
  // Tests load the built package as users do: by Node itself, with no transform.
  server: { deps: { external: [/\/dist\//] } },
};
const local = { ...shared, env: { AWS_EC2_METADATA_DISABLED: "true", HIBANA_BACKEND: "local" } };

/** These start whole programs, build packages, kill processes or search many cases, so the quick loop leaves them out. */
const SLOW = [
  "{cdk,cli,docs,engine,faults,package,persistence,simulation,streams,tables,types}/**",
  "api/error-sites.test.ts",
  "architecture/lazy-loading.test.ts",
  "capture/{dataflow,library-state,locale,matrix,package-set-up,row-condition}.test.ts",
  "codec/round-trip.test.ts",
  "kernels/{kernel-conduct,keyed-models,sort}.test.ts",
  "packages/layout.test.ts",
  "read/{csv,csv-dialects,folder-pruning,json,scanners,text}.test.ts",
  "read/{parquet,parquet-duckdb,parquet-reading-less}.test.ts",
  "report/{explain,progress,run-record}.test.ts",
  "runs/program.test.ts",
  "shipping/changes.test.ts",
  "shuffle/write-map-output.test.ts",
  "storage/s3-faults.test.ts",
  "worker/key-sample.test.ts",
  "write/{append,column-types,drafts,drivers,formats,parquet-columns,round-trip,takeover,takeover-s3}.test.ts",
].map((pattern) => `test/${pattern.endsWith("**") ? `${pattern}/*.test.ts` : pattern}`);

export default defineConfig({
  test: {
    // Many tests mostly wait for processes, so even two cores can run three files.
    maxWorkers: Math.max(3, availableParallelism() - 1),
    projects: [
      {
        test: {
          ...local,
          name: "unit",
          include: ["test/**/*.test.ts"],
          exclude: ["test/{libraries,localstack}/**", ...SLOW],
        },
      },
      { test: { ...local, name: "slow", include: SLOW } },
      // `npm run localstack` sets the variables. test/engine also runs above: one suite for both backends.
      { test: { ...shared, name: "localstack", include: ["test/{engine,localstack}/**/*.test.ts"] } },
    ],
  },
});
