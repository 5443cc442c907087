import { Agent as HttpAgent } from "node:http";
import { Agent as HttpsAgent } from "node:https";
import { LambdaClient } from "@aws-sdk/client-lambda";
import { silenceSdkNotice } from "../../storage/sdk-notice.ts";

const CONNECT_TIMEOUT_MS = 10_000;
const CONTROL_TIMEOUT_MS = 15_000;
/** NAT gateways drop a flow that is idle for 350 s, and a long invocation sends nothing. */
const TCP_KEEP_ALIVE_MS = 30_000;

/** Makes the client for Invoke. The SDK's own retries would run a task again behind the scheduler's back. */
export function invokingClient(): LambdaClient {
  silenceSdkNotice();
  const agent = { keepAlive: true, keepAliveMsecs: TCP_KEEP_ALIVE_MS, maxSockets: Number.POSITIVE_INFINITY };
  return new LambdaClient({
    maxAttempts: 1,
    requestHandler: {
      connectionTimeout: CONNECT_TIMEOUT_MS,
      httpAgent: new HttpAgent(agent),
      httpsAgent: new HttpsAgent(agent),
    },
  });
}

/** Makes the client for calls that only read, which are safe to repeat. */
export function controlClient(): LambdaClient {
  silenceSdkNotice();
  const requestHandler = { connectionTimeout: CONNECT_TIMEOUT_MS, socketTimeout: CONTROL_TIMEOUT_MS };
  return new LambdaClient({ maxAttempts: 6, requestHandler });
}
