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
  "{cdk,cli,docs,faults,package,persistence,types}/**",
  "api/error-sites.test.ts",
  "architecture/lazy-loading.test.ts",
  "capture/{matrix,package-set-up,dataflow,row-condition}.test.ts",
  "codec/round-trip.test.ts",
  "engine/{examples,faults,faults-time-limit,lineage,optimizer-property,sizing,sort-sampling,stream-state,streams}.test.ts",
  "kernels/{keyed-models,sort}.test.ts",
  "read/{csv-dialects,parquet-duckdb,scanners}.test.ts",
  "report/{explain,progress}.test.ts",
  "runs/program.test.ts",
  "streams/**",
  "write/{round-trip,takeover,takeover-s3}.test.ts",
].map((pattern) => `test/${pattern.endsWith("**") ? `${pattern}/*.test.ts` : pattern}`);

export default defineConfig({
  test: {
    // Many tests mostly wait for processes, so even two cores can run three files.
    maxWorkers: Math.max(3, availableParallelism() - 1),
    projects: [
      { test: { ...local, name: "unit", include: ["test/**/*.test.ts"], exclude: ["test/localstack/**", ...SLOW] } },
      { test: { ...local, name: "slow", include: SLOW } },
      // `npm run localstack` sets the variables. test/engine also runs above: one suite for both backends.
      { test: { ...shared, name: "localstack", include: ["test/{engine,localstack}/**/*.test.ts"] } },
    ],
  },
});
