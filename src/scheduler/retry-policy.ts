import { backoffMs } from "../core/backoff.ts";
import type { Succeeded, TaskOutcome } from "../plan/task-outcome.ts";
import type { Failure } from "./protocol.ts";
import type { Work } from "./work.ts";

export type FailedOutcome = Exclude<TaskOutcome, Succeeded | { status: "throttled" | "deferred" | "startOver" }>;

export type Verdict = { readonly retryAfterMs: number } | Pick<Failure, "code" | "message">;

/** Platform faults get this many times the retries that a task's own faults get. */
const PLATFORM_RETRY_FACTOR = 4;
/** A fresh worker has an empty cache, so one more try may fit. */
const MAX_MEMORY_FAILURES = 2;
const MAX_MISSING_INPUTS = 24;

const SMALLER_TASKS = "Use more partitions (repartition, a partition count, or a smaller splitBytes)";

/** Counts a failed attempt against its work, and says what follows. */
export function judgeFailure({ failures }: Work, outcome: FailedOutcome, maxAttempts: number): Verdict {
  if (outcome.status === "inputMissing") {
    if (++failures.missingInput < MAX_MISSING_INPUTS) return { retryAfterMs: 0 };
    const message = `its input vanished ${MAX_MISSING_INPUTS} times. Check that nothing else deletes from the work folder`;
    return { code: "STORAGE", message };
  }
  if (outcome.status === "threw") {
    const { code, name, message, isLasting } = outcome.error;
    if (code) return { code, message };
    if (!isLasting && ++failures.task < maxAttempts) return { retryAfterMs: 0 };
    return { code: "TASK_FAILED", message: `${name}: ${message}` };
  }
  switch (outcome.cause) {
    case "timeout":
      return {
        code: "TOO_LARGE",
        message: `${outcome.message}. ${SMALLER_TASKS} or a longer timeout, and check for a call or loop that never ends`,
      };
    case "memory":
      if (++failures.memory < Math.min(MAX_MEMORY_FAILURES, maxAttempts)) return { retryAfterMs: 0 };
      return {
        code: "TOO_LARGE",
        message: `${outcome.message}. ${SMALLER_TASKS} or more memory (workerMemoryMb, or hibana deploy --memory)`,
      };
    case "crash":
      return ++failures.task < maxAttempts ? { retryAfterMs: 0 } : { code: "TASK_FAILED", message: outcome.message };
    case "platform":
      if (failures.platform++ < (maxAttempts - 1) * PLATFORM_RETRY_FACTOR) {
        return { retryAfterMs: backoffMs(failures.platform) };
      }
      return { code: "TASK_FAILED", message: `the platform failed, not the program: ${outcome.message}` };
  }
}
