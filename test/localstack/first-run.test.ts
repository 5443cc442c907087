// A new user's first minutes, in order: from an empty folder to a job on Lambda, and back.
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { GetFunctionConfigurationCommand, LambdaClient, PutFunctionConcurrencyCommand } from "@aws-sdk/client-lambda";
import { ListObjectsV2Command, S3Client } from "@aws-sdk/client-s3";
import { afterAll, beforeAll, expect, test } from "vitest";
import { type Place, start, succeed } from "../cli/commands.ts";
import { installTarball, npmInstall } from "../package/install.ts";
import { watchRequests } from "./support/request-log.ts";

const log = watchRequests();
const NAME = "first-run";
/** One that has not been bootstrapped. */
const region = "eu-west-1";
const lambda = new LambdaClient({ region });

const folder = mkdtempSync(join(tmpdir(), "hibana-first-run-"));
let place: Place;
let bucket: string;

const command = (args: string[]) => [join(place.cwd, "node_modules/.bin/hibana"), ...args];
const hibana = (...args: string[]) => succeed(command(args), place);
const attempt = (...args: string[]) => start(command(args), place).ended;

async function keysInBucket() {
  const { Contents = [] } = await new S3Client({ region }).send(new ListObjectsV2Command({ Bucket: bucket }));
  return Contents.map(({ Key }) => Key);
}

beforeAll(async () => {
  const cwd = await installTarball(folder);
  await npmInstall(cwd, "--save-dev", "aws-cdk", "aws-cdk-lib", "constructs");
  cpSync(join(cwd, "node_modules/hibana/examples"), cwd, { recursive: true });
  const TMPDIR = join(folder, "tmp");
  mkdirSync(TMPDIR);
  const unset = { HIBANA_BACKEND: undefined, HIBANA_NAME: undefined, AWS_DEFAULT_REGION: undefined };
  place = { cwd, env: { ...unset, AWS_REGION: region, TMPDIR } };
}, 600_000);
afterAll(() => rm(folder, { recursive: true, force: true }));

test("doctor says to deploy", async () => {
  const { status, stdout } = await attempt("doctor", "--name", NAME);
  expect(status).toBe(1);
  expect(stdout).toMatch(/^FAIL +deployment .*hibana deploy/m);
});

test("deploy bootstraps the Region, and a second deploy keeps the first one's settings", async () => {
  const first = JSON.parse(await hibana("deploy", "--name", NAME, "--lanes", "2", "--read", "s3://logs/l'été,1"));
  expect(first).toMatchObject({ name: NAME, region, lanes: 2, driverPolicyArn: expect.stringMatching(/^arn:/) });
  bucket = first.bucket;

  const second = JSON.parse(await hibana("deploy", "--name", NAME, "--write", "s3://reports"));
  expect(second).toMatchObject({ bucket, lanes: 2, read: ["s3://logs/l'été,1"], write: ["s3://reports"] });
}, 600_000);

test.each(["deploy", "destroy"])("%s leaves a stack that is not Hibana's alone", async (verb) => {
  const { status, stderr } = await attempt(verb, "--name", "CDKToolkit");
  expect([status, stderr]).toEqual([1, expect.stringContaining("was not made by hibana deploy")]);
});

test("doctor finds all well", async () => {
  const lines = (await hibana("doctor", "--name", NAME)).trim().split("\n");
  expect(lines.map((line) => line.split(/ {2,}/, 2).join(": "))).toEqual(
    ["credentials", "deployment", "protocol", "concurrency", "reservations", "round trip"].map((each) =>
      // LocalStack's concurrency fits the machine, and so may be low.
      each === "concurrency" ? expect.stringMatching(/^(ok|warn): concurrency$/) : `ok: ${each}`,
    ),
  );
});

test("the example runs on Lambda, and has a report", async () => {
  await hibana("run", "sessionize-sample.ts", "data");
  const before = log.invocations().length;
  const output = `s3://${bucket}/sessions`;
  const stdout = await hibana("run", "sessionize.ts", "data", output, "--backend", "lambda", "--name", NAME);
  expect(stdout).toBe(`Wrote 1200 sessions to ${output}; skipped 3 malformed lines.\n`);
  expect(
    log
      .invocations()
      .slice(before)
      .map(({ functionName }) => functionName),
  ).toContain(`${NAME}-worker-0`);

  const page = readFileSync((await hibana("report")).trim(), "utf8");
  expect(page).toMatch(/^<!doctype html>[\s\S]*saveAsParquetFile/);
});

test("doctor finds a function that may never run", async () => {
  const FunctionName = `${NAME}-worker-1`;
  await lambda.send(new PutFunctionConcurrencyCommand({ FunctionName, ReservedConcurrentExecutions: 0 }));
  const { status, stdout } = await attempt("doctor", "--name", NAME);
  expect(status).toBe(1);
  expect(stdout).toMatch(/^FAIL +reservations .*delete-function-concurrency --function-name first-run-worker-1$/m);
});

test("destroy removes the functions and keeps the data", async () => {
  const keys = await keysInBucket();
  expect(keys).toContain("sessions/_SUCCESS");
  const { status, stderr } = await attempt("destroy", "--name", NAME);
  expect([status, stderr]).toEqual([0, expect.stringContaining(`--bucket ${bucket}`)]);

  const lookUp = new GetFunctionConfigurationCommand({ FunctionName: `${NAME}-worker-0` });
  await expect(lambda.send(lookUp)).rejects.toMatchObject({ name: "ResourceNotFoundException" });
  expect(await keysInBucket()).toEqual(keys);
  expect(readdirSync(join(folder, "tmp")).filter((name) => name.startsWith("hibana"))).toEqual([]);
}, 600_000);
