import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

const shared = {
  testTimeout: 180_000,
  hookTimeout: 300_000,
  // Tests load the built package as users do: by Node itself, with no transform.
  server: { deps: { external: [/\/dist\//] } },
};

export default defineConfig({
  test: {
    // Many tests mostly wait for processes, so even two cores can run three files.
    maxWorkers: Math.max(3, availableParallelism() - 1),
    projects: [
      {
        test: {
          ...shared,
          name: "unit",
          include: ["test/**/*.test.ts"],
          exclude: ["test/localstack/**"],
          env: { AWS_EC2_METADATA_DISABLED: "true", HIBANA_BACKEND: "local" },
        },
      },
      // `npm run localstack` sets the variables. test/engine runs in both projects: one suite for both backends.
      { test: { ...shared, name: "localstack", include: ["test/{engine,localstack}/**/*.test.ts"] } },
    ],
  },
});
