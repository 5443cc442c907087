import { LambdaClient, type LambdaClientConfig } from "@aws-sdk/client-lambda";
import { awsAgents } from "../../storage/aws-agents.ts";
import { withoutSdkNotice } from "../../storage/sdk-notice.ts";

const CONTROL_TIMEOUT_MS = 15_000;
/** NAT gateways drop a flow that is idle for 350 s, and a long invocation sends nothing. */
const TCP_KEEP_ALIVE_MS = 30_000;

/** Makes the client for Invoke. The SDK's own retries would run a task again behind the scheduler's back. */
export function invokingClient(): LambdaClient {
  return newClient({ maxAttempts: 1, requestHandler: awsAgents({ keepAliveMsecs: TCP_KEEP_ALIVE_MS }) });
}

/** Makes the client for calls that only read, which are safe to repeat. */
export function controlClient(): LambdaClient {
  return newClient({ maxAttempts: 6, requestHandler: { ...awsAgents(), socketTimeout: CONTROL_TIMEOUT_MS } });
}

/** Makes the client for an invocation that is safe to repeat. It outwaits about two minutes of throttling. */
export function patientClient(): LambdaClient {
  return newClient({
    maxAttempts: 18,
    requestHandler: { ...awsAgents(), socketTimeout: 2 * CONTROL_TIMEOUT_MS },
  });
}

function newClient(config: LambdaClientConfig): LambdaClient {
  return withoutSdkNotice(() => new LambdaClient(config));
}
