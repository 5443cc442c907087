import Module from "node:module";
import { register as registerCommonJs } from "tsx/cjs/api";
import { register as registerModules } from "tsx/esm/api";

/** Lets this process load TypeScript. With `asModules`, the user's files are ES modules whatever package.json says. */
export function loadTypeScript(asModules: boolean, programUrl?: string): void {
  // `npm init` writes "type": "commonjs". These hooks come first, so that tsx builds on them.
  if (asModules) Module.register("./cli-module-hooks.js", { parentURL: import.meta.url, data: programUrl });
  registerCommonJs();
  registerModules();
}
