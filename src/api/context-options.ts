import type { ContextOptions } from "../driver/options.ts";
import { debugging, refuseLambda } from "../plan/debugging.ts";
import { badArgument, callable, flag, numberIn, oneOf, optionsOf, text, wholeNumber } from "./arguments.ts";

const MIN_WORKER_MEMORY_MB = 64;
const MAX_PARALLELISM = 100_000;

const CHECKS: { readonly [Name in keyof ContextOptions]-?: (what: string, value: unknown) => unknown } = {
  backend: (what, value) => oneOf(`${what} (or HIBANA_BACKEND)`, value, ["local", "lambda"]),
  name: text,
  parallelism: (what, value) => wholeNumber(what, value, 1, MAX_PARALLELISM),
  workDir: text,
  workerMemoryMb: (what, value) => wholeNumber(what, value, MIN_WORKER_MEMORY_MB),
  env: checkEnv,
  workerInit: callable,
  maxAttempts: (what, value) => wholeNumber(what, value, 1),
  speculation: flag,
  affinity: flag,
  autoCheckpoint: flag,
  optimize: flag,
  maxCostUsd: (what, value) => numberIn(what, value, 0, Number.POSITIVE_INFINITY),
  requesterPays: flag,
  maxResultMb: (what, value) => numberIn(what, value, 0, Number.POSITIVE_INFINITY),
  taskTimeoutSeconds: (what, value) => numberIn(what, value, 1, Number.POSITIVE_INFINITY),
  signal: (what, value) => {
    if (!(value instanceof AbortSignal)) throw badArgument(what, "an AbortSignal", value);
  },
  progress: (what, value) => oneOf(what, value, [true, false, "lines"]),
};

/** The options, checked, with what the environment says filled in. */
export function resolveOptions(given: ContextOptions): ContextOptions {
  optionsOf("createContext", given, Object.keys(CHECKS) as (keyof ContextOptions)[]);
  const options = {
    ...given,
    backend: given.backend ?? ((process.env.HIBANA_BACKEND || "local") as ContextOptions["backend"]),
    name: given.name ?? (process.env.HIBANA_NAME || "hibana"),
  };
  for (const [name, value] of Object.entries(options)) {
    if (value !== undefined) CHECKS[name as keyof ContextOptions](`The option ${name}`, value);
  }
  return debugging() ? forDebugging(options) : options;
}

/** A task may stay at a breakpoint for any length of time. */
function forDebugging(options: ContextOptions): ContextOptions {
  refuseLambda(options.backend);
  return { ...options, taskTimeoutSeconds: Number.POSITIVE_INFINITY, speculation: false };
}

/** Never shows a value: it may be a secret. */
function checkEnv(what: string, env: unknown): void {
  if (typeof env !== "object" || env === null) throw badArgument(what, "an object", typeof env);
  for (const [name, value] of Object.entries(env)) {
    if (value !== undefined && typeof value !== "string")
      throw badArgument(`${what}.${name}`, "a string", typeof value);
  }
}
