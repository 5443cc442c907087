import { expect, test } from "vitest";
import { laterIterations } from "../../bench/affinity.ts";
import { lastJob, newContext } from "../support/contexts.ts";
import { deploy } from "./support/deploy.ts";
import { watchRequests } from "./support/request-log.ts";

// First, because it refuses to go on outside `npm run localstack`.
watchRequests();

test("later iterations find their partitions, and read under a tenth of the bytes that they do without", async () => {
  // Its own functions: those of other tests have several warm environments each, and Lambda picks any.
  await deploy("affinity");
  const [on, off] = [await laterIterations(true, "affinity"), await laterIterations(false, "affinity")];
  expect(on.hitShare).toBeGreaterThanOrEqual(0.9);
  expect(on.s3BytesRead).toBeLessThan(off.s3BytesRead * 0.1);
});

test("tenant isolation gives each lane its own TenantId, and so its own worker, on one function", async () => {
  await deploy("tenants", "lanes=1", "tenantIsolation=true");
  const sc = await newContext({ name: "tenants", parallelism: 3, speculation: false });
  const log = watchRequests();
  const rdd = sc.range(0, 30, 1, 3).persist("MEMORY_ONLY");
  expect([await rdd.sum(), await rdd.sum()]).toEqual([435, 435]);
  expect(lastJob(sc).cacheHits).toBe(3);
  const invocations = log.invocations().filter(({ functionName }) => functionName.startsWith("tenants"));
  expect(new Set(invocations.map(({ tenantId }) => tenantId)).size).toBe(3);
  expect(new Set(invocations.map(({ functionName }) => functionName)).size).toBe(1);
});
