// What the commands say to a person. It goes to stderr: stdout is for data.
import { createInterface } from "node:readline/promises";
import { inspect } from "node:util";
import type { HibanaError } from "../core/errors.ts";
import { printable } from "../report/printable.ts";

export const EXIT_STATUS = { failed: 1, misused: 2 } as const;

export function say(text: string): void {
  process.stderr.write(`${text}\n`);
}

/** By name, because the user's program has its own copy of the class. */
export function isHibanaError(error: unknown): error is HibanaError {
  return error instanceof Error && error.name === "HibanaError";
}

/** Hibana's own errors explain themselves. Any other keeps its stack. Gives the exit status. */
export function printFailure(error: unknown): number {
  const explained = isHibanaError(error) && !process.env.HIBANA_DEBUG;
  say(explained ? `error: ${error.message}` : inspect(error));
  return isHibanaError(error) && error.code === "BAD_ARGUMENT" ? EXIT_STATUS.misused : EXIT_STATUS.failed;
}

export async function confirm(question: string): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  // Ctrl-C and Ctrl-D reject.
  const answer = await terminal.question(`${question} [y/N] `).catch(() => "");
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}

/** For a command that the user may paste into a shell. */
export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** Prints rows on stdout, in columns. */
export function printTable(rows: readonly (readonly string[])[]): void {
  const cells = rows.map((row) => row.map(printable));
  const widths = cells[0].map((_, column) => cells.reduce((widest, row) => Math.max(widest, row[column].length), 0));
  for (const row of cells)
    console.log(
      row
        .map((cell, column) => cell.padEnd(widths[column]))
        .join("  ")
        .trimEnd(),
    );
}
