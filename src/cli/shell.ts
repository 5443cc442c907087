import { once } from "node:events";
import { createInterface } from "node:readline";
import { type REPLServer, start } from "node:repl";
import { PassThrough, Writable } from "node:stream";
import { inspect } from "node:util";
import { messageOf } from "../core/errors.ts";
import * as hibana from "../index.ts";
import { hasErrno } from "../storage/disk-errors.ts";
import { applyContextFlags, type ContextFlags } from "./context-flags.ts";
import { EXIT_STATUS, isHibanaError, say } from "./terminal.ts";

export async function shell(flags: ContextFlags): Promise<void> {
  applyContextFlags(flags);
  const sc = await hibana.createContext();
  Object.assign(globalThis, hibana, { sc });
  try {
    await (process.stdin.isTTY ? converse(sc) : evaluatePipedLines());
  } finally {
    await sc.stop();
  }
}

async function converse(sc: hibana.Context): Promise<void> {
  say(`sc is a context on the ${sc.backend} backend. Try: await sc.range(0, 100).sum()`);
  say("Ctrl-C cancels a job. Ctrl-D leaves.");
  const repl = start({ prompt: "hibana> ", useGlobal: true, breakEvalOnSigint: true, writer: describe });
  // Ctrl-C is only a key here. At a SIGINT that has another listener, contexts cancel their jobs and live on.
  process.on("SIGINT", () => {});
  process.stdin.on("keypress", (_, key) => {
    if (key?.ctrl && key.name === "c") process.emit("SIGINT", "SIGINT");
  });
  // The prompt comes back at once, and the job's last progress bars then draw over it.
  const stopListening = sc.on("jobEnd", ({ status }) => {
    if (status === "cancelled") setImmediate(() => repl.displayPrompt(true));
  });
  await once(repl, "exit");
  stopListening();
}

/** The REPL would take every line at once, without waiting for an `await`. So each is fed when it asks for one. */
async function evaluatePipedLines(): Promise<void> {
  const input = new PassThrough();
  const repl = start({
    input,
    output: resultsAndErrors(),
    prompt: "",
    useGlobal: true,
    ignoreUndefined: true,
    writer: describe,
  });
  const exited = once(repl, "exit");
  for await (const line of createInterface({ input: process.stdin })) {
    const asked = nextPrompt(repl);
    input.write(`${line}\n`);
    const hasLeft = await Promise.race([asked, exited]);
    if (hasLeft || process.exitCode) break;
  }
  input.end();
  process.stdin.destroy();
  await exited;
}

function nextPrompt(repl: REPLServer): Promise<void> {
  return new Promise((resolve) => {
    repl.displayPrompt = () => resolve();
  });
}

function resultsAndErrors(): Writable {
  return new Writable({
    write(chunk: Buffer, _encoding, done): void {
      const failed = chunk.toString().startsWith("Uncaught");
      if (failed) process.exitCode = EXIT_STATUS.failed;
      (failed ? process.stderr : process.stdout).write(chunk, done);
    },
  });
}

function describe(value: unknown): string {
  const isExplained = isHibanaError(value) || hasErrno(value, "ERR_SCRIPT_EXECUTION_INTERRUPTED");
  return isExplained ? messageOf(value) : inspect(value, { colors: process.stdout.hasColors?.() });
}
