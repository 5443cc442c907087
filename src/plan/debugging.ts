import { HibanaError } from "../core/errors.ts";

/** What `hibana run --inspect` tells the contexts of its process. */
export interface Debugging {
  /** Node's flags that make a local worker join the debugger's connection. */
  readonly workerFlags: readonly string[];
}

/** A global, because the program may have its own copy of Hibana, and its child processes must not inherit this. */
const DEBUGGING = Symbol.for("hibana.debugging");

export function debugging(): Debugging | undefined {
  return Reflect.get(globalThis, DEBUGGING);
}

export function announceDebugging(settings: Debugging): void {
  Object.defineProperty(globalThis, DEBUGGING, { value: settings });
}

export function refuseLambda(backend: string | undefined): void {
  if (backend !== "lambda") return;
  const remedy = "Use the local backend, which reads and writes s3:// URLs too.";
  throw new HibanaError("BAD_ARGUMENT", `--inspect cannot stop a function that runs on Lambda. ${remedy}`);
}
