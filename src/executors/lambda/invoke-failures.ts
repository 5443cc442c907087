import { HibanaError, messageOf } from "../../core/errors.ts";
import type { TaskOutcome } from "../../plan/task-outcome.ts";

/** The function is not ready yet: it was just made, was idle for weeks, or is waiting for its network. */
const NOT_READY = /^(ResourceConflict|ResourceNotReady|ENINotReady|EC2Throttled|SubnetIPAddressLimitReached)/;
const MISCONFIGURED =
  /^(KMS|EFS|InvalidRuntime|InvalidZipFile|InvalidSubnetID|InvalidSecurityGroupID|EC2AccessDenied|ENILimit)/;

export interface InvokeFailure {
  readonly outcome: TaskOutcome;
  /** Whether the function may have run, and so may be billed. */
  readonly mayHaveRun: boolean;
}

export function fatal({ name, code, message }: HibanaError): TaskOutcome {
  return { status: "threw", error: { name, code, message } };
}

/** What it means for the task that Invoke itself failed. */
export function failureOfInvoke(error: unknown, functionName: string): InvokeFailure {
  const { name = "", $metadata } = error as { name?: string; $metadata?: { httpStatusCode?: number } };
  const status = $metadata?.httpStatusCode ?? 0;
  const message = `${name}: ${messageOf(error)}`;
  const refused = (outcome: TaskOutcome): InvokeFailure => ({ outcome, mayHaveRun: false });
  if (status === 429 || NOT_READY.test(name)) return refused({ status: "throttled", message });
  if (status === 403 || name === "CredentialsProviderError") {
    const remedy = "Check that the credentials are current, and that their identity has the construct's grantDriver.";
    return refused(
      fatal(new HibanaError("ACCESS_DENIED", `Invoking ${functionName} was refused (${message}). ${remedy}`)),
    );
  }
  if (status === 413) {
    const text = "The invocation is over Lambda's 6 MB limit. Pass less in the env option; use a broadcast for data.";
    return refused(fatal(new HibanaError("TOO_LARGE", text)));
  }
  if ((status >= 400 && status < 500 && status !== 408) || MISCONFIGURED.test(name)) {
    const text = `${functionName} cannot be invoked (${message}). Run hibana doctor, or deploy again.`;
    return refused(fatal(new HibanaError("DEPLOYMENT", text)));
  }
  return { outcome: { status: "lost", cause: "platform", message }, mayHaveRun: true };
}

/** What it means that the function ran and Lambda answered with `FunctionError`. */
export function outcomeOfFunctionError(
  payload: { errorType?: string; errorMessage?: string },
  memoryMb: number,
): TaskOutcome {
  const { errorType = "", errorMessage = "" } = payload;
  if (errorType === "Sandbox.Timedout" || errorMessage.includes("Task timed out after")) {
    return { status: "lost", cause: "timeout", message: `it reached the function's time limit (${errorMessage})` };
  }
  // V8 aborts when its own heap is full, before Lambda's limit is reached.
  if (errorType === "Runtime.OutOfMemory" || /signal: aborted|exit status 134/.test(errorMessage)) {
    return { status: "lost", cause: "memory", message: `its function ran out of memory (${memoryMb} MB)` };
  }
  if (/^Runtime\.(ImportModuleError|HandlerNotFound|UserCodeSyntaxError|MalformedHandlerName)/.test(errorType)) {
    return fatal(new HibanaError("DEPLOYMENT", `The worker's code does not load (${errorMessage}). Deploy again.`));
  }
  const cause = errorType.startsWith("Runtime.") ? "crash" : "platform";
  return { status: "lost", cause, message: `its function ended with ${errorType}: ${errorMessage}` };
}
