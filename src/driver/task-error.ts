import { HibanaError } from "../core/errors.ts";
import type { RemoteError } from "../plan/task-outcome.ts";
import type { Failure } from "../scheduler/protocol.ts";

/** Frames in Hibana's worker, in Node and in the generated loop say nothing to the user. */
const ENGINE_FRAME = /node:|[\\/]worker\.cjs:|[\\/]index\.js:\d+:\d+\)?$|<anonymous>\)?$|eval at |\(index \d+\)/;

/** The error that a failed action rejects with: what went wrong, in which task, and at which line of the program. */
export function errorOfFailure({ code, message, task }: Failure, mapStack: (stack: string) => string): HibanaError {
  if (!task) return new HibanaError(code, message);
  const { stage, partition, outcome } = task;
  const remote = outcome.status === "threw" ? outcome.error : undefined;
  const cause = remote && rebuild(remote, mapStack);
  const frames = cause?.stack?.split("\n").filter((line) => /^\s+at /.test(line)) ?? [];
  const userFrame = remote?.code ? undefined : frames.find((frame) => !ENGINE_FRAME.test(frame));

  const { operator, site } = (stage.shuffle ?? stage.node).origin;
  const definedAt = site();
  const where = [`stage ${stage.id} (${operator}${definedAt ? ` at ${definedAt}` : ""})`, `partition ${partition}`];
  if (remote?.file) where.push(`reading ${remote.file}`);
  const lines = [
    `A task failed: ${message}`,
    ...(userFrame ? [`  ${userFrame.trim()}`] : []),
    `  in ${where.join(", ")}`,
  ];
  return new HibanaError(code, lines.join("\n"), { cause });
}

function rebuild({ name, message, stack }: RemoteError, mapStack: (stack: string) => string): Error {
  return Object.assign(new Error(message), { name, stack: stack ? mapStack(stack) : `${name}: ${message}` });
}
