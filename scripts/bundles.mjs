const common = { bundle: true, platform: "node", target: "node20", logLevel: "warning" };
const onDriver = { ...common, outdir: "dist", format: "esm", packages: "external" };

/** The command uses the very module that programs import, and adds nothing to what they load. */
const sharedEntryPoint = {
  name: "shared-entry-point",
  setup: (build) => build.onResolve({ filter: /^(\.\.\/)+index\.ts$/ }, () => ({ path: "./index.js", external: true })),
};

/** The driver function has no native esbuild, so the packages that functions import are bundled by this one. */
const portableEsbuild = {
  name: "portable-esbuild",
  setup: (build) =>
    build.onResolve({ filter: /^esbuild$/ }, () => ({ path: "../esbuild/lib/main.js", external: true })),
};

/** esbuild's options for each thing that the package ships. */
export const BUNDLES = {
  // Split, so that what is imported on demand, the AWS SDK above all, is loaded on demand.
  driver: { ...onDriver, entryPoints: { index: "src/index.ts" }, splitting: true },
  cli: {
    ...onDriver,
    entryPoints: {
      cli: "src/cli/main.ts",
      "cli-module-hooks": "src/cli/run/module-hooks.ts",
      "cli-inspect-server": "src/cli/inspect/server.ts",
      "cli-inspect-worker": "src/cli/inspect/worker-preload.ts",
    },
    splitting: true,
    chunkNames: "cli-[name]-[hash]",
    plugins: [sharedEntryPoint],
  },
  cdk: {
    ...onDriver,
    entryPoints: { cdk: "cdk/index.ts", "cdk-app": "cdk/app.ts", "cdk-pack-job": "cdk/pack-job.ts" },
  },
  localWorker: {
    ...common,
    entryPoints: ["src/worker/process-main.ts"],
    outfile: "dist/worker.cjs",
    format: "cjs",
    external: ["@aws-sdk/*"],
  },
  launcher: { ...common, entryPoints: ["src/worker/launcher.ts"], outfile: "dist/worker-launcher.cjs", format: "cjs" },
  // With its own copy of the SDK: the runtime's is older, and changes without notice.
  lambda: { ...common, entryPoints: ["functions/worker.ts"], outfile: "dist/lambda/index.js", format: "cjs" },
  driverFunction: {
    ...common,
    // The worker's script also clears the scratch data of a program that exits without stopping its context.
    entryPoints: {
      handler: "functions/driver.ts",
      preload: "functions/preload.ts",
      worker: "src/worker/process-main.ts",
    },
    outdir: "dist/driver/dist",
    outExtension: { ".js": ".cjs" },
    format: "cjs",
  },
  // What a submitted program gets from `import "hibana"`.
  submittedHibana: {
    ...common,
    entryPoints: ["src/index.ts"],
    outfile: "dist/driver/dist/index.mjs",
    format: "esm",
    banner: {
      js: 'import { createRequire as $createRequire } from "node:module"; const require = $createRequire(import.meta.url);',
    },
    plugins: [portableEsbuild],
  },
};
