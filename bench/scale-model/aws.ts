import { PRICES } from "../../src/plan/prices.ts";

/** The default function: one vCPU on arm64. */
export const FUNCTION_GB = 1769 / 1024;
export const USD_PER_GB_SECOND = PRICES.gbSecond.arm64;
/** The Region's default. Each function may add this many environments at once, so scaling never holds a job back. */
export const CONCURRENCY = 1000;
export const FUNCTIONS = 8;

export const LINK_BYTES_PER_SECOND = 78e6;
export const GET_MS = 14;
export const GETS_IN_FLIGHT = 16;
export const PUTS_IN_FLIGHT = 2;
/** For each prefix that S3 has given a partition of its own. */
export const REQUESTS_PER_SECOND = { gets: 5500, puts: 3500 };

/** Assumptions: AWS publishes none of these. */
export const INVOKE_MS = 30;
export const COLD_START_MS = 500;
export const PUT_MS = 50;
/** A partition of S3 takes this much of its rate in advance, and refuses the rest. */
export const BURST_MS = 100;
export const TASK_TIME_SPREAD = 0.1;
export const STRAGGLERS = { share: 0.005, slowdown: 5 };
