// What the CDK construct, the driver and the worker agree on.

/** This is raised whenever a driver and a worker from either side of a change would misread each other. */
export const PROTOCOL_VERSION = 3;

/** Scratch data in the deployment's bucket: the only prefix that expires. */
export const WORK_PREFIX = "work";

/** The default home of checkpoints in the deployment's bucket. */
export const CHECKPOINT_PREFIX = "checkpoints";

/** Environment variables set on every worker function. The driver reads them from worker 0. */
export const DEPLOYMENT_VARIABLES = {
  bucket: "HIBANA_BUCKET",
  /** The number of worker functions. */
  lanes: "HIBANA_LANES",
  /** The value is "true" or "false". */
  tenantIsolation: "HIBANA_TENANT_ISOLATION",
  protocol: "HIBANA_PROTOCOL",
} as const;

export function workerFunctionName(name: string, index: number): string {
  return `${name}-worker-${index}`;
}
