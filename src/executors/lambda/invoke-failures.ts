import { type ErrorCode, HibanaError, messageOf } from "../../core/errors.ts";
import type { TaskOutcome } from "../../plan/task-outcome.ts";
import { failedToConnect } from "../../storage/aws-agents.ts";
import { statusOf } from "../../storage/s3-errors.ts";

/** The function is not ready yet: it was just made, was idle for weeks, or is waiting for its network. */
const NOT_READY = /^(ResourceConflict|\w+NotReady|\w+Pending|EC2Throttled|SubnetIPAddressLimitReached)/;
const MISCONFIGURED =
  /^(KMS|EFS|S3Files|InvalidRuntime|InvalidZipFile|InvalidSubnetID|InvalidSecurityGroupID|EC2AccessDenied|ENILimit)/;
const NO_CREDENTIALS = /^(Credentials|Token)ProviderError$/;
const DOES_NOT_LOAD =
  /^Runtime\.(ImportModuleError|HandlerNotFound|UserCodeSyntaxError|MalformedHandlerName|InvalidEntrypoint)/;

export interface InvokeFailure {
  readonly outcome: TaskOutcome;
  /** Whether the function may have run, and so may be billed, and may be running still. */
  readonly mayHaveRun: boolean;
}

export function fatal({ name, code, message }: HibanaError): TaskOutcome {
  return { status: "threw", error: { name, code, message } };
}

/** What it means for the task that Invoke itself failed. */
export function failureOfInvoke(error: unknown, functionName: string): InvokeFailure {
  const { name = "", code = "" } = error as Partial<NodeJS.ErrnoException>;
  const status = statusOf(error) ?? 0;
  const message = `${name}${status > 0 ? ` (HTTP ${status})` : ""}: ${messageOf(error).split("\n")[0] || code}`;
  const refused = (errorCode: ErrorCode, text: string): InvokeFailure => ({
    outcome: fatal(new HibanaError(errorCode, text)),
    mayHaveRun: false,
  });
  if (status === 429 || NOT_READY.test(name)) return { outcome: { status: "throttled", message }, mayHaveRun: false };
  if (status === 413) {
    const remedy = "Pass less in the env option; use a broadcast for data.";
    return refused("TOO_LARGE", `The invocation is over Lambda's 6 MB limit. ${remedy}`);
  }
  if (!MISCONFIGURED.test(name) && (status === 403 || NO_CREDENTIALS.test(name))) {
    const remedy = "Check that the credentials are current, and that their identity has the construct's grantDriver.";
    return refused("ACCESS_DENIED", `Invoking ${functionName} was refused (${message}). ${remedy}`);
  }
  if (MISCONFIGURED.test(name) || (status >= 400 && status < 500 && status !== 408)) {
    return refused("DEPLOYMENT", `${functionName} cannot be invoked (${message}). Run hibana doctor, or deploy again.`);
  }
  return { outcome: { status: "lost", cause: "platform", message }, mayHaveRun: !failedToConnect(error) };
}

/** What it means that the function ran and Lambda answered with `FunctionError`. */
export function outcomeOfFunctionError(
  payload: { errorType?: string; errorMessage?: string },
  run: { readonly memoryMb: number; readonly tookMs: number; readonly taskTimeoutMs: number },
): TaskOutcome {
  const { errorType = "", errorMessage = "" } = payload;
  if (errorType === "Sandbox.Timedout" || errorMessage.includes("Task timed out after")) {
    return { status: "lost", cause: "timeout", message: `it reached the function's time limit (${errorMessage})` };
  }
  // V8 aborts when its own heap is full, before Lambda's limit is reached.
  if (errorType === "Runtime.OutOfMemory" || /signal: (aborted|trace)|exit status 13[34]/.test(errorMessage)) {
    return { status: "lost", cause: "memory", message: `its function ran out of memory (${run.memoryMb} MB)` };
  }
  // A worker that is stuck in a loop kills itself at the task's limit.
  if (errorMessage.includes("signal: killed") && run.tookMs >= run.taskTimeoutMs) {
    const message = `it was still running at its time limit of ${Math.round(run.taskTimeoutMs / 1000)} s`;
    return { status: "lost", cause: "timeout", message };
  }
  if (DOES_NOT_LOAD.test(errorType)) {
    return fatal(new HibanaError("DEPLOYMENT", `The worker's code does not load (${errorMessage}). Deploy again.`));
  }
  const cause = /^(Sandbox|Extension)\./.test(errorType) ? "platform" : "crash";
  return { status: "lost", cause, message: `its function ended with ${errorType}: ${errorMessage}` };
}
