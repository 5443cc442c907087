// Streams: a running count beside Spark, the cost of a late batch against an early one, and what a small change writes.
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { type Context, createContext } from "hibana";
import { seededRandom } from "../src/core/random.ts";
import { sequence } from "../src/core/sequence.ts";
import { MB } from "../src/core/units.ts";
import { hibanaProgram, pySpark } from "./engines.ts";
import { BENCH_FOLDER } from "./inputs.ts";
import { timedRun } from "./timed-run.ts";

/** The sizes are those at scale 1. Each user comes once in the first quarter of the events, and then at random. */
const RUNNING_COUNT = { users: 1_000_000, eventsPerUser: 4, batches: 20 };
/** One batch's time is too noisy to compare, so a span of batches stands for it: those from 10, and those up to the last. */
const LONG_RUN = { batches: 1000, users: 100_000, eventsPerBatch: 1000, early: 10, span: 30 };
const SMALL_CHANGES = { keys: 10_000_000, changedKeys: 1000, batches: 30 };

export async function stream(scale: number): Promise<void> {
  mkdirSync(BENCH_FOLDER, { recursive: true });
  for (const measure of [besideSpark, longRun, smallChanges]) {
    const folder = mkdtempSync(join(BENCH_FOLDER, "stream-"));
    try {
      await measure(folder, scale);
    } finally {
      rmSync(folder, { recursive: true });
    }
  }
}

async function besideSpark(folder: string, scale: number): Promise<void> {
  const { batches, eventsPerUser } = RUNNING_COUNT;
  const users = Math.ceil(RUNNING_COUNT.users * scale);
  const perFile = Math.ceil((users * eventsPerUser) / batches);
  const random = seededRandom(1);
  const inputs = writeFiles(folder, batches, perFile, (row) =>
    eventOf(row < users ? row : Math.floor(random() * users), row),
  );
  const ours = await timedRun(hibanaProgram("stream.mjs"), { workload: "count", inputs, rounds: 1 });
  const theirs = await timedRun(pySpark("stream.py"), { workload: "count", inputs, rounds: 2 });
  if (ours.answer !== theirs.answer) throw new Error(`Hibana gave ${ours.answer}, and Spark ${theirs.answer}`);
  const [seconds, peerSeconds] = [ours.lastRoundSeconds, theirs.lastRoundSeconds];
  console.log(
    `running count of ${users.toLocaleString("en")} keys in ${batches} batches: Hibana ${seconds.toFixed(1)} s, ` +
      `warm Spark ${peerSeconds.toFixed(1)} s, ratio ${(peerSeconds / seconds).toFixed(2)}. Same answers: ${ours.answer}`,
  );
}

async function longRun(folder: string, scale: number): Promise<void> {
  const { users, eventsPerBatch, early, span } = LONG_RUN;
  const last = Math.max(Math.ceil(LONG_RUN.batches * scale), early + 2 * span);
  const random = seededRandom(2);
  const input = writeFiles(folder, last + 1, eventsPerBatch, (row) => eventOf(Math.floor(random() * users), row));
  const dir = join(folder, "stream");
  const spans = [early, last - span].map((first) => ({ first, copy: join(folder, `at-${first}`), ms: 0, heapMb: 0 }));
  let sinceMs = 0;
  await withContext((sc) =>
    countUsers(sc, { dir, input }, (id) => {
      const tookMs = performance.now() - sinceMs;
      for (const each of spans) {
        if (id === each.first) cpSync(dir, each.copy, { recursive: true });
        if (id > each.first && id <= each.first + span) each.ms += tookMs / span;
        if (id === each.first + span) each.heapMb = liveHeapBytes() / MB;
      }
      sinceMs = performance.now();
    }),
  );
  const requests = requestsOnS3(
    input,
    span,
    spans.map(({ copy }) => copy),
  );
  const change = ([before, after]: number[], unit: string): string =>
    `${(after / before).toFixed(2)} (${before.toFixed(1)} to ${after.toFixed(1)}${unit})`;
  const [times, heaps] = [spans.map(({ ms }) => ms), spans.map(({ heapMb }) => heapMb)];
  console.log(
    `the ${span} batches before batch ${last} over those from batch ${early}: time ${change(times, " ms")}, ` +
      `S3 requests ${change(requests, "")}, driver heap ${change(heaps, " MB")}`,
  );
}

/** Only S3 has requests, and LocalStack is too slow for the whole run. So copies of the stream go on there for a span. */
function requestsOnS3(input: string, batches: number, dirs: readonly string[]): number[] {
  const program = fileURLToPath(new URL("stream-requests.ts", import.meta.url));
  const command = [process.execPath, ...process.execArgv, program, input, String(batches), ...dirs];
  const printed = execFileSync("npm", ["run", "--silent", "localstack", "--", ...command], { encoding: "utf8" });
  return JSON.parse(printed);
}

async function smallChanges(folder: string, scale: number): Promise<void> {
  const { batches } = SMALL_CHANGES;
  const [keys, changedKeys] = [SMALL_CHANGES.keys, SMALL_CHANGES.changedKeys].map((count) => Math.ceil(count * scale));
  const random = seededRandom(3);
  const input = writeFiles(folder, batches + 1, 1, () => ({}));
  const dir = join(folder, "stream");
  const sizes = new Map<string, number>();
  /** A file outlives the batch after its own, so none is missed. */
  const bytesEverWritten = (): number => {
    for (const name of readdirSync(join(dir, "state"))) sizes.set(name, statSync(join(dir, "state", name)).size);
    return [...sizes.values()].reduce((sum, bytes) => sum + bytes, 0);
  };
  let [stateBytes, sinceMs] = [0, 0];
  await withContext((sc) =>
    sc.stream({ dir, input, maxFiles: 1 }, (batch) => {
      if (batch.id === 1) [stateBytes, sinceMs] = [bytesEverWritten(), performance.now()];
      else if (batch.id > 1) bytesEverWritten();
      const some = sequence(changedKeys).map(() => Math.floor(random() * keys));
      const users = batch.id === 0 ? sc.range(0, keys, 1, 8) : sc.parallelize(some, 1);
      const ones = users.map((user): [string, number] => [`user-${user}`, 1]);
      batch.reduceByKey("counts", ones, (a, b) => a + b);
    }),
  );
  const batchBytes = (bytesEverWritten() - stateBytes) / batches;
  console.log(
    `changing ${changedKeys.toLocaleString("en")} of ${keys.toLocaleString("en")} keys, on average over ${batches} ` +
      `batches: writes ${((100 * batchBytes) / stateBytes).toFixed(3)}% of the state ` +
      `(${(batchBytes / 1024).toFixed(1)} KB of ${(stateBytes / MB).toFixed(1)} MB), ` +
      `and takes ${((performance.now() - sinceMs) / batches).toFixed(0)} ms`,
  );
}

/** Keeps a count of each user's events, one file a batch. */
export function countUsers(
  sc: Context,
  options: { dir: string; input: string; signal?: AbortSignal },
  onBatch: (id: number) => void,
): Promise<unknown> {
  return sc.stream({ ...options, maxFiles: 1 }, (batch) => {
    onBatch(batch.id);
    const ones = sc.jsonFile<{ user: string }>(batch.files).map(({ user }): [string, number] => [user, 1]);
    batch.reduceByKey("counts", ones, (a, b) => a + b);
  });
}

export async function withContext(body: (sc: Context) => Promise<unknown>): Promise<void> {
  const sc = await createContext({ backend: "local", parallelism: 2, progress: false });
  try {
    await body(sc);
  } finally {
    await sc.stop();
  }
}

function eventOf(user: number, row: number): object {
  return { user: `user-${user}`, page: `/page/${row % 1000}`, time: 1_767_225_600_000 + row };
}

/** Writes files of JSON lines, and gives their folder. */
function writeFiles(folder: string, files: number, lines: number, recordOf: (row: number) => object): string {
  const input = join(folder, "input");
  mkdirSync(input);
  for (let file = 0; file < files; file++) {
    const text = sequence(lines, file * lines).map((row) => `${JSON.stringify(recordOf(row))}\n`);
    writeFileSync(join(input, `${String(file).padStart(5, "0")}.json`), text.join(""));
  }
  return input;
}

function liveHeapBytes(): number {
  setFlagsFromString("--expose-gc");
  runInNewContext("gc")();
  return process.memoryUsage().heapUsed;
}
