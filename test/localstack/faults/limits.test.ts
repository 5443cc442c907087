// Lambda's limits on size, time, memory and concurrency.
import { randomBytes } from "node:crypto";
import { PutObjectCommand } from "@aws-sdk/client-s3";
import { createContext } from "hibana";
import { expect, onTestFinished, test, vi } from "vitest";
import { lastJob, newContext } from "../../support/contexts.ts";
import { contentsOf, newDeployment, s3 } from "./cloud.ts";
import { startProxy } from "./proxy.ts";

const MB = 1024 * 1024;

test("with nothing deployed, no context starts", async () => {
  await expect(createContext({ name: "missing" })).rejects.toMatchObject({
    code: "DEPLOYMENT",
    message: expect.stringMatching(/no Hibana deployment named "missing" in us-east-1\. Run hibana deploy/),
  });
});

test("requests and replies over 6 MB go through S3, and env never does", async () => {
  const { name, bucket, watch } = await newDeployment();
  const [log, secret] = [watch(), randomBytes(16).toString("hex")];
  const stored: Buffer[] = [];
  vi.stubEnv("AWS_ENDPOINT_URL_S3", await startProxy(({ body }) => void stored.push(body)));
  onTestFinished(() => void vi.unstubAllEnvs());
  const sc = await newContext({ name, env: { SECRET: secret } });

  const bytes = randomBytes(7 * MB);
  const [echo, length] = await sc
    .parallelize([bytes], 1)
    .map((each) => [each, process.env.SECRET?.length] as const)
    .first();
  expect([bytes.equals(echo), length]).toEqual([true, secret.length]);
  const written = log.s3Requests().filter((each) => each.bytes > 6 * MB && each.operation === "PutObject");
  expect(written.map(({ functionName }) => functionName !== undefined)).toEqual([false, true]);
  expect(stored.some((body) => body.length > 6 * MB)).toBe(true);
  expect(stored.some((body) => body.includes(secret))).toBe(false);
  expect(await contentsOf(bucket)).toEqual([expect.stringContaining("lease")]);
});

test("a flood of console output, or a huge error, still fits a reply", async () => {
  const sc = await newContext({ maxAttempts: 1 });
  const printed = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  onTestFinished(() => printed.mockRestore());
  const failing = sc.range(0, 1, 1, 1).foreach(() => {
    for (let line = 0; line < 8000; line++) console.error("x".repeat(1000));
    throw new RangeError("y".repeat(8 * MB));
  });
  await expect(failing).rejects.toThrow(/RangeError: yyy/);
  expect(printed.mock.calls.at(-1)?.[0]).toMatch(/more characters were dropped/);
});

test("a function has the variables and time zone of a local worker, and none of an earlier context's", async () => {
  vi.stubEnv("TZ", "Asia/Kolkata");
  vi.stubEnv("NODE_ENV", "staging");
  onTestFinished(() => void vi.unstubAllEnvs());
  const { name } = await newDeployment();
  async function surroundings(backend: "local" | "lambda", env: Record<string, string>) {
    const sc = await newContext({ backend, name, env, parallelism: 1 });
    const platforms = /^(AWS_.*|PATH|HOME|TMPDIR|LD_LIBRARY_PATH|NODE_EXTRA_CA_CERTS|(https|no)_proxy)$/i;
    return sc
      .range(0, 1, 1, 1)
      .map(() => {
        const own = Object.entries(process.env).filter(([variable]) => !platforms.test(variable));
        return { ...Object.fromEntries(own), hour: new Date(0).getHours() };
      })
      .first();
  }
  await surroundings("lambda", { EARLIER: "secret" });
  const expected = { TZ: "Asia/Kolkata", NODE_ENV: "staging", MINE: "1", hour: 5 };
  expect(await surroundings("lambda", { MINE: "1" })).toEqual(expected);
  expect(await surroundings("local", { MINE: "1" })).toEqual(expected);
  await expect(createContext({ name, env: { AWS_ACCESS_KEY_ID: "other" } })).rejects.toThrow(/under another name/);
});

test("200 tasks finish against a concurrency of 10, and throttles use no attempt", async () => {
  const { name, watch } = await newDeployment({ concurrency: 10 });
  const log = watch();
  const sc = await newContext({ name, parallelism: 50, maxAttempts: 1, speculation: false });
  const attempts = sc.range(0, 200, 1, 200).mapPartitions((_, { attempt }) => [attempt]);
  expect(await attempts.collect()).toEqual(Array(200).fill(0));
  expect(lastJob(sc)).toMatchObject({ tasksRun: 200, attemptsFailed: 0, invocations: 200 });
  expect(lastJob(sc).throttles).toBeGreaterThan(0);
  expect(log.invocations()).toHaveLength(200);
});

test("the function's own timeout continues a slow task, and fails a loop at once", async () => {
  const { name, watch } = await newDeployment({ timeoutSeconds: 10 });
  const log = watch();
  const sc = await newContext({ name });
  const slow = sc
    .range(0, 100, 1, 1)
    .map((x) => new Promise<number>((done) => setTimeout(done, 100, x)), { concurrency: 1 });
  const looping = sc.range(0, 1, 1, 1).foreach(() => {
    for (;;);
  });

  const [sum, error] = await Promise.all([slow.sum(), looping.catch(({ message }) => message)]);
  expect(sum).toBe(4950);
  expect(error).toMatch(/time limit.*longer timeout/);
  expect(sc.jobs.map(({ attemptsFailed }) => attemptsFailed)).toEqual([1, 0]);
  expect(log.invocations()).toHaveLength(1 + sc.jobs[1].invocations);
});

test("a function that runs out of memory is tried twice, and the error says what to change", async () => {
  const { name } = await newDeployment({ memoryMb: 256 });
  const sc = await newContext({ name });
  const hoarding = sc.range(0, 1, 1, 1).foreach(() => {
    Reflect.set(globalThis, "held", Buffer.alloc(300 * MB, 1));
    return new Promise(() => {});
  });
  await expect(hoarding).rejects.toThrow(/ran out of memory \(256 MB\).*hibana deploy --memory/);
  expect(lastJob(sc).attemptsFailed).toBe(2);
});

test("a small function spills to reduce, group, join, sort and find distinct records", async () => {
  const { name } = await newDeployment({ memoryMb: 512 });
  const sc = await newContext({ name });
  const [keys, chars] = [100_000, 1000];
  const pairs = sc.range(0, 2 * keys, 1, 4).map((x): [number, string] => [x % keys, String(x).padEnd(chars, ".")]);
  const placed = pairs.partitionBy(1);
  const lengthOf = (texts: string[]) => texts.join("").length;
  const totals = [
    placed.reduceByKey((a, b) => a + b).map(([, text]) => text.length),
    placed.groupByKey().map(([, texts]) => lengthOf(texts)),
    placed.join(placed).map(([, texts]) => lengthOf(texts) / 4),
    placed.sortByKey(true, 1).map(([, text]) => text.length),
    placed.distinct(1).map(([, text]) => text.length),
  ];
  for (const total of totals) {
    expect(await total.sum()).toBe(2 * keys * chars);
    expect(lastJob(sc).spilledBytes).toBeGreaterThan(0);
  }
}, 600_000);

test("take(1) sixty times on one warm function leaves no read open", async () => {
  const { name, bucket, watch } = await newDeployment();
  const log = watch();
  await s3.send(new PutObjectCommand({ Bucket: bucket, Key: "lines", Body: `${"x".repeat(999)}\n`.repeat(6000) }));
  const sc = await newContext({ name, parallelism: 1 });
  const sockets = sc
    .textFile(`s3://${bucket}/lines`)
    .map(() => process.getActiveResourcesInfo().filter((kind) => kind === "TCPSocketWrap").length);
  const seen = [];
  for (let round = 0; round < 60; round++) seen.push(...(await sockets.take(1)));

  expect(seen).toHaveLength(60);
  expect(Math.max(...seen)).toBeLessThan(10);
  expect(new Set(log.invocations().map(({ pid }) => pid)).size).toBeLessThan(4);
});

test("an input that is replaced between two splits is an error, never a mix", async () => {
  const { name, bucket } = await newDeployment();
  const put = (line: string) => s3.send(new PutObjectCommand({ Bucket: bucket, Key: "in", Body: line.repeat(1000) }));
  await put("old\n");
  let invocations = 0;
  const proxy = await startProxy(async ({ method }) => {
    if (method === "POST" && ++invocations === 2) await put("new\n");
    return undefined;
  });
  vi.stubEnv("AWS_ENDPOINT_URL_LAMBDA", proxy);
  onTestFinished(() => void vi.unstubAllEnvs());
  const sc = await newContext({ name, parallelism: 1 });

  await expect(sc.textFile(`s3://${bucket}/in`, { splitBytes: 1000 }).collect()).rejects.toMatchObject({
    code: "INPUT_CHANGED",
    message: expect.stringContaining(`s3://${bucket}/in`),
  });
  expect(lastJob(sc)).toMatchObject({ tasksRun: 1, attemptsFailed: 1 });
});
