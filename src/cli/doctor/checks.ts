import {
  GetFunctionConcurrencyCommand,
  GetFunctionConfigurationCommand,
  type LambdaClient,
} from "@aws-sdk/client-lambda";
import pLimit from "p-limit";
import { messageOf } from "../../core/errors.ts";
import { type Deployment, protocolMismatch } from "../../executors/lambda/find-deployment.ts";
import { controlClient } from "../../executors/lambda/lambda-client.ts";
import { createContext } from "../../index.ts";
import { DEPLOYMENT_VARIABLES, PROTOCOL_VERSION, workerFunctionName } from "../../plan/deployment.ts";

export interface Finding {
  readonly verdict: "ok" | "warn" | "FAIL";
  /** With the remedy, unless all is well. */
  readonly text: string;
}

/** AWS's usual quota is 1,000. */
const LOW_CONCURRENCY = 100;
/** Lambda allows 15 such requests a second. */
const QUESTIONS_IN_FLIGHT = 2;
const ROUND_TRIP_TIMEOUT_SECONDS = 120;
const ROUND_TRIP_RECORDS = 1000;
const GRANT = "Attach the stack's DriverPolicyArn to this identity, or give it the construct's grantDriver.";

/** Jobs look only at the first function, and a deploy that failed half way can leave the others behind. */
export async function checkProtocols(deployment: Deployment): Promise<Finding> {
  const protocols = await askEachFunction(deployment, async (client, FunctionName) => {
    const { Environment } = await client.send(new GetFunctionConfigurationCommand({ FunctionName }));
    return Number(Environment?.Variables?.[DEPLOYMENT_VARIABLES.protocol]);
  }).catch((error: unknown) => `A function cannot be read (${messageOf(error)}). Run hibana deploy again.`);
  if (typeof protocols === "string") return { verdict: "FAIL", text: protocols };
  const other = protocols.find((protocol) => protocol !== PROTOCOL_VERSION);
  if (other !== undefined) return { verdict: "FAIL", text: protocolMismatch(deployment.name, other).message };
  return { verdict: "ok", text: `the driver and the workers speak version ${PROTOCOL_VERSION}` };
}

export function checkAccount({ concurrency }: Deployment): Finding {
  if (concurrency === undefined) return { verdict: "warn", text: `The account's limit cannot be read. ${GRANT}` };
  if (concurrency >= LOW_CONCURRENCY) return { verdict: "ok", text: `${concurrency} invocations at once` };
  const remedy = 'Ask for more Lambda "Concurrent executions" in Service Quotas.';
  return { verdict: "warn", text: `The account runs only ${concurrency} invocations at once. ${remedy}` };
}

export async function checkReservations(deployment: Deployment): Promise<Finding> {
  const all = await askEachFunction(deployment, async (client, FunctionName) => {
    const reply = await client.send(new GetFunctionConcurrencyCommand({ FunctionName }));
    return { name: FunctionName, limit: reply.ReservedConcurrentExecutions ?? Number.POSITIVE_INFINITY };
  }).catch((error: unknown) => `They cannot be read (${messageOf(error)}). ${GRANT}`);
  if (typeof all === "string") return { verdict: "warn", text: all };
  const { name, limit } = all.reduce((lowest, each) => (each.limit < lowest.limit ? each : lowest));
  if (limit === Number.POSITIVE_INFINITY) return { verdict: "ok", text: "no function has a limit of its own" };
  return {
    verdict: limit === 0 ? "FAIL" : "warn",
    text:
      `${name} has a reserved concurrency of ${limit}, which is also its limit. ` +
      `To lift it: aws lambda delete-function-concurrency --function-name ${name}`,
  };
}

/** A job whose workers store their partitions in the bucket and read them back. */
export async function checkRoundTrip({ name, functions }: Deployment): Promise<Finding> {
  const startedAtMs = performance.now();
  const signal = AbortSignal.timeout(ROUND_TRIP_TIMEOUT_SECONDS * 1000);
  const sc = await createContext({ backend: "lambda", name, progress: false, signal });
  try {
    const numbers = sc.range(0, ROUND_TRIP_RECORDS, 1, functions).persist("EXTERNAL");
    const counts = [await numbers.count(), await numbers.repartition(2).count()];
    if (counts.some((count) => count !== ROUND_TRIP_RECORDS)) {
      return { verdict: "FAIL", text: "A test job gave the wrong answer. Run hibana deploy again." };
    }
    const seconds = ((performance.now() - startedAtMs) / 1000).toFixed(1);
    return { verdict: "ok", text: `a job went through Lambda and S3 in ${seconds} s` };
  } catch (error) {
    if (!signal.aborted) throw error;
    const remedy = "Look at the functions' logs. In a VPC, check that their subnets have a route to S3.";
    return { verdict: "FAIL", text: `A test job did not end in ${ROUND_TRIP_TIMEOUT_SECONDS} s. ${remedy}` };
  } finally {
    await sc.stop();
  }
}

async function askEachFunction<T>(
  { name, functions }: Deployment,
  ask: (client: LambdaClient, functionName: string) => Promise<T>,
): Promise<T[]> {
  const client = controlClient();
  const names = Array.from({ length: functions }, (_, index) => workerFunctionName(name, index));
  try {
    return await pLimit(QUESTIONS_IN_FLIGHT).map(names, (functionName) => ask(client, functionName));
  } finally {
    client.destroy();
  }
}
