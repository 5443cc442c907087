import { randomBytes } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { BATCH_RECORDS, type Batch, type Batches } from "../../src/core/batches.ts";
import { NO_CLASSES } from "../../src/core/class-registry.ts";
import { RangePartitioner } from "../../src/core/partitioner.ts";
import { MemoryBudget } from "../../src/kernels/memory-budget.ts";
import { sortByKey } from "../../src/kernels/sort.ts";
import { SpillSpace } from "../../src/kernels/spill-space.ts";
import type { MapOutput } from "../../src/plan/shuffle-output.ts";
import { readShuffle } from "../../src/shuffle/read-shuffle.ts";
import { type Bucketing, writeMapOutput } from "../../src/shuffle/write-map-output.ts";
import { DiskStore } from "../../src/storage/disk-store.ts";
import { drawSample } from "../../src/worker/run/summaries.ts";

const RECORD_BYTES = 100;
const KEY_BYTES = 10;
const RECORDS = BATCH_RECORDS * Math.ceil(640_000 / BATCH_RECORDS);
const BUCKETS = 64;
const PARTITIONS_OF_A_TB = 7451;

/** Lines of 100 bytes with random keys and values, a batch to a chunk. */
function randomChunks(): Buffer[] {
  const line = (): string => `${randomBytes(75).toString("base64").slice(1)}\n`;
  return Array.from({ length: RECORDS / BATCH_RECORDS }, () =>
    Buffer.from(Array.from({ length: BATCH_RECORDS }, line).join("")),
  );
}

async function* parse(chunks: readonly Buffer[]): AsyncGenerator<Batch> {
  for (const chunk of chunks) {
    const lines = chunk.toString("utf8", 0, chunk.length - 1).split("\n");
    yield lines.map((line) => [line.slice(0, KEY_BYTES), line.slice(KEY_BYTES)]);
  }
}

function randomRanges(buckets: number): Bucketing {
  const bounds = Array.from({ length: buckets - 1 }, () => randomBytes(9).toString("base64")).sort();
  return { kind: "partitioner", partitioner: new RangePartitioner(bounds, true) };
}

async function drain(batches: Batches, each?: (batch: Batch) => unknown): Promise<void> {
  for await (const batch of batches) each?.(batch);
}

/** The lesser of two runs, in nanoseconds for each byte of text. */
async function cpuOf(work: () => Promise<unknown>): Promise<number> {
  const runs: number[] = [];
  while (runs.length < 2) {
    const before = process.cpuUsage();
    await work();
    const { user, system } = process.cpuUsage(before);
    runs.push(((user + system) * 1000) / (RECORDS * RECORD_BYTES));
  }
  return Math.min(...runs);
}

/** Runs the engine's own kernels over one partition of a sort, and prints the figures for cpu-costs.ts. */
async function measure(folder: string): Promise<Record<string, number>> {
  const store = new DiskStore();
  const context = {
    store,
    classes: NO_CLASSES,
    signal: new AbortController().signal,
    memory: new MemoryBudget(512 * 2 ** 20),
    spill: new SpillSpace({ store, classes: NO_CLASSES, folder }),
  };
  const chunks = randomChunks();
  const url = join(folder, "map-output");
  let output!: MapOutput;
  const write = async (records: Batches, to: string, buckets = BUCKETS): Promise<MapOutput> =>
    writeMapOutput(records, { bucketing: randomRanges(buckets), url: to, inlineBytes: 0, compress: true }, context);
  const read = (): Batches => {
    const block = { map: 0, data: url, start: 0, end: output.offsets[BUCKETS], needsFilter: false };
    return readShuffle([block], { partition: 0, numPartitions: 1 }, context);
  };
  const format = (batch: Batch): Buffer => Buffer.from((batch as string[][]).map(([k, v]) => k + v).join("\n"));
  const task = { id: 0, partition: 0, attempt: 0, recipes: [] };
  return {
    sample: await cpuOf(() => drawSample(parse(chunks), { count: 60, seed: 1, keysOnly: true }, task)),
    map: await cpuOf(async () => {
      output = await write(parse(chunks), url);
    }),
    // A merge level could copy blocks only if map tasks cut one for each final partition, which costs this.
    "map into every partition": await cpuOf(() => write(parse(chunks), `${url}-fine`, PARTITIONS_OF_A_TB)),
    merge: await cpuOf(() => write(read(), `${url}-merged`)),
    reduce: await cpuOf(() => drain(sortByKey(read(), true, context), format)),
    storedShare: output.offsets[BUCKETS] / (RECORDS * RECORD_BYTES),
  };
}

async function main(): Promise<void> {
  const folder = await mkdtemp(join(tmpdir(), "hibana-cpu-"));
  try {
    console.table(await measure(folder));
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

main();
