import { cloneValue, encodeValue } from "../../codec/value.ts";
import { watchingTies } from "../../core/date-order.ts";
import { HibanaError } from "../../core/errors.ts";
import { HashPartitioner, type Partitioner, RangePartitioner } from "../../core/partitioner.ts";
import { seededRandom } from "../../core/random.ts";
import { type Ranked, Ranking } from "../../core/ranking.ts";
import { sequence } from "../../core/sequence.ts";
import { readCopy } from "../../formats/stored-copy.ts";
import type { LogicalNode, Origin } from "../../plan/logical-node.ts";
import type { Partitioning } from "../../plan/partitioning.ts";
import type { StoredCopy } from "../../plan/persistence.ts";
import { partitionCount } from "../../plan/physical-node.ts";
import type { ShippedValue } from "../../plan/shipped-value.ts";
import type { DrawnSample } from "../../plan/sink.ts";
import { ALL_RECORDS } from "../../planner/requirements.ts";
import type { Driver } from "../driver.ts";
import type { Job } from "../job.ts";
import type { Shipping } from "../shipping.ts";

// These are the actions that bring records to the driver.

const TAKE_GROWTH = 4;
const MAX_PARTITIONS_AHEAD = 32;

export function collect<T>(job: Job, node: LogicalNode): Promise<T[]> {
  return job.run<T>(node, { type: "collect", maxBytes: job.maxResultBytes });
}

/** Runs one partition, then as many more as the yield so far suggests. */
export async function take<T>(job: Job, node: LogicalNode, count: number): Promise<T[]> {
  if (count === 0) return [];
  const planned = await job.plan(node, ALL_RECORDS);
  const partitions = partitionCount(planned);
  const stage = job.stage(planned, { type: "collect", maxBytes: job.maxResultBytes, limit: count });
  let taken: T[] = [];
  for (let scanned = 0; scanned < partitions && taken.length < count; ) {
    const stillNeeded = Math.ceil(((count - taken.length) * scanned) / Math.max(taken.length, Number.MIN_VALUE));
    const end = Math.min(partitions, scanned + Math.max(1, Math.min(stillNeeded, scanned * TAKE_GROWTH)));
    taken = taken.concat((await job.results<T>(stage, sequence(end - scanned, scanned))).flat());
    scanned = end;
  }
  return taken.slice(0, count);
}

export async function takeRanked<T>(
  job: Job,
  node: LogicalNode,
  count: number,
  reversed: boolean,
  keyFn?: ShippedValue,
): Promise<T[]> {
  if (count === 0) return [];
  return best(await job.run<Ranked>(node, { type: "smallest", count, keyFn, reversed }), count, reversed);
}

/** Every record draws a random number, and the lowest draws win: a uniform sample, in random order, in one pass. */
export async function takeSample<T>(
  job: Job,
  node: LogicalNode,
  count: number,
  repeats: boolean,
  seed: number,
): Promise<T[]> {
  if (count === 0) return [];
  const samples = await job.run<DrawnSample>(node, { type: "drawSample", count, seed, keysOnly: false });
  const distinct = best<T>(
    samples.flatMap(({ drawn }) => drawn),
    count,
    false,
  );
  if (!repeats || distinct.length === 0) return distinct;
  // Each pick is one of those already seen, with the chance that it would be, or else the next unseen one.
  const total = samples.reduce((sum, { records }) => sum + records, 0);
  const random = seededRandom(seed);
  let seen = 0;
  return Array.from({ length: count }, () => {
    const pick = Math.floor(random() * total);
    return pick < seen ? cloneValue(distinct[pick], job.classes) : distinct[seen++];
  });
}

/** With a partitioner, only the key's own partition runs. */
export async function lookup<V>(job: Job, node: LogicalNode, key: unknown, shipping: Shipping): Promise<V[]> {
  const sink = { type: "lookup", key: encodeValue(key, job.classes), maxBytes: job.maxResultBytes } as const;
  const planned = await job.plan(node, ALL_RECORDS);
  const partitions = partitionCount(planned);
  const partitioning = job.builder.decisions.partitioningOf(node);
  const isUsable = partitioning && isAsDefined(partitioning, shipping);
  const placed = watchingTies(() => (isUsable ? partitionerOf(partitioning).getPartition(key) : undefined));
  // Workers tell apart dates that the driver's copy of a custom partitioner does not.
  const partition = placed.hasFalseTie ? undefined : placed.value;
  if (partition !== undefined && !(Number.isInteger(partition) && partition >= 0 && partition < partitions)) {
    throw new HibanaError(
      "BAD_ARGUMENT",
      `getPartition gave ${partition}, not an integer from 0 to ${partitions - 1}.`,
    );
  }
  return (await job.results<V>(job.stage(planned, sink), partition === undefined ? undefined : [partition])).flat();
}

/** Holds one block at a time. Partitions are computed a few ahead, and wait in the work folder. */
export async function* stream<T>(driver: Driver, origin: Origin, node: LogicalNode): AsyncGenerator<T> {
  const job = driver.openJob(origin, "action");
  const { store, platform } = driver.backend;
  let copies: StoredCopy[] = [];
  let failed = false;
  try {
    const planned = await job.plan(node, ALL_RECORDS);
    const partitions = partitionCount(planned);
    const stage = job.stage(planned, { type: "spool" });
    for (let start = 0; start < partitions; ) {
      const end = Math.min(partitions, start + Math.min(start + 1, platform.parallelism, MAX_PARTITIONS_AHEAD));
      copies = (await job.results<StoredCopy>(stage, sequence(end - start, start))).flat();
      const reading = { store, classes: driver.shipping.classes, signal: job.signal };
      for (const copy of copies) {
        for await (const batch of readCopy(copy, reading)) yield* batch as T[];
      }
      driver.scratch.deleteSoon(copies.splice(0).map(({ url }) => url));
      start = end;
    }
  } catch (error) {
    failed = true;
    throw await driver.failJob(job, error);
  } finally {
    driver.scratch.deleteSoon(copies.map(({ url }) => url));
    if (!failed) await closeOrFail(driver, job);
  }
}

/** Closing commits the job's checkpoints, which may fail. */
async function closeOrFail(driver: Driver, job: Job): Promise<void> {
  try {
    await driver.closeJob(job, "action");
  } catch (error) {
    throw await driver.failJob(job, error);
  }
}

/** A fixed partitioning as the user sees it. */
export function partitionerOf(partitioning: Partitioning): Partitioner {
  if (partitioning.kind === "custom") return partitioning.partitioner as Partitioner;
  if (partitioning.kind === "range") return new RangePartitioner(partitioning.bounds ?? [], partitioning.ascending);
  return new HashPartitioner(partitioning.numPartitions as number);
}

/** Workers place keys with a copy of a custom partitioner. The driver has only the program's own, which may change. */
function isAsDefined(partitioning: Partitioning, shipping: Shipping): boolean {
  return partitioning.kind !== "custom" || shipping.isUnchanged(partitioning.partitioner, partitioning.shipped);
}

function best<T>(candidates: readonly Ranked[], count: number, reversed: boolean): T[] {
  const ranking = new Ranking(count, reversed);
  for (const [rank, record] of candidates) ranking.add(rank, record);
  return ranking.best().map(([, record]) => record as T);
}
