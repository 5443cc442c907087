// Packages that run from their own files, on one warm function with the least /tmp.
import { mkdtempSync, truncateSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { HibanaStack } from "../../cdk/index.ts";
import { findDeployment } from "../../src/executors/lambda/find-deployment.ts";
import { AnyStore } from "../../src/storage/any-store.ts";
import { allowedBy, code, newApp } from "../cdk/templates.ts";
import { installRealPackages, JOB_OUTPUT } from "../package/real-packages.ts";
import { packageAt, projectWith, wordsAt } from "../packages/projects.ts";
import { deploy } from "./support/deploy.ts";
import { neededForS3, refusedBy } from "./support/permissions.ts";
import { watchRequests } from "./support/request-log.ts";

// First, because it refuses to go on outside `npm run localstack`.
watchRequests();

const NAME = "packages";
const OPEN = `const open = (env) => createContext({ name: "${NAME}", parallelism: 1, progress: false, maxAttempts: 1, env });`;
const folder = mkdtempSync(join(tmpdir(), "hibana-real-"));
afterAll(() => rm(folder, { recursive: true, force: true }));

let deploying: Promise<void> | undefined;
const deployed = () => (deploying ??= deploy(NAME, "lanes=1", "storage=512"));

function watchArchives() {
  const log = watchRequests();
  const requests = () => log.s3Requests().filter(({ key }) => key.startsWith("work/packages/"));
  const keysOf = (operation: RegExp) =>
    requests()
      .filter((each) => operation.test(each.operation))
      .map(({ key }) => key);
  return {
    log,
    requests,
    stored: () => keysOf(/^(PutObject|CompleteMultipartUpload)$/),
    fetched: () => keysOf(/^GetObject$/),
  };
}

test("contexts share a package's files, but neither its state nor the variables that it read", async () => {
  await deployed();
  const state = "let calls = 0; const key = process.env.KEY;";
  const { run } = projectWith({
    ...packageAt("node_modules/common", { "index.js": `${state} exports.a = () => __dirname && key + ++calls;` }),
    ...packageAt(
      "node_modules/modern",
      { "index.js": `${state} export const b = () => import.meta.url && key + ++calls;` },
      { type: "module" },
    ),
  });
  const archives = watchArchives();
  const body = `const [first, second] = [await open({ KEY: "x" }), await open({ KEY: "y" })];
    const results = [];
    for (const context of [first, second, first]) results.push(await onWorker(() => a() + b(), context));
    await Promise.all([first.stop(), second.stop()]);
    return results;`;
  expect(await run(`import { a } from "common"; import { b } from "modern"; ${OPEN}`, body)).toEqual([
    "x1x1",
    "y1y1",
    "x2x2",
  ]);
  expect(archives.stored()).toHaveLength(2);
  expect(archives.fetched().sort()).toEqual(archives.stored().sort());
});

test("an archive that is damaged in the bucket is stored again", async () => {
  await deployed();
  const { run } = projectWith(wordsAt("node_modules/words", "mended"));
  const archives = watchArchives();
  // The usual deployment shows the archive's name, before any function of this one has seen it.
  await run(`import { word } from "words";`, "return onWorker(word);");
  const url = `s3://${(await findDeployment(NAME)).bucket}/${archives.stored()[0]}`;
  await new AnyStore().write(url, Buffer.from("damaged"));
  const body = "const other = await open(); return onWorker(word, other).finally(() => other.stop());";
  expect(await run(`import { word } from "words"; ${OPEN}`, body)).toBe("mended");
  expect(archives.stored()).toHaveLength(3);
});

test("a package that does not fit /tmp is refused before the first task of an earlier stage", async () => {
  await deployed();
  const { cwd, run } = projectWith(wordsAt("node_modules/words"));
  const huge = join(cwd, "node_modules/words/huge.bin");
  writeFileSync(huge, "");
  truncateSync(huge, 300 * 2 ** 20);
  const { log, stored } = watchArchives();
  const body = `const small = await open();
    const sums = small.range(0, 10).map((n) => [n % 2, n]).reduceByKey((a, b) => a + b);
    return sums.mapValues(() => word()).collect().catch((error) => error.message).finally(() => small.stop());`;
  expect(await run(`import { word } from "words"; ${OPEN}`, body)).toMatch(/301 MB.*only 256 MB.*--storage 602/);
  // The one invocation asked what the function runs on.
  expect([log.invocations().length, stored()]).toEqual([1, []]);
});

test("sharp and geoip-lite run from the tarball, are stored once, and can be submitted", async () => {
  await deployed();
  const { hibana } = await installRealPackages(folder);
  const first = watchArchives();
  expect(await hibana("run", "--name", NAME, "job.mts")).toBe(JOB_OUTPUT);
  expect(first.stored().length).toBeGreaterThan(2);
  expect(new Set(first.stored()).size).toBe(first.stored().length);

  const again = watchArchives();
  expect(await hibana("run", "--name", NAME, "job.mts")).toBe(JOB_OUTPUT);
  expect(again.stored()).toEqual([]);
  const environments = new Set(first.log.invocations().map(({ pid }) => pid)).size;
  // A read that is slow to start is sent twice, so a few archives may be asked for once more.
  expect(first.fetched().length).toBeLessThan(first.stored().length * (environments + 1));

  const submitting = watchArchives();
  expect(await hibana("submit", "job.mts", "--follow", "--name", NAME)).toContain(JOB_OUTPUT);
  expect(submitting.stored()).toHaveLength(1);
  const byCommand = submitting.requests().filter(({ functionName }) => !functionName);
  const allowed = allowedBy(new HibanaStack(newApp(), "Hibana", { code, driverCode: code }), "SubmitPolicy");
  const inBucket = allowed.map((line) => line.replace("<HibanaBucket>", `arn:aws:s3:::${byCommand[0].bucket}`));
  expect(refusedBy(inBucket, byCommand.flatMap(neededForS3))).toEqual([]);
}, 900_000);
