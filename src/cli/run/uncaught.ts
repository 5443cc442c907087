import { EXIT_STATUS, isHibanaError, printFailure, say } from "../terminal.ts";

/** Ends a program that threw, unless it handles uncaught errors itself. */
export function endWith(error: unknown): void {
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
