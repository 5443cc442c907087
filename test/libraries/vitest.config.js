export default {
  test: {
    include: ["*.test.{js,ts}"],
    testTimeout: 180_000,
    hookTimeout: 600_000,
    env: { AWS_EC2_METADATA_DISABLED: "true" },
    // Node itself loads the built package, as it would from node_modules.
    server: { deps: { external: [/\/dist\//] } },
  },
};
