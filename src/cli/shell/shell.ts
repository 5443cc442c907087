import { once } from "node:events";
import * as hibana from "../../index.ts";
import { applyContextFlags, type ContextFlags } from "../context-flags.ts";
import { loadTypeScript } from "../run/load-typescript.ts";
import { say } from "../terminal.ts";
import { evaluatePipedLines } from "./piped-lines.ts";
import { startRepl } from "./start-repl.ts";

export async function shell(flags: ContextFlags): Promise<void> {
  applyContextFlags(flags);
  loadTypeScript(true);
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
  const repl = startRepl({ prompt: "hibana> ", breakEvalOnSigint: true });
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
