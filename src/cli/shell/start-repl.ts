import { type REPLEval, type REPLServer, Recoverable, type ReplOptions, start } from "node:repl";
import { inspect } from "node:util";
import { messageOf } from "../../core/errors.ts";
import { hasErrno } from "../../storage/disk-errors.ts";
import { isHibanaError } from "../terminal.ts";
import { Imports } from "./imports.ts";
import { withoutTypes } from "./without-types.ts";

/** What a reader of piped lines knows, and needs to know, of the statement at hand. */
export interface Statement {
  /** The next line belongs to it, even if it looks whole. */
  goesOn: boolean;
  isUnfinished: boolean;
}

/** Starts Node's REPL, with each input compiled from TypeScript. */
export function startRepl(
  options: ReplOptions,
  statement: Statement = { goesOn: false, isUnfinished: false },
): REPLServer {
  const repl = start({ ...options, useGlobal: true, writer: describe });
  const imports = new Imports();
  const evaluateJavaScript = repl.eval;
  const evaluate: REPLEval = (input, context, file, done) => {
    let code: string;
    try {
      if (statement.goesOn) throw new Recoverable(new SyntaxError("The statement goes on."));
      code = imports.rewrite(withoutTypes(input));
    } catch (error) {
      statement.isUnfinished = error instanceof Recoverable;
      return done(error as Error, undefined);
    }
    statement.isUnfinished = false;
    const run = (): void => evaluateJavaScript.call(repl, `${code}\n`, context, file, done);
    return options.breakEvalOnSigint ? withoutSigintListeners(run) : run();
  };
  return Object.assign(repl, { eval: evaluate });
}

/** The REPL would remove the listeners itself, but too late: Ctrl-C in an endless loop would then end the process. */
function withoutSigintListeners(run: () => void): void {
  const listeners = process.rawListeners("SIGINT") as NodeJS.SignalsListener[];
  process.removeAllListeners("SIGINT");
  try {
    run();
  } finally {
    for (const listener of listeners) process.on("SIGINT", listener);
  }
}

function describe(value: unknown): string {
  const isExplained = isHibanaError(value) || hasErrno(value, "ERR_SCRIPT_EXECUTION_INTERRUPTED");
  return isExplained ? messageOf(value) : inspect(value, { colors: process.stdout.hasColors?.() });
}
