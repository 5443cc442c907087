import { readFileSync, realpathSync, statSync } from "node:fs";
import Module from "node:module";
import { extname } from "node:path";
import { pathToFileURL } from "node:url";
import { register as registerCommonJs } from "tsx/cjs/api";
import { register as registerModules } from "tsx/esm/api";
import { HibanaError } from "../../core/errors.ts";
import { applyContextFlags, type ContextFlags } from "../context-flags.ts";
import { EXIT_STATUS, isHibanaError, printFailure, say } from "../terminal.ts";

/** Node's status for a program whose top-level await never settles. */
const UNSETTLED_STATUS = 13;

/** Runs the program in this very process, so its signals, input and exit status need no passing on. */
export async function run(file: string, args: string[], flags: ContextFlags): Promise<void> {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) {
    throw new HibanaError("BAD_ARGUMENT", `There is no file ${file}. Name a program, as in: hibana run job.ts`);
  }
  const path = realpathSync(file);
  const mustBeModule = extname(path) === ".mts" || (await awaitsAtTopLevel(path));
  applyContextFlags(flags);
  process.argv = [process.argv[0], path, ...withoutSeparator(args)];
  process.on("uncaughtException", endWith);
  // Whatever "type" package.json has: `npm init` writes "commonjs". Registered first, so that tsx builds on it.
  if (mustBeModule)
    Module.register("./cli-module-hooks.js", { parentURL: import.meta.url, data: pathToFileURL(path).href });
  registerCommonJs();
  registerModules();
  // In a tick of its own, so that what it throws is uncaught, as it is under `node`.
  setImmediate(mustBeModule ? runAsModule : Module.runMain, path);
}

/** The parser removes the first `--`, unless an option of the program's comes before it. */
function withoutSeparator(args: string[]): string[] {
  const separators = (words: string[]): number => words.filter((word) => word === "--").length;
  const isLeftIn = args.includes("--") && separators(args) === separators(process.argv);
  return isLeftIn ? args.toSpliced(args.indexOf("--"), 1) : args;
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

function endWith(error: unknown): void {
  if (process.listenerCount("uncaughtException") > 1) return;
  if (error instanceof Error && error.name === "TransformError") say(`error: ${error.message}`);
  else printFailure(error);
  if (isHibanaError(error) && !process.env.HIBANA_DEBUG) for (const frame of usersFrames(error)) say(frame);
  process.exit(EXIT_STATUS.failed);
}

/** Where the user's own files made the call, unless the message already names a line. */
function usersFrames({ message, stack = "" }: Error): string[] {
  if (/\.[cm]?[jt]sx?:\d+/.test(message)) return [];
  const isUsers = (line: string): boolean => !/node:|node_modules/.test(line);
  return stack.split("\n").filter((line) => /^\s+at .*:\d+:\d+/.test(line) && isUsers(line));
}
