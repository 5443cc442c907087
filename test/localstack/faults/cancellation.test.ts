import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { isRunning } from "../../faults/processes.ts";
import { startService } from "../../faults/service.ts";
import { lastJob, newContext } from "../../support/contexts.ts";
import { contentsOf, newDeployment } from "./cloud.ts";

const PATIENTLY = { timeout: 120_000, interval: 200 };

test("a signal ends a save's invocations, aborts its uploads and removes the scratch data", async () => {
  const { name, bucket, watch } = await newDeployment();
  const [log, controller] = [watch(), new AbortController()];
  const sc = await newContext({ name, parallelism: 2, signal: controller.signal });
  const shuffled = sc
    .range(0, 40_000, 1, 2)
    .map((x) => [x, Math.sin(x)])
    .partitionBy(8);
  const endless = shuffled.streamPartitions(async function* () {
    // More than one part of an upload, which is a fortieth of the function's memory.
    for (let line = 0; line < 50_000; line++) yield "x".repeat(1000);
    for (;;) yield await new Promise<string>((done) => setTimeout(done, 20, ""));
  });
  const saving = endless.saveAsTextFile(`s3://${bucket}/out`).catch((error) => error.code);
  await vi.waitUntil(() => log.s3Requests().some(({ operation }) => operation === "UploadPart"), PATIENTLY);
  controller.abort();

  expect(await saving).toBe("CANCELLED");
  expect(await contentsOf(bucket)).toEqual([]);
  expect(log.invocations().length).toBeLessThanOrEqual(2 + 2);
  expect(lastJob(sc).status).toBe("cancelled");
});

test("a cancelled function that is stuck in a loop ends itself", async () => {
  const { name, watch } = await newDeployment();
  const [log, { url, calls }] = [watch(), await startService()];
  const sc = await newContext({ name });
  const looping = sc
    .range(0, 1, 1, 1)
    .foreach(async () => {
      await fetch(url);
      for (;;);
    })
    .catch((error) => error.code);
  await vi.waitUntil(() => calls.length > 0, PATIENTLY);
  await sc.stop();

  expect(await looping).toBe("CANCELLED");
  await expect.poll(() => isRunning(log.invocations()[0].pid), PATIENTLY).toBe(false);
});

test.each([
  ["Ctrl-C", `process.kill(process.pid, "SIGINT")`, "SIGINT", /^$/],
  ["an uncaught error", `null.field`, 1, /^(?!.*Warning).*TypeError/s],
])("a program that ends by %s in mid-job leaves nothing in S3", async (_, ending, how, stderr) => {
  const { name, bucket, watch } = await newDeployment();
  const log = watch();
  const source = `
    import { createContext } from "hibana";
    const sc = await createContext({ name: "${name}", parallelism: 2 });
    sc.on("stageStart", (_, { kind }) => kind === "result" && setTimeout(() => ${ending}, 500));
    const shuffled = sc.range(0, 40_000, 1, 2).map((x) => [x, Math.sin(x)]).partitionBy(2);
    await shuffled.foreachPartition(() => new Promise(() => {}));`;
  const env = { ...process.env, AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: undefined };
  const child = spawn(process.execPath, ["--input-type=module", "-e", source], { env });
  onTestFinished(() => void child.kill("SIGKILL"));
  const [[status, signal], printed] = await Promise.all([once(child, "exit"), text(child.stderr)]);

  expect([signal ?? status, printed]).toEqual([how, expect.stringMatching(stderr)]);
  expect(log.s3Requests().some(({ key }) => key.includes("/shuffle-"))).toBe(true);
  expect(await contentsOf(bucket)).toEqual([]);
});
