// The LocalStack set-up behaves as Lambda does, in the ways that the other tests rely on.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { crc32 } from "node:zlib";
import {
  CreateFunctionCommand,
  type CreateFunctionRequest,
  GetFunctionConfigurationCommand,
  InvokeCommand,
  LambdaClient,
} from "@aws-sdk/client-lambda";
import { CreateBucketCommand, GetObjectCommand, PutObjectCommand, S3Client } from "@aws-sdk/client-s3";
import { describe, expect, test, vi } from "vitest";
import { workerFunctionName } from "../../src/plan/deployment.ts";
import { watchRequests } from "./support/request-log.ts";

// First, because it refuses to go on outside `npm run localstack`, where the clients would reach AWS.
const log = watchRequests();
const lambda = new LambdaClient({ maxAttempts: 1 });
const s3 = new S3Client();

const MIB = 1024 * 1024;
const EVALUATING_HANDLER = `
  const fs = require("node:fs"), os = require("node:os");
  const sleep = require("node:timers/promises").setTimeout;
  let counter = 0;
  exports.handler = async (event, context) => eval(event.code);
`;

/** A zip archive of one stored file. */
function zip(fileName: string, text: string) {
  const shorts = (...values: number[]) => Buffer.from(Uint16Array.from(values).buffer);
  const longs = (...values: number[]) => Buffer.from(Uint32Array.from(values).buffer);
  const [name, data] = [Buffer.from(fileName), Buffer.from(text)];
  const header = [shorts(20, 0, 0, 0, 33), longs(crc32(data), data.length, data.length), shorts(name.length, 0)];
  const file = Buffer.concat([longs(0x04034b50), ...header, name, data]);
  const directory = Buffer.concat([longs(0x02014b50), shorts(20), ...header, shorts(0, 0, 0), longs(0, 0), name]);
  const end = [longs(0x06054b50), shorts(0, 0, 1, 1), longs(directory.length, file.length), shorts(0)];
  return Buffer.concat([file, directory, ...end]);
}

/** A function that evaluates the code that it is sent. */
async function createFunction(settings: Partial<CreateFunctionRequest> = {}, source = EVALUATING_HANDLER) {
  const FunctionName = `platform-${randomUUID()}`;
  await lambda.send(
    new CreateFunctionCommand({
      FunctionName,
      Runtime: "nodejs24.x",
      Role: "arn:aws:iam::000000000000:role/platform",
      Handler: "index.handler",
      Code: { ZipFile: zip("index.js", source) },
      MemorySize: 256,
      Timeout: 60,
      ...settings,
    }),
  );
  const state = async () => (await lambda.send(new GetFunctionConfigurationCommand({ FunctionName }))).State;
  await expect.poll(state, { timeout: 60_000 }).toBe("Active");

  async function run(code: string, TenantId?: string) {
    const reply = await lambda.send(new InvokeCommand({ FunctionName, TenantId, Payload: JSON.stringify({ code }) }));
    const body = JSON.parse(reply.Payload?.transformToString() ?? "");
    return reply.FunctionError ? { failed: reply.FunctionError, ...body } : body;
  }
  const invocations = () => log.invocations().filter(({ functionName }) => functionName === FunctionName);
  return { name: FunctionName, run, invocations };
}

describe("environments", () => {
  test("a warm one keeps its memory and is frozen between invokes", async () => {
    const { run, invocations } = await createFunction();
    await run("setTimeout(() => { globalThis.firedAt = Date.now(); }, 500); ++counter");
    await sleep(800);
    const thawedAt = Date.now();

    const [counter, firedAt] = await run("sleep(10).then(() => [counter, firedAt])");
    expect(counter).toBe(1);
    expect(firedAt).toBeGreaterThanOrEqual(thawedAt);
    expect(invocations().map(({ cold }) => cold)).toEqual([true, false]);
  });

  test("concurrent invokes each have their own, with a private temporary folder", async () => {
    const { run } = await createFunction();
    const exclusiveUse = `
      fs.mkdirSync(os.tmpdir() + "/mine");
      sleep(100).then(() => (fs.rmdirSync(os.tmpdir() + "/mine"), { pid: process.pid, folder: os.tmpdir() }))`;
    const replies = await Promise.all(Array.from({ length: 6 }, () => run(exclusiveUse)));

    expect(replies.filter(({ failed }) => failed)).toEqual([]);
    expect(new Set(replies.map(({ folder }) => folder)).size).toBe(new Set(replies.map(({ pid }) => pid)).size);
  });

  test("a function has its own variables, context and heap limit, and none of the caller's", async () => {
    const { name, run } = await createFunction({
      Environment: { Variables: { NODE_OPTIONS: "--stack-trace-limit=3" } },
    });
    expect(await run("[Error.stackTraceLimit, process.env.HIBANA_BACKEND]")).toEqual([3, null]);
    expect(await run("[context.functionName, context.memoryLimitInMB]")).toEqual([name, "256"]);
    expect(await run("Math.ceil(context.getRemainingTimeInMillis() / 60_000)")).toBe(1);
    expect(await run("process.execArgv")).toContain("--max-old-space-size=231");
    expect(await run("for (;;) fs.openSync(os.devNull); ")).toMatchObject({
      errorMessage: expect.stringMatching(/EMFILE/),
    });
  });

  test("each tenant has its own, and a tenant id must match the function's mode", async () => {
    const isolated = await createFunction({ TenancyConfig: { TenantIsolationMode: "PER_TENANT" } });
    const counts = [];
    for (const tenant of ["a", "b", "a"]) counts.push(await isolated.run("context.tenantId + ++counter", tenant));
    expect(counts).toEqual(["a1", "b1", "a2"]);

    const refusal = { name: "InvalidParameterValueException" };
    await expect(isolated.run("1")).rejects.toMatchObject(refusal);
    await expect((await createFunction()).run("1", "a")).rejects.toMatchObject(refusal);
  });
});

describe("failures", () => {
  test("a thrown error is reported and leaves the environment warm", async () => {
    const { run } = await createFunction();
    const reply = await run("counter++; throw new RangeError('no')");
    expect(reply).toMatchObject({ failed: "Unhandled", errorType: "RangeError", errorMessage: "no" });
    expect(await run("counter")).toBe(1);
  });

  test.each([
    ["Runtime.ExitError", "process.exit(3)", 60],
    ["Runtime.OutOfMemory", "globalThis.held = Buffer.alloc(300 * 2 ** 20, 1); sleep(50_000)", 60],
    ["Runtime.UnhandledPromiseRejection", "Promise.reject(new Error('lost')); sleep(50_000)", 60],
    ["TypeError", "setTimeout(() => null.field); sleep(50_000)", 60],
    ["Sandbox.Timedout", "for (;;);", 2],
  ])("%s loses memory and keeps the temporary folder", async (errorType, code, Timeout) => {
    const { run } = await createFunction({ Timeout });
    await run("counter++; fs.writeFileSync(os.tmpdir() + '/kept', '')");
    expect(await run(code)).toMatchObject({ failed: "Unhandled", errorType });
    expect(await run("[counter, fs.readdirSync(os.tmpdir())]")).toEqual([0, ["kept"]]);
  });

  test("a process killed by its logged id fails the invoke that it was running", async () => {
    const { run, invocations } = await createFunction();
    const reply = run("sleep(50_000)");
    await vi.waitUntil(() => invocations().length > 0, 60_000);
    process.kill(invocations()[0].pid, "SIGKILL");

    expect(await reply).toMatchObject({
      errorType: "Runtime.ExitError",
      errorMessage: expect.stringMatching(/signal: killed/),
    });
    expect(await run("1 + 1")).toBe(2);
  });

  test("code that cannot load fails each invoke", async () => {
    const { run } = await createFunction({}, "throw new SyntaxError('at load')");
    const failure = { failed: "Unhandled", errorType: "SyntaxError", errorMessage: "at load" };
    expect([await run("1"), await run("1")]).toMatchObject([failure, failure]);
  });

  test("payloads stop at 6 MiB each way", async () => {
    const { run } = await createFunction({ MemorySize: 1024 });
    const fits = 6 * MIB - 100;
    expect(await run(`'${"x".repeat(fits)}'`)).toHaveLength(fits);
    await expect(run(" ".repeat(6 * MIB))).rejects.toMatchObject({ $metadata: { httpStatusCode: 413 } });
    expect(await run(`'x'.repeat(${6 * MIB + 200})`)).toMatchObject({ errorType: "Function.ResponseSizeTooLarge" });
  });
});

describe("the set-up", () => {
  test("S3 requests are logged with their bytes and their caller", async () => {
    const [Bucket, Key] = [`platform-${randomUUID()}`, "folder/a b"];
    await s3.send(new CreateBucketCommand({ Bucket }));
    await s3.send(new PutObjectCommand({ Bucket, Key, Body: "0123456789" }));
    await (await s3.send(new GetObjectCommand({ Bucket, Key, Range: "bytes=2-4" }))).Body?.transformToString();
    const { name, run } = await createFunction();
    const text = await run(`
      const { AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID } = process.env;
      const credential = AWS_ACCESS_KEY_ID + "/20260101/us-east-1/s3/aws4_request";
      const authorization = "AWS4-HMAC-SHA256 Credential=" + credential + ", SignedHeaders=host, Signature=0";
      fetch(AWS_ENDPOINT_URL + "/${Bucket}/${Key}", { headers: { authorization } }).then((reply) => reply.text())`);

    expect(text).toBe("0123456789");
    const object = { kind: "s3", bucket: Bucket, key: Key };
    expect(log.s3Requests().filter(({ bucket, key }) => bucket === Bucket && key)).toEqual([
      { ...object, operation: "PutObject", status: 200, bytes: 10 },
      { ...object, operation: "GetObject", status: 206, bytes: 3, range: "bytes=2-4" },
      { ...object, operation: "GetObject", status: 200, bytes: 10, functionName: name },
    ]);
  });

  test("the CDK app is deployed", async () => {
    const FunctionName = workerFunctionName(process.env.HIBANA_NAME ?? "", 7);
    const worker = await lambda.send(new GetFunctionConfigurationCommand({ FunctionName }));
    expect(worker).toMatchObject({ State: "Active", Environment: { Variables: { HIBANA_LANES: "8" } } });
  });
});
