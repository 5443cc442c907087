import { encodeBlock } from "../../codec/block.ts";
import { NO_CLASSES } from "../../core/class-registry.ts";
import { MB } from "../../core/units.ts";
import type { Job } from "../../driver/job.ts";
import type { Platform } from "../../executors/executor.ts";
import { exchange } from "../../operators/co-partition.ts";
import { kernel } from "../../operators/narrow.ts";
import { items } from "../../operators/sources.ts";
import type { LogicalNode } from "../../plan/logical-node.ts";
import { partitionCount } from "../../plan/physical-node.ts";
import type { ShippedValue } from "../../plan/shipped-value.ts";
import {
  lastWindowEnd,
  repartitionTable,
  type TableChange,
  type TablePartition,
  type TableRule,
  type Windowing,
} from "../../plan/table.ts";
import type { BatchAttempt } from "../state-store.ts";
import { type NamedState, totalOf } from "./description.ts";
import { filePrefixFor, type StateFolder } from "./state-folder.ts";

/** One state's next version, and the records that making it gave. */
export interface UpdatedState {
  readonly state: NamedState;
  /** The changed pairs, the new records, or the closed windows. */
  readonly result: readonly TableChange[];
  readonly late: readonly TableChange[];
}

export interface WindowSettings {
  readonly windowing: Windowing;
  readonly latenessMs: number;
  readonly merge: ShippedValue;
}

const DAY_MS = 86_400_000;
/** A task holds a whole partition, which is therefore kept to this share of a worker's memory, and to this size. */
const PARTITION_MEMORY_SHARE = 0.1;
const LARGEST_PARTITION_BYTES = 256 * MB;
/** Under this, another partition costs more to start than it saves. */
const LEAST_PARTITION_BYTES = 16 * MB;
/** About what a pair takes as an entry of a table, for itself and for each byte of its encoded size. */
const HEAP_BYTES = { perPair: 120, perRawByte: 2 };
/** Partitions are joined only when there are this many times too many, so that the count does not swing. */
const SHRINK_RATIO = 8;

/** A power of two that bounds each partition, even if every pair of the batch has a new key, and keeps workers busy. */
function partitionsForState(
  current: readonly TablePartition[],
  batchHeapBytes: number,
  { memoryGb, parallelism }: Pick<Platform, "memoryGb" | "parallelism">,
): number {
  const bytes = totalOf(current, "heapBytes") + batchHeapBytes;
  const forSize = bytes / Math.min(LARGEST_PARTITION_BYTES, memoryGb * 1024 * MB * PARTITION_MEMORY_SHARE);
  const forBusyWorkers = Math.min(parallelism, bytes / LEAST_PARTITION_BYTES);
  const needed = 2 ** Math.ceil(Math.log2(Math.max(1, forSize, forBusyWorkers)));
  return needed > current.length || needed * SHRINK_RATIO <= current.length ? needed : current.length;
}

/** Runs the stages that take one state from its committed version to the next. */
export class StateUpdate {
  readonly #job: Job;
  readonly #folder: StateFolder;
  readonly #platform: Platform;
  readonly #attempt: BatchAttempt;
  #state: NamedState;

  constructor(job: Job, folder: StateFolder, platform: Platform, attempt: BatchAttempt, committed: NamedState) {
    this.#job = job;
    this.#folder = folder;
    this.#platform = platform;
    this.#attempt = attempt;
    // Keys expire by their times, which relies on a later version of a key never having an earlier time.
    const updatedAtMs = Math.max(Date.now(), committed.updatedAtMs + 1);
    this.#state = { ...committed, updatedAtMs };
  }

  async byKey(pairs: LogicalNode, rule: TableRule, keepForMs: number | undefined): Promise<UpdatedState> {
    const { updatedAtMs, expiredUpToMs = Number.NEGATIVE_INFINITY } = this.#state;
    if (keepForMs !== undefined) this.#change({ expiredUpToMs: Math.max(expiredUpToMs, updatedAtMs - keepForMs) });
    if (rule.rule === "reduce") return this.#finish(await this.#apply(rule, this.#combined(pairs, rule.fn)));
    return this.#finish(await this.#apply(rule, pairs));
  }

  /** The latest time is known only once every triple has been added, so windows close in a stage of their own. */
  async byWindow(triples: LogicalNode, { windowing, latenessMs, merge }: WindowSettings): Promise<UpdatedState> {
    const { watermarkMs = Number.NEGATIVE_INFINITY, passes = 0 } = this.#state;
    const assignment = { windowing, closedUpToMs: watermarkMs, horizonMs: Date.now() + DAY_MS };
    const pairs = kernel(this.#job.builder, [triples], { type: "assignWindows", ...assignment });
    const late = await this.#apply(
      { rule: "addToWindows", fn: merge, round: passes, ...assignment },
      "gapMs" in windowing ? pairs : this.#combined(pairs, merge),
    );
    const latestMs = late.reduce(
      (latest, change) => Math.max(latest, change.latestMs),
      this.#state.latestMs ?? Number.NEGATIVE_INFINITY,
    );
    const { endsPass, flushes } = this.#attempt;
    if (Number.isFinite(latestMs)) {
      // After a flush, a triple for a window that it closed is late, so that no window is given twice.
      const reachedMs = flushes ? lastWindowEnd(latestMs, windowing) : latestMs - latenessMs;
      this.#change({ latestMs, ...(endsPass && { watermarkMs: Math.max(watermarkMs, reachedMs) }) });
    }
    if (!endsPass) return this.#finish([], late);
    this.#change({ passes: passes + 1 });
    const upToMs = flushes ? Number.POSITIVE_INFINITY : (this.#state.watermarkMs ?? Number.NEGATIVE_INFINITY);
    return this.#finish(await this.#close(windowing, upToMs), late);
  }

  #combined(pairs: LogicalNode, merge: ShippedValue): LogicalNode {
    return kernel(this.#job.builder, [pairs], { type: "combinePartially", merge });
  }

  /** The pairs are shuffled first, so that their size has a say in the number of partitions. */
  async #apply(rule: TableRule, pairs: LogicalNode): Promise<TableChange[]> {
    const { builder } = this.#job;
    const { partitions } = this.#state;
    const countFor = (records: number, rawBytes: number): number =>
      partitionsForState(partitions, records * HEAP_BYTES.perPair + rawBytes * HEAP_BYTES.perRawByte, this.#platform);
    const chooser = { likelyCount: partitions.length, countFor };
    const moved = exchange(builder, pairs, { kind: "hash", automatic: false, chooser });
    this.#job.willRun(rule);
    const count = partitionCount(await this.#job.plan(moved));
    this.#change({ partitions: repartitionTable(partitions, count) });
    const input = rule.rule === "update" ? kernel(builder, [moved], { type: "group" }) : moved;
    return this.#run(rule, [input], [...this.#state.partitions.keys()]);
  }

  async #close(windowing: Windowing, upToMs: number): Promise<TableChange[]> {
    const due = this.#state.partitions.flatMap(({ contents }, index) =>
      contents?.earliestMs !== undefined && contents.earliestMs <= upToMs ? [index] : [],
    );
    return due.length === 0 ? [] : this.#run({ rule: "closeWindows", windowing, upToMs }, [], due);
  }

  async #run(rule: TableRule, inputs: readonly LogicalNode[], wanted: readonly number[]): Promise<TableChange[]> {
    const job = this.#job;
    const { name, updatedAtMs, expiredUpToMs = Number.NEGATIVE_INFINITY } = this.#state;
    const partitions = [...this.#state.partitions];
    const descriptions = partitions.map((partition) => encodeBlock([partition], NO_CLASSES));
    const node = kernel(job.builder, [items(job.builder, descriptions), ...inputs], {
      type: "updateTable",
      ...rule,
      folder: this.#folder.forWorkers,
      remedy: this.#folder.remedy,
      dataset: this.#folder.datasetFor(name, partitions.length).id,
      filePrefix: filePrefixFor(this.#attempt.attempt),
      nowMs: updatedAtMs,
      expiredUpToMs,
    });
    const stage = job.stage(await job.plan(node), { type: "collect", maxBytes: Number.POSITIVE_INFINITY });
    const changes = (await job.results<TableChange>(stage, wanted)).flat();
    for (const [position, index] of wanted.entries()) partitions[index] = changes[position].partition;
    this.#change({ partitions });
    return changes;
  }

  #change(fields: Partial<NamedState>): void {
    this.#state = { ...this.#state, ...fields };
  }

  #finish(result: readonly TableChange[], late: readonly TableChange[] = []): UpdatedState {
    return { state: this.#state, result, late };
  }
}
