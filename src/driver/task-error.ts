import { decodeValue } from "../codec/value.ts";
import { NO_CLASSES } from "../core/class-registry.ts";
import { HibanaError } from "../core/errors.ts";
import type { RemoteError } from "../plan/task-outcome.ts";
import type { Failure } from "../scheduler/protocol.ts";

/** How a worker names the frames of shipped code. The rest are in Hibana, in Node or in a package. */
const SHIPPED_FRAME = /^\s+at .*#script\d+/;
/** What V8 says of a write to a frozen object. */
const WRITE_TO_FROZEN = /read only property|is not extensible|^Cannot delete property/;

/** The error that a failed action rejects with: what went wrong, in which task, and at which line of the program. */
export function errorOfFailure({ code, message, task }: Failure, mapStack: (stack: string) => string): HibanaError {
  if (!task) return new HibanaError(code, message);
  const { stage, partition, outcome } = task;
  const remote = outcome.status === "threw" ? outcome.error : undefined;
  const cause = remote && rebuild(remote, mapStack);
  const userFrame = remote?.stack?.split("\n").find((line) => SHIPPED_FRAME.test(line));

  const { operator, site } = (stage.shuffle ?? stage.node).origin;
  const definedAt = site();
  const where = [`stage ${stage.id} (${operator}${definedAt ? ` at ${definedAt}` : ""})`, `partition ${partition}`];
  if (remote?.file) where.push(`reading ${remote.file}`);
  const lines = [`A task failed: ${mapStack(message)}`];
  if (userFrame) lines.push(`  ${mapStack(userFrame).trim()}`);
  lines.push(`  in ${where.join(", ")}`);
  if (remote?.name === "TypeError" && WRITE_TO_FROZEN.test(remote.message)) {
    lines.push("If the object is part of a broadcast, it is read-only: change a copy of it, or sort with toSorted().");
  }
  const error = new HibanaError(code, lines.join("\n"), { cause });
  // The record is not enumerable, so logging the error does not print the user's data.
  if (remote?.record) Object.defineProperty(error, "record", { value: decodeValue(remote.record, NO_CLASSES) });
  return error;
}

function rebuild({ name, message, stack, ownCode }: RemoteError, mapStack: (stack: string) => string): Error {
  const error = Object.assign(new Error(message), { name, stack: stack ? mapStack(stack) : `${name}: ${message}` });
  return ownCode === undefined ? error : Object.assign(error, { code: ownCode });
}
