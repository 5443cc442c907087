import { defineConfig } from "vitest/config";

const shared = { testTimeout: 120_000, hookTimeout: 300_000, env: { AWS_EC2_METADATA_DISABLED: "true" } };

export default defineConfig({
  test: {
    projects: [
      { test: { ...shared, name: "unit", include: ["test/**/*.test.ts"], exclude: ["test/localstack/**"] } },
      { test: { ...shared, name: "localstack", include: ["test/localstack/**/*.test.ts"] } },
    ],
  },
});
