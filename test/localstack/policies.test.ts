import { randomBytes } from "node:crypto";
import { CreateBucketCommand, S3Client } from "@aws-sdk/client-s3";
import { type Context, createContext } from "hibana";
import { beforeAll, describe, expect, test } from "vitest";
import { HibanaStack } from "../../cdk/index.ts";
import { NO_CLASSES } from "../../src/core/class-registry.ts";
import { findDeployment } from "../../src/executors/lambda/find-deployment.ts";
import { SpillSpace } from "../../src/kernels/spill-space.ts";
import { PROTOCOL_VERSION } from "../../src/plan/deployment.ts";
import { AnyStore } from "../../src/storage/any-store.ts";
import { KeyLayout } from "../../src/storage/key-layout.ts";
import { allowedBy, code, newApp } from "../cdk/templates.ts";
import { newProject } from "../cli/commands.ts";
import { newContext, newFolder } from "../support/contexts.ts";
import { neededForLambda, neededForS3, refusedBy } from "./support/permissions.ts";
import { relay } from "./support/relay.ts";
import { watchRequests } from "./support/request-log.ts";

// First, because it refuses to go on outside `npm run localstack`, where the clients would reach AWS.
watchRequests();
const store = new AnyStore();

const INPUT = "s3://policies-in/logs";
const OUTPUT = "s3://policies-out/daily";
const MB = 1024 * 1024;
let bucket: string;

beforeAll(async () => {
  ({ bucket } = await findDeployment("hibana"));
  for (const Bucket of ["policies-in", "policies-out"]) await new S3Client().send(new CreateBucketCommand({ Bucket }));
  for (const name of ["a.txt", "b.txt"]) await store.write(`${INPUT}/${name}`, Buffer.from("x\ny\nx\n"));
});

/** What the policies of a deployment with these grants allow, in the names that this one has. */
function policies(grants: { read?: string[]; write?: string[] }) {
  const stack = new HibanaStack(newApp(), "Hibana", { code, driverCode: code, ...grants });
  const allowed = (id: string) =>
    allowedBy(stack, id).map((line) =>
      line.replace("<HibanaBucket>", `arn:aws:s3:::${bucket}`).replace(/<HibanaWorker(\d+)>/, "hibana-worker-$1"),
    );
  return { worker: allowed("HibanaRoleDefaultPolicy"), driver: allowed("DriverPolicy") };
}

async function runJobsOfEveryKind(sc: Context) {
  const lines = sc.textFile(INPUT);
  expect(await sc.textFile([`${INPUT}/a.txt`, `${INPUT}/b*`]).count()).toBe(6);

  const noise = () => randomBytes(3 * MB);
  const large = sc.broadcast(noise());
  const heavy = sc.range(0, 4, 1, 2).map((n) => [n, Buffer.concat([large.value.subarray(0, 1), noise()])] as const);
  expect(await heavy.partitionBy(2).collect()).toHaveLength(4);
  expect(await sc.parallelize([noise(), noise()], 1).count()).toBe(2);

  const replicated = lines.map((line) => ({ line, n: 1 })).persist("MEMORY_AND_DISK_SER_2");
  await replicated.saveAsParquetFile(`${OUTPUT}/lines`, { partitionBy: ["line"] });
  await replicated.saveAsJsonFile(`${OUTPUT}/lines`, { overwrite: "all" });
  await replicated.unpersist();
  await heavy.saveAsObjectFile(`s3://${bucket}/policies/heavy`);
  await lines.saveAsTextFile(`${newFolder()}/relayed`);

  const checkpointed = lines.map((line) => line.length).checkpoint("policies");
  expect(await checkpointed.sum()).toBe(6);
  expect(await checkpointed.count()).toBe(6);
}

/** One task has staged its file, and the other has begun its own, when the job is cancelled. */
async function cancelASave() {
  const cancel = new AbortController();
  const sc = await createContext({ progress: false, signal: cancel.signal });
  sc.on("taskEnd", () => cancel.abort());
  const endless = sc.source({
    partitions: 2,
    async *read(partition, { signal }) {
      yield "first";
      if (partition === 1) await new Promise((resolve) => signal.addEventListener("abort", resolve));
    },
  });
  await expect(endless.saveAsTextFile(`${OUTPUT}/cancelled`)).rejects.toMatchObject({ code: "CANCELLED" });
  await sc.stop();
}

/** What a task does once its /tmp is full, which LocalStack's never is. */
async function spillToS3(): Promise<string[]> {
  const log = watchRequests();
  const overflowFolder = `${new KeyLayout(`s3://${bucket}/work`, "0123456789abcdef").home(3)}/spill`;
  const options = { store, classes: NO_CLASSES, folder: newFolder(), overflowFolder, folderLimitBytes: 0 };
  const spills = new SpillSpace(options);
  for (const text of ["a", "b"]) await spills.write([Buffer.from(text)]);
  await spills.dispose();
  return log.s3Requests().flatMap(neededForS3);
}

test("the policies allow every call that drivers and workers make", async () => {
  const dead = new KeyLayout(`s3://${bucket}/work`, "fedcba9876543210");
  await store.write(dead.blockCopy(1, 0, 1), Buffer.from("left"));
  const unfinished = store.openWriter(dead.mapOutput(1, 5, 1));
  await unfinished.write(Buffer.from("left"));
  await unfinished.stage();
  const needed = { worker: await spillToS3(), driver: [] as string[] };

  const log = watchRequests();
  await relay("LAMBDA", ({ method, path }, passOn) => {
    needed.driver.push(neededForLambda(method, path));
    return passOn();
  });
  const { hibana } = newProject();
  const sc = await newContext();
  await runJobsOfEveryKind(sc);
  await cancelASave();
  expect(await hibana("doctor")).toMatchObject({ status: 0 });
  const { stdout } = await hibana("clean");
  await sc.stop();
  for (const request of log.s3Requests())
    needed[request.functionName ? "worker" : "driver"].push(...neededForS3(request));

  expect(stdout).toMatch(/^removed fedcba9876543210 /m);
  expect(stdout).toMatch(new RegExp(`^kept .* process ${process.pid} is running$`, "m"));
  expect([await store.list(dead.shardOf(0)), await store.listStaged(dead.shardOf(5))]).toEqual([[], []]);

  const granted = policies({ read: [INPUT], write: [OUTPUT] });
  const ungranted = policies({});
  const actions = (lines: string[]) => new Set(lines.map((line) => line.split(" ")[0]));
  for (const side of ["worker", "driver"] as const) {
    expect(refusedBy(granted[side], needed[side])).toEqual([]);
    const refused = refusedBy(ungranted[side], needed[side]).join("\n");
    expect(refused).toContain("s3:GetObject arn:aws:s3:::policies-in/logs/a.txt");
    expect(refused).toContain("s3:PutObject arn:aws:s3:::policies-out/daily/lines/");
  }
  // Only a versioned bucket needs the other two.
  const withVersions = [...needed.driver, "s3:ListBucketVersions", "s3:DeleteObjectVersion"];
  expect(actions(withVersions)).toEqual(actions(granted.driver));
  expect(refusedBy(granted.worker, needed.driver).join("\n")).toMatch(/DeleteObject .*policies-out/);
}, 600_000);

describe("a driver and a worker of different protocols", () => {
  const other = PROTOCOL_VERSION + 1;
  const refusal = {
    code: "DEPLOYMENT",
    message: expect.stringMatching(`protocol ${other}.*protocol ${PROTOCOL_VERSION}.*hibana deploy`),
  };

  test("are told apart when the context starts", async () => {
    await relay("LAMBDA", async (_, passOn) => {
      const answer = await passOn();
      return { ...answer, body: answer.body.toString().replace(/("HIBANA_PROTOCOL": ?)"\d+"/, `$1"${other}"`) };
    });
    await expect(createContext()).rejects.toMatchObject(refusal);
    expect(await newProject().hibana("doctor")).toMatchObject({ status: 1, stdout: refusal.message });
  });

  test("refuse each other's messages, when the function is replaced under a running program", async () => {
    const answers: unknown[] = [];
    const restamp = (body: Buffer | string) => JSON.stringify({ ...JSON.parse(body.toString()), protocol: other });
    await relay("LAMBDA", async ({ path, body }, passOn) => {
      if (!path.endsWith("/invocations")) return passOn();
      const answer = await passOn(restamp(body));
      answers.push(JSON.parse(answer.body.toString()));
      return { ...answer, body: restamp(answer.body) };
    });
    const sc = await newContext();
    await expect(sc.range(0, 1, 1, 1).count()).rejects.toMatchObject(refusal);
    expect(answers).toEqual([{ protocol: PROTOCOL_VERSION }]);
  });
});

describe("access denied names the grant", () => {
  const denied = (text: string) => ({ code: "ACCESS_DENIED", message: expect.stringContaining(text) });

  // Local workers run the same code as functions, and can be sent through the relay.
  test("for a worker's read and write", async () => {
    await relay("S3", ({ method, path }, passOn) => {
      const isWorkers = (method === "GET" && path.startsWith("/policies-in/logs/")) || path.includes("/denied/part-");
      return isWorkers ? { status: 403, headers: {}, body: "<Error><Code>AccessDenied</Code></Error>" } : passOn();
    });
    const sc = await newContext({ backend: "local", parallelism: 1 });
    await expect(sc.textFile(INPUT).count()).rejects.toMatchObject(denied(`hibana deploy --read ${INPUT}`));
    const save = sc.range(0, 1, 1, 1).saveAsTextFile(`${OUTPUT}/denied`);
    await expect(save).rejects.toMatchObject(denied(`hibana deploy --write ${OUTPUT}/denied`));
  });

  test.each(["configuration", "invocations"])("for a driver that is refused a function's %s", async (what) => {
    const refusal = { status: 403, headers: { "x-amzn-errortype": "AccessDeniedException" }, body: '{"Message":"No"}' };
    await relay("LAMBDA", ({ path }, passOn) => (path.endsWith(what) ? refusal : passOn()));
    const job = newContext().then((sc) => sc.range(0, 1, 1, 1).count());
    await expect(job).rejects.toMatchObject(denied("grantDriver"));
  });
});
