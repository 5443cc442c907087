// Loader hooks that make a program's own files ES modules, in a project that would make them CommonJS.
import { readFileSync } from "node:fs";
import type { ResolveHook } from "node:module";

const MODULE_SYNTAX = /^\s*(import[\s{*"']|export[\s{*])/m;
const COMMONJS_NAMES = /\b(__dirname|__filename|require\(|module\.exports)/;

let programUrl: string | undefined;

export function initialize(url: string | undefined): void {
  programUrl = url;
}

export const resolve: ResolveHook = async (specifier, context, next) => {
  const resolved = await next(specifier, context);
  const url = new URL(resolved.url);
  const isScript = url.protocol === "file:" && /\.[jt]sx?$/.test(url.pathname);
  if (!isScript || !context.conditions.includes("import")) return resolved;
  const becomesModule = url.href === programUrl || (!url.pathname.includes("/node_modules/") && isWrittenAsModule(url));
  return becomesModule ? { ...resolved, format: "module" } : resolved;
};

function isWrittenAsModule(url: URL): boolean {
  const source = readFileSync(url, "utf8");
  return MODULE_SYNTAX.test(source) && !COMMONJS_NAMES.test(source);
}
