// What the CDK construct, the driver and the worker agree on.

/** This is raised whenever a driver and a worker from either side of a change would misread each other. */
export const PROTOCOL_VERSION = 3;

/** Scratch data in the deployment's bucket: the only prefix that expires. */
export const WORK_PREFIX = "work";

/** Drivers clean up after themselves. Expiry is for those that died, and must outlast any live one. */
export const SCRATCH_LIFETIME_DAYS = 7;

/** The archives of packages, which all contexts share. They expire with the scratch prefix, and drivers store them again. */
export const PACKAGES_PREFIX: string = `${WORK_PREFIX}/packages`;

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

/** The function that runs submitted and scheduled programs. */
export function driverFunctionName(name: string): string {
  return `${name}-driver`;
}

/** The records of submitted runs. They lie under the scratch prefix, so they expire with it. */
export const RUNS_PREFIX: string = `${WORK_PREFIX}/runs`;

/** The programs that `hibana schedule` has packed. They never expire. */
export const SCHEDULES_PREFIX = "_schedules";

/** When this environment variable holds a time, in milliseconds since 1970, streams try to have ended by then. */
export const STREAM_DEADLINE_VARIABLE = "HIBANA_STREAM_DEADLINE";

/** The CloudWatch metric that counts runs that failed for good. Its dimensions are Deployment and Schedule. */
export const FAILED_RUNS_METRIC = { namespace: "Hibana", name: "FailedRuns" } as const;
