import type { Usage } from "./invocation.ts";

/** AWS's list prices for us-east-1, in dollars, without the free tier. */
export const PRICES = {
  invocation: 0.2 / 1e6,
  gbSecond: { arm64: 0.0000133334, x86_64: 0.0000166667 },
  /** This is for /tmp beyond its first 512 MB. */
  storageGbSecond: 0.0000000309,
  /** With tenant isolation, each new environment costs this for each GB of its memory. */
  isolatedEnvironmentGb: 0.000167,
  crossRegionByte: 0.02 / 1024 ** 3,
  s3Get: 0.0004 / 1000,
  s3Put: 0.005 / 1000,
} as const;

export function costOf(usage: Usage, usdPerGbSecond: number): number {
  const lambda = usage.invocations * PRICES.invocation + usage.gbSeconds * usdPerGbSecond;
  const requests = usage.s3Gets * PRICES.s3Get + usage.s3Puts * PRICES.s3Put;
  return lambda + requests + usage.crossRegionBytes * PRICES.crossRegionByte;
}
