import { readFileSync, realpathSync, statSync } from "node:fs";
import Module from "node:module";
import { extname } from "node:path";
import { pathToFileURL } from "node:url";
import { HibanaError } from "../../core/errors.ts";
import { applyContextFlags, type ContextFlags } from "../context-flags.ts";
import type { InspectFlags } from "../inspect/wait-for-debugger.ts";
import { withoutSeparator } from "../program-arguments.ts";
import { loadTypeScript } from "./load-typescript.ts";
import { endWith } from "./uncaught.ts";

/** Node's status for a program whose top-level await never settles. */
const UNSETTLED_STATUS = 13;

/** Runs the program in this very process, so its signals, input and exit status need no passing on. */
export async function run(file: string, args: string[], flags: ContextFlags & InspectFlags): Promise<void> {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) {
    throw new HibanaError("BAD_ARGUMENT", `There is no file ${file}. Name a program, as in: hibana run job.ts`);
  }
  const path = realpathSync(file);
  const mustBeModule = extname(path) === ".mts" || (await awaitsAtTopLevel(path));
  applyContextFlags(flags);
  if (flags.inspect) await (await import("../inspect/wait-for-debugger.ts")).waitForDebugger(path, flags);
  process.argv = [process.argv[0], path, ...withoutSeparator(args)];
  process.on("uncaughtException", endWith);
  loadTypeScript(mustBeModule, pathToFileURL(path).href);
  // In a tick of its own, so that what it throws is uncaught, as it is under `node`.
  setImmediate(mustBeModule ? runAsModule : Module.runMain, path);
}

async function awaitsAtTopLevel(path: string): Promise<boolean> {
  const source = readFileSync(path, "utf8");
  if (!/^\.[jt]sx?$/.test(extname(path)) || !source.includes("await")) return false;
  const { transform } = await import("esbuild");
  return transform(source, { format: "cjs", loader: path.endsWith(".ts") ? "ts" : "tsx" }).then(
    () => false,
    (error: Error) => error.message.includes("Top-level await"),
  );
}

async function runAsModule(path: string): Promise<void> {
  let waiting = true;
  process.once("beforeExit", () =>
    process.once("exit", () => {
      if (waiting) process.exitCode ||= UNSETTLED_STATUS;
    }),
  );
  await import(pathToFileURL(path).href).finally(() => {
    waiting = false;
  });
}
