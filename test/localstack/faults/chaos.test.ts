import { DeleteObjectCommand, PutObjectCommand } from "@aws-sdk/client-s3";
import type { Context } from "hibana";
import { expect, onTestFinished, test, vi } from "vitest";
import { seededRandom } from "../../../src/core/random.ts";
import { isRunning } from "../../faults/processes.ts";
import { newContext } from "../../support/contexts.ts";
import { contentsOf, newDeployment, s3 } from "./cloud.ts";
import { FAULTS, type ProxiedRequest, startProxy } from "./proxy.ts";

const FAULT_SHARE = 0.2;
/** Under `maxAttempts`: a task whose worker dies every time is rightly given up. */
const KILLS_IN_JOB = 2;
const DELETIONS_IN_JOB = 3;
const ROWS = 24_000;

const words = Array.from({ length: 2 * ROWS }, (_, index) => `word${(index * index) % 9973}`);
const numbers = Array.from({ length: ROWS }, (_, index) => index);
const scrambled = (x: number) => (x * 7919) % 24_001;
const byKey = (a: [number, unknown], b: [number, unknown]) => a[0] - b[0];

async function countWords(sc: Context, bucket: string) {
  const counts = sc
    .textFile(`s3://${bucket}/words.txt`, { minPartitions: 4 })
    .flatMap((line) => line.split(" "))
    .map((word) => [word, 1])
    .reduceByKey((a, b) => a + b, 3);
  const expected = new Map<string, number>();
  for (const word of words) expected.set(word, (expected.get(word) ?? 0) + 1);
  expect((await counts.collect()).sort()).toEqual([...expected].sort());
}

async function join(sc: Context) {
  const left = sc.range(0, ROWS, 1, 4).map((x) => [x, scrambled(x)]);
  const right = sc.range(0, ROWS, 2, 3).map((x) => [x, `right ${x}`]);
  const expected = numbers.filter((x) => x % 2 === 0).map((x) => [x, [scrambled(x), `right ${x}`]]);
  expect((await left.join(right, 3).collect()).sort(byKey)).toEqual(expected);
}

async function sortAndSave(sc: Context, bucket: string) {
  const sorted = sc
    .range(0, ROWS, 1, 4)
    .map((x) => [scrambled(x), x])
    .sortByKey(true, 3);
  await sorted.values().saveAsTextFile(`s3://${bucket}/sorted`);
  const expected = [...numbers].sort((a, b) => scrambled(a) - scrambled(b));
  expect(await sc.textFile(`s3://${bucket}/sorted`).map(Number).collect()).toEqual(expected);
}

test("word count, join and sort are right while requests fail, functions die and shuffle objects vanish", async () => {
  const random = seededRandom(Number(process.env.CHAOS_SEED ?? 1));
  const done = { faults: 0, kills: 0, deletions: 0 };
  let allowed = { kills: 0, deletions: 0 };

  async function disturb({ method, path }: ProxiedRequest) {
    const [, Key] = /^\/[^/]+\/([^?]*\/shuffle-[^?]*)/.exec(path) ?? [];
    if (Key && method === "PUT" && done.kills < allowed.kills) {
      const pid = log
        .invocations()
        .map((each) => each.pid)
        .findLast(isRunning);
      if (pid && process.kill(pid, "SIGKILL")) done.kills++;
    }
    if (Key && method === "GET" && done.deletions < allowed.deletions) {
      done.deletions++;
      await s3.send(new DeleteObjectCommand({ Bucket: bucket, Key }));
    }
    if (random() >= FAULT_SHARE) return undefined;
    return FAULTS[done.faults++ % FAULTS.length];
  }

  const proxy = await startProxy(disturb);
  const { name, bucket, watch } = await newDeployment({ variables: { AWS_ENDPOINT_URL_S3: proxy } });
  const log = watch();
  const Body = words.map((word, index) => word + (index % 8 === 7 ? "\n" : " ")).join("");
  await s3.send(new PutObjectCommand({ Bucket: bucket, Key: "words.txt", Body }));
  vi.stubEnv("AWS_ENDPOINT_URL", proxy);
  onTestFinished(() => void vi.unstubAllEnvs());

  const sc = await newContext({ name, parallelism: 4 });
  for (const job of [countWords, join, sortAndSave]) {
    allowed = { kills: done.kills + KILLS_IN_JOB, deletions: done.deletions + DELETIONS_IN_JOB };
    await job(sc, bucket);
    expect(done).toMatchObject(allowed);
  }
  await sc.stop();

  expect(done.faults).toBeGreaterThan(2 * FAULTS.length);
  const output = ["_SUCCESS", "part-00000", "part-00001", "part-00002"].map((file) => `sorted/${file}`);
  const keys = (await contentsOf(bucket)).map((key) => key.replace(/-[0-9a-f]{32}$/, ""));
  expect(keys).toEqual([...output, "words.txt"]);
}, 600_000);
