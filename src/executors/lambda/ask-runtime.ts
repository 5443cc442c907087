import { InvokeCommand } from "@aws-sdk/client-lambda";
import { HibanaError, messageOf } from "../../core/errors.ts";
import { RUNTIME_QUESTION } from "../../plan/lambda-messages.ts";
import type { NodeRuntime } from "../../plan/package-files.ts";
import { patientClient } from "./lambda-client.ts";

/** A function's settings do not say which libc it has, and an emulator runs it on the host whatever they say. */
export async function askRuntime(functionName: string, tenantId?: string): Promise<NodeRuntime> {
  const client = patientClient();
  try {
    const input = { FunctionName: functionName, TenantId: tenantId, Payload: JSON.stringify(RUNTIME_QUESTION) };
    const answer = (await client.send(new InvokeCommand(input))).Payload?.transformToString() ?? "";
    const runtime: NodeRuntime | undefined = JSON.parse(answer)?.runtime;
    if (runtime) return runtime;
    throw new Error(answer.slice(0, 200));
  } catch (error) {
    const message = `${functionName} did not say what it runs on (${messageOf(error)}).`;
    throw new HibanaError("DEPLOYMENT", `${message} Run hibana doctor, or deploy again.`, { cause: error });
  } finally {
    client.destroy();
  }
}
