import { tmpdir } from "node:os";
import { join } from "node:path";
import { ownRuntime } from "../packages/node-runtime.ts";
import { DEPLOYMENT_VARIABLES, FAILED_RUNS_METRIC, RUNS_PREFIX } from "../plan/deployment.ts";
import type { RUNTIME_QUESTION } from "../plan/lambda-messages.ts";
import type { NodeRuntime } from "../plan/package-files.ts";
import { PRICES } from "../plan/prices.ts";
import { AnyStore } from "../storage/any-store.ts";
import { deliver } from "./delivery.ts";
import type { RunEvent } from "./job.ts";
import { startProgram } from "./program-process.ts";
import { type Run, RunStore } from "./run-store.ts";
import { readSecret } from "./secrets.ts";

interface LambdaContext {
  readonly memoryLimitInMB: string;
  getRemainingTimeInMillis(): number;
}

export async function handleRunEvent(
  event: RunEvent | typeof RUNTIME_QUESTION,
  context: LambdaContext,
): Promise<{ runtime: NodeRuntime } | undefined> {
  if (event && "asks" in event) return { runtime: ownRuntime() };
  const { env } = process;
  const store = new AnyStore();
  const usdPerGbSecond = PRICES.gbSecond[process.arch === "arm64" ? "arm64" : "x86_64"];
  try {
    await deliver(event, {
      runs: new RunStore(store, `s3://${env[DEPLOYMENT_VARIABLES.bucket]}/${RUNS_PREFIX}`, Date.now),
      deadline: Date.now() + context.getRemainingTimeInMillis(),
      usdPerMs: ((Number(context.memoryLimitInMB) / 1024) * usdPerGbSecond) / 1000,
      start: (launch) => startProgram(env.LAMBDA_TASK_ROOT as string, join(tmpdir(), "run"), launch),
      readSecret,
      // Lambda's console.log adds a prefix, behind which CloudWatch may not find the metric.
      countFailure: (run) => process.stdout.write(`${failureMetric(env.HIBANA_NAME as string, run)}\n`),
    });
  } finally {
    store.close();
  }
}

/** A log line in CloudWatch's embedded metric format, which needs no permission and no request. */
function failureMetric(deployment: string, { id, schedule }: Run): string {
  const { namespace, name } = FAILED_RUNS_METRIC;
  const Dimensions = schedule === undefined ? [["Deployment"]] : [["Deployment"], ["Deployment", "Schedule"]];
  const CloudWatchMetrics = [{ Namespace: namespace, Dimensions, Metrics: [{ Name: name, Unit: "Count" }] }];
  const _aws = { Timestamp: Date.now(), CloudWatchMetrics };
  return JSON.stringify({ _aws, Deployment: deployment, Schedule: schedule, Run: id, [name]: 1 });
}
