// From the tarball to programs that run without the machine that started them.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CreateSecretCommand, SecretsManagerClient } from "@aws-sdk/client-secrets-manager";
import { afterAll, beforeAll, expect, test } from "vitest";
import { HibanaStack } from "../../cdk/index.ts";
import type { Run } from "../../src/runs/run-store.ts";
import { AnyStore } from "../../src/storage/any-store.ts";
import { allowedBy, code, newApp } from "../cdk/templates.ts";
import { start, succeed, writeFiles } from "../cli/commands.ts";
import { installTarball, npmInstall } from "../package/install.ts";
import { neededForS3, refusedBy } from "./support/permissions.ts";
import { watchRequests } from "./support/request-log.ts";

const log = watchRequests();
const store = new AnyStore();
const NAME = "submitting";
const SECRET = "correct-horse";
const PATIENTLY = { timeout: 200_000, interval: 1000 };

const START =
  'import { createContext } from "hibana";\nconst sc = await createContext({ env: { KEY: process.env.KEY } });';
const PROGRAMS = {
  "words.ts": 'import _ from "lodash";\nexport const camel = (text: string) => _.camelCase(text);',
  "job.ts": `${START}
    import { camel } from "./words.ts";
    const words = sc.parallelize(process.argv.slice(2), 1).map((text) => camel(text) + process.env.KEY?.length);
    console.log((await words.collect()).join(), process.env.KEY);
    await sc.range(0, 1, 1, 1).foreach(() => {
      throw new Error("boom");
    });`,
  "endless.ts": `${START}
    console.log("started");
    await sc.range(0, 1, 1, 1).foreach(() => new Promise((resolve) => setTimeout(resolve, 600_000)));`,
  // Its parent is the driver function's handler.
  "crash.ts": `${START}
    await new Promise((resolve) => setTimeout(resolve, 3000));
    process.kill(process.ppid, "SIGKILL");
    await new Promise((resolve) => setTimeout(resolve, 600_000));`,
  "stream.ts": `${START}
    const lake = process.argv[2];
    const { files } = await sc.stream({ dir: lake + "/stream", input: lake + "/in" }, async (batch) => {
      await sc.textFile(batch.files).saveAsTextFile(lake + "/out", { append: true });
    });
    console.log(files);`,
};

const folder = mkdtempSync(join(tmpdir(), "hibana-submit-"));
let cwd: string;
let bucket: string;
let secretArn: string;

const command = (args: string[]) => [join(cwd, "node_modules/.bin/hibana"), ...args, "--name", NAME];
const hibana = (...args: string[]) => succeed(command(args), { cwd });
const attempt = (...args: string[]) => start(command(args), { cwd }).ended;
const runs = async (): Promise<Run[]> => JSON.parse(await hibana("runs", "--json"));
const textUnder = async (url: string) =>
  (await Promise.all((await store.list(url)).map((object) => store.read(object.url)))).join("");

beforeAll(async () => {
  cwd = await installTarball(folder);
  await npmInstall(cwd, "aws-cdk", "aws-cdk-lib", "constructs", "lodash");
  writeFiles(cwd, PROGRAMS);
  const secret = await new SecretsManagerClient().send(new CreateSecretCommand({ Name: NAME, SecretString: SECRET }));
  secretArn = secret.ARN as string;
  ({ bucket } = JSON.parse(await hibana("deploy", "--lanes", "1", "--secret", secretArn)));
}, 600_000);
afterAll(() => rm(folder, { recursive: true, force: true }));

// The schedule spends its time waiting for ticks, so the other runs go meanwhile.
test.concurrent("a schedule fires a stream twice, and each record is saved once", async ({ expect }) => {
  const lake = `s3://${bucket}/lake`;
  const saved = async () => {
    const parts = (await store.list(`${lake}/out`)).filter(({ url }) => url.includes("/part-"));
    return (await Promise.all(parts.map(({ url }) => store.read(url)))).join("").split("\n").filter(Boolean).sort();
  };
  await store.write(`${lake}/in/1.txt`, Buffer.from("a\nb\n"));
  await hibana("schedule", "copy", "stream.ts", lake, "--every", "1m");
  rmSync(join(cwd, "stream.ts"));
  expect(await hibana("schedule", "--list")).toMatch(/^copy +rate\(1 minute\) +stream\.mjs s3:/m);
  await expect.poll(saved, PATIENTLY).toEqual(["a", "b"]);
  await store.write(`${lake}/in/2.txt`, Buffer.from("c\n"));
  await expect.poll(saved, PATIENTLY).toEqual(["a", "b", "c"]);

  await hibana("schedule", "copy", "--remove");
  expect(await hibana("schedule", "--list", "--json")).toBe("[]\n");
  const succeeded = async () => (await runs()).filter((run) => run.schedule === "copy" && run.status === "succeeded");
  await expect.poll(async () => (await succeeded()).length, PATIENTLY).toBeGreaterThanOrEqual(2);
}, 600_000);

test.concurrent("a submitted program runs after its files are gone, and its error names its line", async ({
  expect,
}) => {
  const printed = await hibana("submit", "job.ts", "big data", "--secret", `KEY=${secretArn}`);
  for (const file of ["job.ts", "words.ts"]) rmSync(join(cwd, file));
  expect(printed).toMatch(/^[\w-]+\n$/);
  const id = printed.trim();
  const followed = await attempt("logs", id, "--follow");
  expect(followed).toEqual({ status: 1, stdout: "bigData13 ***\n", stderr: expect.stringContaining("job.ts:7") });

  const run = (await runs()).find((each) => each.id === id);
  expect(run).toMatchObject({ status: "failed", cause: expect.stringContaining("boom") });
  expect(run?.costUsd).toBeGreaterThan(0);
  expect(readFileSync((await hibana("report", id)).trim(), "utf8")).toContain("collect");
  expect(await textUnder(`s3://${bucket}/work/runs/${id}`)).not.toContain(SECRET);
}, 600_000);

test.concurrent("a run is cancelled, and its workers lose their lease", async ({ expect }) => {
  const id = (await hibana("submit", "endless.ts")).trim();
  const heartbeat = async () => JSON.parse(String(await store.read(`s3://${bucket}/work/runs/${id}/attempt-1.json`)));
  await expect.poll(async () => (await heartbeat()).leases, PATIENTLY).toHaveLength(1);
  const [lease] = (await heartbeat()).leases;
  expect(await store.stat(lease)).toBeDefined();
  await hibana("cancel", id);
  expect(await store.stat(lease)).toBeUndefined();
  const followed = await attempt("logs", id, "--follow");
  expect(followed).toEqual({ status: 1, stdout: "started\n", stderr: expect.stringContaining("cancelled") });
}, 600_000);

test.concurrent("a run whose function dies is retried as often as asked, and then shown as failed", async ({
  expect,
}) => {
  const { status, stdout, stderr } = await attempt("submit", "crash.ts", "--retries", "1", "--follow");
  expect([status, stderr]).toEqual([1, expect.stringContaining("failed. The driver function died")]);
  expect((await runs()).find(({ id }) => stdout.startsWith(id))).toMatchObject({ status: "failed", attempts: 2 });
}, 600_000);

test("the policies allow each S3 request of the driver function and of the commands", () => {
  const stack = new HibanaStack(newApp(), "Hibana", { code, driverCode: code });
  const allowed = (id: string) =>
    allowedBy(stack, id).map((line) => line.replace("<HibanaBucket>", `arn:aws:s3:::${bucket}`));
  const requests = log.s3Requests().filter((request) => request.bucket === bucket);
  const byDriver = requests.filter(({ functionName }) => functionName === `${NAME}-driver`);
  // The deployment and this test have made requests too: to the bucket itself, the lake and a lease.
  const byCommands = requests.filter(({ functionName, key, operation }) => {
    return !functionName && !/Bucket|PublicAccess/.test(operation) && !/^(lake|work\/leases)\//.test(key);
  });
  for (const [policy, made] of [
    ["HibanaDriverRoleDefaultPolicy", byDriver],
    ["SubmitPolicy", byCommands],
  ] as const) {
    expect(made.length).toBeGreaterThan(10);
    expect(refusedBy(allowed(policy), made.flatMap(neededForS3))).toEqual([]);
  }
  expect(refusedBy(allowed("SubmitPolicy"), byDriver.flatMap(neededForS3)).join("\n")).toMatch(/GetObject .*lake/);
});
