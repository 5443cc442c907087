import { once } from "node:events";
import type { REPLServer } from "node:repl";
import { PassThrough, Writable } from "node:stream";
import { EXIT_STATUS, say } from "../terminal.ts";
import { startRepl } from "./start-repl.ts";

/** A line that begins like this goes on from the last, although that one looks whole. */
const CONTINUATION = /^\s*(\.[\w$]+[(<]|[?:|&]|(else|catch|finally)\b)/;

/** The REPL would take every line at once, without waiting for an `await`. So each is fed when it asks for one. */
export async function evaluatePipedLines(): Promise<void> {
  const input = new PassThrough();
  const statement = { goesOn: false, isUnfinished: false };
  const repl = startRepl({ input, output: resultsAndErrors(), prompt: "", ignoreUndefined: true }, statement);
  const exited = once(repl, "exit");
  for await (const { line, next } of linesOf(process.stdin)) {
    statement.goesOn = CONTINUATION.test(next ?? "");
    const asked = nextPrompt(repl);
    input.write(`${line}\n`);
    const hasLeft = await Promise.race([asked, exited]);
    if (hasLeft || process.exitCode) break;
  }
  if (statement.isUnfinished) {
    say("error: The input ends in the middle of a statement.");
    process.exitCode = EXIT_STATUS.failed;
  }
  input.end();
  process.stdin.destroy();
  await exited;
}

/** Each line comes with the next line of code, if that has arrived. A program that waits for answers is not held up. */
async function* linesOf(stream: NodeJS.ReadStream): AsyncGenerator<{ line: string; next?: string }> {
  let rest = "";
  for await (const text of stream.setEncoding("utf8")) {
    const lines = (rest + text).split(/\r?\n/);
    rest = lines[lines.length - 1];
    for (const [index, line] of lines.slice(0, -1).entries()) {
      yield { line, next: lines.slice(index + 1).find((later) => !/^\s*(\/\/|$)/.test(later)) };
    }
  }
  yield { line: rest };
}

function nextPrompt(repl: REPLServer): Promise<void> {
  return new Promise((resolve) => {
    repl.displayPrompt = () => resolve();
  });
}

function resultsAndErrors(): Writable {
  return new Writable({
    write(chunk: Buffer, _encoding, done): void {
      const failed = /^(Uncaught|Invalid REPL keyword)/.test(chunk.toString());
      if (failed) process.exitCode = EXIT_STATUS.failed;
      const isNotice = chunk.toString().startsWith("Expression assignment to _");
      (failed || isNotice ? process.stderr : process.stdout).write(chunk);
      // At once, so that a later failure is seen before the next line is fed.
      done();
    },
  });
}
