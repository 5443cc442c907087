import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

// Apart from `npm test`, which needs no browser.
export default defineConfig({
  test: {
    root: fileURLToPath(new URL("../../..", import.meta.url)),
    include: ["test/report/browser/*.browser.ts"],
    // Otherwise the page's style sheets are imported as empty text.
    css: true,
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000 } },
    server: { deps: { external: [/\/dist\//] } },
    env: { AWS_EC2_METADATA_DISABLED: "true", HIBANA_BACKEND: "local" },
  },
});
