import { inspect, types } from "node:util";
import { encodeValue } from "../codec/value.ts";
import { NO_CLASSES } from "../core/class-registry.ts";
import { HibanaError } from "../core/errors.ts";
import type { MissingInput, TaskOutcome } from "../plan/task-outcome.ts";
import { isPassingFault } from "../storage/store-errors.ts";
import { abridgedRecord } from "./abridged-record.ts";

const MAX_ERROR_CHARS = 8000;

export class TaskTimedOut extends Error {}

export class MustStartOver extends Error {}

/** A call of a user's function that threw. */
export interface FailedCall {
  readonly error: unknown;
  readonly record: unknown;
  /** `retryIf` turned the error down. */
  readonly isLasting?: boolean;
}

/** Tells the program's faults from the platform's, and from lost input. */
export function outcomeOfError(thrown: unknown, file?: string, call?: FailedCall): TaskOutcome {
  if (thrown instanceof InputMissing) return { status: "inputMissing", missing: thrown.missing };
  if (thrown instanceof TaskTimedOut) return { status: "lost", cause: "timeout", message: thrown.message };
  if (thrown instanceof MustStartOver) return { status: "startOver" };
  if (isPassingFault(thrown)) return { status: "lost", cause: "platform", message: thrown.message };
  const isError = thrown instanceof Error || types.isNativeError(thrown);
  const { name, message, stack } = isError ? (thrown as Error) : { name: "Thrown value", message: inspect(thrown) };
  const error = {
    name: String(name).slice(0, MAX_ERROR_CHARS),
    message: withCause(String(message), thrown).slice(0, MAX_ERROR_CHARS),
    stack: typeof stack === "string" ? stack.slice(-MAX_ERROR_CHARS) : undefined,
    code: thrown instanceof HibanaError ? thrown.code : undefined,
    ownCode: ownCodeOf(thrown),
    file,
    ...(call && call.error === thrown && { record: encodedRecord(call.record), isLasting: call.isLasting }),
  };
  return { status: "threw", error };
}

/** A record that cannot be copied, such as a revoked proxy, must not hide the error. */
function encodedRecord(record: unknown): Uint8Array | undefined {
  try {
    return encodeValue(abridgedRecord(record), NO_CLASSES);
  } catch {
    return undefined;
  }
}

function ownCodeOf(thrown: unknown): string | number | undefined {
  const code = (thrown as { code?: unknown } | null | undefined)?.code;
  if (typeof code === "string") return code.slice(0, MAX_ERROR_CHARS);
  return typeof code === "number" ? code : undefined;
}

/** `fetch failed` says nothing without its cause. */
export function withCause(message: string, thrown: unknown): string {
  const cause = thrown instanceof Error && !(thrown instanceof HibanaError) ? thrown.cause : undefined;
  return cause instanceof Error ? `${message} (${cause.message})` : message;
}

/** Something that the driver said exists does not. The driver can make it again. */
export class InputMissing extends Error {
  readonly missing: readonly MissingInput[];

  constructor(missing: readonly MissingInput[]) {
    super("A task's input is missing");
    this.missing = missing;
  }
}
