// Builds dist/ afresh: the bundles, then the type declarations.
import { execFileSync } from "node:child_process";
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";

const tsc = join(dirname(createRequire(import.meta.url).resolve("typescript/package.json")), "bin", "tsc");

rmSync("dist", { recursive: true, force: true });
await import("./bundle.mjs");
execFileSync(process.execPath, [tsc, "-p", "tsconfig.build.json"], { stdio: "inherit" });

// The API speaks of Buffer and AbortSignal, and TypeScript loads Node's types only when told to.
for (const entry of ["dist/types/src/index.d.ts", "dist/types/cdk/index.d.ts"]) {
  writeFileSync(entry, `/// <reference types="node" />\n${readFileSync(entry, "utf8")}`);
}

// Every Node that Hibana supports can require() it, but TypeScript's "node16" mode allows that only for CommonJS types.
cpSync("dist/types", "dist/types-cjs", { recursive: true });
writeFileSync("dist/types-cjs/package.json", '{ "type": "commonjs" }\n');
