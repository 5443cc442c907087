// The real SDK client, against a server that answers as Lambda would.
import dns from "node:dns";
import { existsSync, readFileSync } from "node:fs";
import type { ServerResponse } from "node:http";
import { devNull } from "node:os";
import { text } from "node:stream/consumers";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { type Deployment, findDeployment, lambdaPlatform } from "../../src/executors/lambda/find-deployment.ts";
import { LambdaExecutor } from "../../src/executors/lambda/lambda-executor.ts";
import { LeaseKeeper } from "../../src/executors/lease.ts";
import { packBody } from "../../src/formats/message-body.ts";
import { PROTOCOL_VERSION } from "../../src/plan/deployment.ts";
import { type Invocation, noUsage } from "../../src/plan/invocation.ts";
import { costOf } from "../../src/plan/prices.ts";
import { AnyStore } from "../../src/storage/any-store.ts";
import { KeyLayout } from "../../src/storage/key-layout.ts";
import { serve } from "../faults/service.ts";
import { newFolder } from "../support/contexts.ts";

type Answer = (response: ServerResponse) => unknown;

const DEPLOYMENT: Deployment = {
  name: "test",
  region: "us-east-1",
  bucket: "bucket",
  functions: 2,
  tenantIsolation: false,
  memoryMb: 2048,
  storageMb: 512,
  timeoutMs: 900_000,
  architecture: "arm64",
};

const refusal =
  (status: number, type?: string, headers = {}): Answer =>
  (response) =>
    response
      .writeHead(status, { ...(type && { "x-amzn-errortype": type }), ...headers })
      .end(type ? '{"message":"No"}' : "<html>");
const functionError =
  (errorType: string | undefined, errorMessage: string): Answer =>
  (response) =>
    response.writeHead(200, { "x-amz-function-error": "Unhandled" }).end(JSON.stringify({ errorType, errorMessage }));
const json =
  (value: unknown): Answer =>
  (response) =>
    response.end(JSON.stringify(value));
const replyWith =
  (usage: object): Answer =>
  async (response) => {
    const reply = { outcomes: [{ status: "deferred" }], logs: [], usage: { ...noUsage(), ...usage }, coldStart: true };
    json({ protocol: PROTOCOL_VERSION, durationMs: 1499.5, body: await packBody(reply, new AnyStore(), devNull) })(
      response,
    );
  };

const success = replyWith({ s3Gets: 3 });

/** The last answer is repeated. */
async function scriptLambda(...answers: Answer[]) {
  const requests: string[] = [];
  const endpoint = await serve(async (request, response) => {
    await text(request);
    answers[Math.min(requests.push(request.url ?? ""), answers.length) - 1](response);
  });
  const variables = {
    AWS_ENDPOINT_URL: endpoint,
    AWS_ENDPOINT_URL_LAMBDA: endpoint,
    AWS_REGION: "us-east-1",
    AWS_PROFILE: undefined,
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_ACCESS_KEY_ID: "test",
    AWS_SECRET_ACCESS_KEY: "test",
    AWS_CONFIG_FILE: devNull,
    AWS_SHARED_CREDENTIALS_FILE: devNull,
  };
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  return requests;
}

async function setUp(...answers: Answer[]) {
  const requests = await scriptLambda(...answers);
  const [store, workDir] = [new AnyStore(), newFolder()];
  const keys = new KeyLayout(workDir, "context");
  const lease = new LeaseKeeper(store, keys.lease);
  onTestFinished(() => lease.release());
  const executor = new LambdaExecutor(DEPLOYMENT, store, keys, lease);
  const invocation: Invocation = {
    id: 7,
    context: { id: "context", workDir, timeZone: "UTC", taskTimeoutMs: 60_000 },
    env: {},
    persisted: [],
    work: { stage: { id: "stage", data: new Uint8Array() }, tasks: [{ id: 0, partition: 0, attempt: 0, recipes: [] }] },
  };
  const aborted = async () => {
    await lease.refresh();
    return existsSync(keys.lease) && JSON.parse(readFileSync(keys.lease, "utf8")).aborted;
  };
  return { requests, aborted, invoke: (signal?: AbortSignal) => executor.invoke(3, invocation, signal) };
}

/** From a source that can be asked again, as a container's or a login's can. */
async function useRenewableCredentials() {
  const Expiration = new Date(Date.now() + 86_400_000);
  const credentials = json({ AccessKeyId: "test", SecretAccessKey: "test", Token: "test", Expiration });
  vi.stubEnv("AWS_CONTAINER_CREDENTIALS_FULL_URI", await serve((_, response) => credentials(response)));
  for (const name of ["AWS_ACCESS_KEY_ID", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_WEB_IDENTITY_TOKEN_FILE"]) {
    vi.stubEnv(name, undefined);
  }
}

afterEach(() => {
  vi.unstubAllEnvs();
  vi.useRealTimers();
  vi.restoreAllMocks();
});

const throttled = { status: "throttled" };
const lost = (cause: string) => ({ status: "lost", cause });
const fatal = (code: string, message: RegExp) => ({
  status: "threw",
  error: { code, message: expect.stringMatching(message) },
});

describe("Invoke", () => {
  test("bills what the function reports", async () => {
    const { invoke, requests } = await setUp(success);
    expect(await invoke()).toMatchObject({ usage: { invocations: 1, gbSeconds: 3, s3Gets: 3 }, coldStart: true });
    expect(requests).toEqual(["/2015-03-31/functions/test-worker-1/invocations"]);
  });

  test.each([
    [429, "TooManyRequestsException", throttled],
    [409, "ResourceConflictException", throttled],
    [409, "CodeArtifactUserPendingException", throttled],
    [502, "ResourceNotReadyException", throttled],
    [502, "ENINotReadyException", throttled],
    [502, "EC2ThrottledException", throttled],
    [400, "InvalidParameterValueException", fatal("DEPLOYMENT", /hibana doctor/)],
    [404, "ResourceNotFoundException", fatal("DEPLOYMENT", /test-worker-1.*deploy/)],
    [403, "AccessDeniedException", fatal("ACCESS_DENIED", /grantDriver/)],
    [403, "EFSMountFailureException", fatal("DEPLOYMENT", /EFSMountFailure/)],
    [413, undefined, fatal("TOO_LARGE", /6 MB/)],
    [502, "KMSAccessDeniedException", fatal("DEPLOYMENT", /KMSAccessDenied/)],
    [502, "InvalidRuntimeException", fatal("DEPLOYMENT", /InvalidRuntime/)],
    [502, "InvalidZipFileException", fatal("DEPLOYMENT", /InvalidZipFile/)],
    [502, "InvalidSubnetIDException", fatal("DEPLOYMENT", /InvalidSubnetID/)],
  ])("answered by %i %s ran nothing, and is sent once", async (status, type, outcome) => {
    const { invoke, requests, aborted } = await setUp(refusal(status, type));
    expect(await invoke()).toMatchObject({ outcomes: [outcome], usage: noUsage() });
    expect([requests.length, await aborted()]).toEqual([1, []]);
  });

  test.each<[string, Answer]>([
    ["500", refusal(500, "ServiceException")],
    ["a bare 502", refusal(502)],
    ["a bare 503", refusal(503)],
    ["a bare 504", refusal(504)],
    ["a reset", (response) => response.destroy()],
    [
      "a cut body",
      (response) => response.writeHead(200, { "content-length": 99 }).write("{", () => response.destroy()),
    ],
  ])("answered by %s may be running: it is billed, told to end, and sent once", async (_, answer) => {
    const { invoke, requests, aborted } = await setUp(answer);
    expect(await invoke()).toMatchObject({ outcomes: [lost("platform")], usage: { invocations: 1 } });
    expect([requests.length, await aborted()]).toEqual([1, [7]]);
  });

  test.each([
    ["Sandbox.Timedout", "Task timed out after 900.00 seconds", lost("timeout")],
    [undefined, "2024-01-01T00:00:00Z id Task timed out after 3.00 seconds", lost("timeout")],
    ["Runtime.OutOfMemory", "Runtime exited with error: signal: killed", lost("memory")],
    ["Runtime.ExitError", "Runtime exited with error: signal: aborted", lost("memory")],
    ["Runtime.ExitError", "Runtime exited with error: signal: killed", lost("crash")],
    ["Runtime.ExitError", "Runtime exited with error: exit status 1", lost("crash")],
    ["TypeError", "thrown as the code loads", lost("crash")],
    ["Sandbox.Failure", "Lambda's own", lost("platform")],
    ["Runtime.ImportModuleError", "Cannot find module 'index'", fatal("DEPLOYMENT", /does not load/)],
  ])("answered by the function error %s: %s", async (type, message, outcome) => {
    const { invoke, requests } = await setUp(functionError(type, message));
    expect(await invoke()).toMatchObject({ outcomes: [outcome], usage: { invocations: 1 } });
    expect(requests).toHaveLength(1);
  });

  test.each([null, { protocol: PROTOCOL_VERSION + 1 }])("answered by %j is another version's", async (payload) => {
    const { invoke } = await setUp(json(payload));
    expect((await invoke()).outcomes).toMatchObject([fatal("DEPLOYMENT", /protocol.*hibana deploy/)]);
  });

  const anHourOn = { date: new Date(Date.now() + 3_600_000).toUTCString() };
  test.each([
    ["expired credentials", refusal(403, "ExpiredTokenException")],
    ["a wrong clock", refusal(403, "InvalidSignatureException", anHourOn)],
  ])("refused for %s is signed once more", async (_, answer) => {
    const { invoke, requests } = await setUp(answer, success, refusal(403, "ExpiredTokenException"));
    await useRenewableCredentials();
    expect(await invoke()).toMatchObject({ coldStart: true });
    expect((await invoke()).outcomes).toMatchObject([fatal("ACCESS_DENIED", /credentials are current/)]);
    expect(requests).toHaveLength(4);
  });

  test("that is never answered ends at the driver's own deadline", async () => {
    const { invoke, requests, aborted } = await setUp(() => vi.advanceTimersByTime(90_000));
    vi.useFakeTimers({ toFake: ["setInterval", "clearInterval", "performance"] });
    const { outcomes } = await invoke();
    expect(outcomes).toEqual([{ ...lost("platform"), message: "Lambda gave no answer in 90 s" }]);
    expect([requests.length, await aborted()]).toEqual([1, [7]]);
  });

  test("that is cancelled and never answered ends too", async () => {
    const cancellation = new AbortController();
    const { invoke, aborted } = await setUp(() => {
      cancellation.abort();
      vi.advanceTimersByTime(10_000);
    });
    vi.useFakeTimers({ toFake: ["setInterval", "clearInterval", "performance"] });
    expect((await invoke(cancellation.signal)).outcomes).toMatchObject([{ message: "it was cancelled" }]);
    expect(await aborted()).toEqual([7]);
  });

  test("runs 200 at once", async () => {
    const waiting: ServerResponse[] = [];
    const { invoke } = await setUp((response) => waiting.push(response) === 200 && waiting.map(success));
    const replies = await Promise.all(Array.from({ length: 200 }, () => invoke()));
    expect(replies.filter(({ coldStart }) => coldStart)).toHaveLength(200);
  });
});

describe("connecting", () => {
  type Found = (error: Error | null, addresses: dns.LookupAddress[]) => void;
  const LOOPBACK = [{ address: "127.0.0.1", family: 4 }];

  /** Gives the scripted server a name, which only `lookUp` resolves. */
  function nameServer(name: string, lookUp: (found: Found) => void) {
    vi.stubEnv("AWS_ENDPOINT_URL_LAMBDA", process.env.AWS_ENDPOINT_URL?.replace("127.0.0.1", name));
    return vi
      .spyOn(dns, "lookup")
      .mockImplementation(((_: string, __: object, found: Found) => lookUp(found)) as never);
  }

  test("makes one DNS lookup for many connections", async () => {
    const waiting: ServerResponse[] = [];
    const { invoke } = await setUp((response) => waiting.push(response) === 20 && waiting.map(success));
    const lookup = nameServer("shared.invalid", (found) => setImmediate(found, null, LOOPBACK));
    const replies = await Promise.all(Array.from({ length: 20 }, () => invoke()));
    expect(replies.filter(({ coldStart }) => coldStart)).toHaveLength(20);
    expect(lookup).toHaveBeenCalledOnce();
  });

  test.each<[string, (found: Found) => void]>([
    ["failing", (found) => found(Object.assign(new Error("No such host"), { code: "EAI_FAIL" }), [])],
    ["silent", () => setImmediate(() => vi.advanceTimersByTime(10_000))],
  ])("bills nothing after a %s lookup", async (name, lookUp) => {
    const { invoke, requests, aborted } = await setUp(success);
    nameServer(`${name}.invalid`, lookUp);
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    expect(await invoke()).toMatchObject({ outcomes: [lost("platform")], usage: noUsage() });
    expect([requests, await aborted()]).toEqual([[], []]);
  });

  test("does not remember a lookup that failed", async () => {
    const { invoke } = await setUp(success);
    const errors = [new Error("No such host")];
    nameServer("flaky.invalid", (found) => found(errors.pop() ?? null, LOOPBACK));
    expect([(await invoke()).coldStart, (await invoke()).coldStart]).toEqual([false, true]);
  });

  test("bills nothing when TLS cannot be set up", async () => {
    const { invoke } = await setUp(success);
    vi.stubEnv("AWS_ENDPOINT_URL_LAMBDA", process.env.AWS_ENDPOINT_URL?.replace("http:", "https:"));
    vi.stubEnv("no_proxy", "*");
    expect(await invoke()).toMatchObject({ outcomes: [lost("platform")], usage: noUsage() });
  });
});

test("a driver inside Lambda keeps by default to its file descriptors", () => {
  vi.stubEnv("AWS_LAMBDA_FUNCTION_NAME", undefined);
  expect(lambdaPlatform(DEPLOYMENT).parallelism).toBe(900);
  vi.stubEnv("AWS_LAMBDA_FUNCTION_NAME", "test-driver");
  expect([lambdaPlatform(DEPLOYMENT).parallelism, lambdaPlatform(DEPLOYMENT, 700).parallelism]).toEqual([600, 700]);
});

describe("the cost", () => {
  test("includes /tmp beyond 512 MB, and each new environment under tenant isolation", () => {
    const plain = lambdaPlatform(DEPLOYMENT);
    const dearer = lambdaPlatform({ ...DEPLOYMENT, storageMb: 512 + 8192, tenantIsolation: true });
    expect(plain).toMatchObject({ usdPerGbSecond: 0.0000133334, usdPerColdStart: 0 });
    const extraUsdPerSecond = (dearer.usdPerGbSecond - plain.usdPerGbSecond) * dearer.memoryGb;
    expect(extraUsdPerSecond).toBeCloseTo(8 * 0.0000000309, 12);
    expect(dearer.usdPerColdStart).toBe(2 * 0.000167);
  });

  test("includes bytes from another Region, and says so once", async () => {
    const { invoke } = await setUp(replyWith({ crossRegionBytes: 1024 ** 4 }));
    const stderr = vi.spyOn(process.stderr, "write").mockReturnValue(true);
    await invoke();
    expect(costOf((await invoke()).usage, 0)).toBeCloseTo(20.48);
    expect(stderr.mock.calls).toEqual([[expect.stringMatching(/outside us-east-1.*\$20 a TB/)]]);
  });
});

describe("finding a deployment", () => {
  test.each([
    [refusal(404, "ResourceNotFoundException"), /no Hibana deployment named "test" in us-east-1.*hibana deploy/],
    [refusal(403, "AccessDeniedException"), /grantDriver/],
    [refusal(403, "ExpiredTokenException"), /rejected the AWS credentials.*Renew/],
    [json({ Environment: { Error: { Message: "KMS" } } }), /cannot be read.*KMS key/],
    [json({ Environment: { Variables: { HIBANA_PROTOCOL: "0" } } }), /speaks protocol 0/],
  ])("fails with the remedy (%#)", async (answer, message) => {
    await scriptLambda(answer);
    await expect(findDeployment("test")).rejects.toThrow(message);
  });
});
