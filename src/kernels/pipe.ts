import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Writable } from "node:stream";
import type { Batch, Batches } from "../core/batches.ts";
import { HibanaError, messageOf } from "../core/errors.ts";
import { preview } from "./pair-check.ts";

const STDERR_CHARS = 4000;
const NO_SHELL = "Give the program alone, with its arguments in an array, and check that workers have it on PATH.";

/** Feeds records to a command, one on each line, and gives the lines that it prints. No shell is involved. */
export async function* pipeThrough(
  input: Batches,
  { command, args }: { readonly command: string; readonly args: readonly string[] },
  signal: AbortSignal,
): AsyncGenerator<Batch<string>> {
  const child = spawn(command, args, { signal, killSignal: "SIGKILL" });
  await once(child, "spawn").catch((error) => {
    signal.throwIfAborted();
    throw new HibanaError("BAD_ARGUMENT", `pipe cannot start ${command} (${messageOf(error)}). ${NO_SHELL}`);
  });
  const closed = once(child, "close");
  closed.catch(() => {});
  let stderr = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    stderr = (stderr + text).slice(-STDERR_CHARS);
  });

  let inputFailure: { error: unknown } | undefined;
  const fed = feed(input, child.stdin).catch((error) => {
    inputFailure = { error };
    child.kill("SIGKILL");
  });
  try {
    yield* linesOf(child.stdout);
    const [status, killedBy] = await closed;
    await fed;
    if (inputFailure) throw inputFailure.error;
    if (status !== 0) throw new Error(`${command} ended with ${killedBy ?? `status ${status}`}: ${stderr.trim()}`);
  } finally {
    child.kill("SIGKILL");
    await fed;
  }
}

/** A command such as head may stop reading. That is no fault here: its exit status says whether it failed. */
async function feed(input: Batches, stdin: Writable): Promise<void> {
  stdin.on("error", () => {});
  for await (const batch of input) {
    const text = batch.map(asLine).join("");
    const refused = await new Promise((written) => stdin.write(text, written));
    if (refused) return;
  }
  stdin.end();
}

function asLine(record: unknown): string {
  const isText = typeof record === "string" && !record.includes("\n");
  if (isText || ["number", "bigint", "boolean"].includes(typeof record)) return `${record}\n`;
  throw new HibanaError(
    "BAD_VALUE",
    `pipe writes each record as one line of text, which ${preview(record)} is not. Map it first, with JSON.stringify.`,
  );
}

async function* linesOf(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<string[]> {
  const decoder = new TextDecoder("utf-8", { fatal: true });
  let unfinished = "";
  for await (const chunk of chunks) {
    const lines = decoder.decode(chunk, { stream: true }).split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    if (lines.length > 0) yield lines.map((line) => line.replace(/\r$/, ""));
  }
  unfinished += decoder.decode();
  if (unfinished) yield [unfinished];
}
