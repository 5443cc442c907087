import type { BlockCache } from "../cache/block-cache.ts";
import { encodeBlock } from "../codec/block.ts";
import { type Batch, type Batches, gather, type Pair } from "../core/batches.ts";
import { CopyWriter } from "../formats/stored-copy.ts";
import type { MemoryBudget } from "../kernels/memory-budget.ts";
import { keyOfPair, valueOfPair } from "../kernels/pair-check.ts";
import type { Copy } from "../kernels/record-copy.ts";
import type { CachePolicy } from "../plan/persistence.ts";
import type { HashRange, TableChange, TablePartition, TableScan, TableUpdate } from "../plan/table.ts";
import type { KeyedTable } from "./keyed-table.ts";
import { type FileContext, loadTable, writeChanges } from "./table-files.ts";
import { closeWindows, openWindows, WindowFiller } from "./windows.ts";

type UserFunction = (...args: unknown[]) => unknown;

/** What updating a partition needs of the running task. */
export interface TableTask extends FileContext {
  readonly range: HashRange;
  readonly contextId: string;
  /** No other task of the context has it. */
  readonly taskId: number;
  readonly outputUrl: string;
  /** The rule's function, if it has one. */
  readonly fn: UserFunction;
  readonly copy: Copy;
  readonly memory: MemoryBudget;
  readonly cache: BlockCache;
  /** Whether the context has classes, whose instances in a kept table belong to one realm. */
  readonly hasClasses: boolean;
}

/** Applies a rule to one table. Both methods give the records that are due. */
interface RuleRun {
  add(pairs: Batch<Pair>): Batch;
  finish?(): Iterable<Batch>;
  readonly latestMs?: number;
}

/** Up to this many bytes of records ride in the task's reply, which spares a write and a read. */
const INLINED_BYTES = 16 * 1024;
const CACHE_POLICY: CachePolicy = { memory: "objects", disk: false, priority: 0 };

/** Makes the next version of a partition. The files of the given one stay as they are, so the task may run again. */
export async function updateTable(
  update: TableUpdate,
  [description, pairs]: readonly Batches[],
  task: TableTask,
): Promise<TableChange> {
  const [partition] = (await gather(description)) as TablePartition[];
  const output = new Output(task);
  const lease = task.memory.lease();
  lease.usedBytes = partition.contents?.heapBytes ?? 0;
  let opened: [KeyedTable, RuleRun] | undefined;
  const open = async (): Promise<[KeyedTable, RuleRun]> => {
    const table = await loadTable(partition.files, update, task, await takeHeld(update, task));
    return [table, startRule(update, table, task)];
  };
  try {
    for await (const batch of pairs ?? []) {
      if (batch.length === 0) continue;
      opened ??= await open();
      await output.add(opened[1].add(batch as Batch<Pair>));
    }
    if (!opened && isUnaffected(partition, update)) {
      return { partition, ...(await output.finish()), latestMs: Number.NEGATIVE_INFINITY };
    }
    const [table, rule] = opened ?? (await open());
    // The sizes bound the batches of output, and closing windows changes more entries.
    let changedBytes = table.measureChanges(task.copy);
    for (const batch of rule.finish?.() ?? []) await output.add(batch);
    changedBytes ||= table.measureChanges(task.copy);
    const name = `${update.filePrefix}-${task.contextId}-${task.taskId}`;
    await writeChanges(table, changedBytes, { ...update, name, range: task.range, baseTimeMs: update.nowMs }, task);
    const { files, contents } = table;
    const latestMs = rule.latestMs ?? Number.NEGATIVE_INFINITY;
    const change = { partition: { files, contents }, ...(await output.finish()), latestMs };
    await hold(table, update, task);
    return change;
  } finally {
    lease.release();
    await output.abandon();
  }
}

/** Gives the `[key, value]` pairs of a partition. */
export async function* scanTable(scan: TableScan, context: FileContext): AsyncGenerator<Batch> {
  const table = await loadTable(scan.files, scan, context);
  yield* scan.windowing ? openWindows(table, scan.windowing) : pairsAt(table, table.presentEntries());
}

/** Whether a partition that is given no pairs need not even be read. */
function isUnaffected({ contents }: TablePartition, update: TableUpdate): boolean {
  const dueByMs = update.rule === "closeWindows" ? update.upToMs : update.expiredUpToMs;
  return contents !== undefined && (contents.earliestMs === undefined || contents.earliestMs > dueByMs);
}

function startRule(update: TableUpdate, table: KeyedTable, { fn, copy }: TableTask): RuleRun {
  const { nowMs } = update;
  switch (update.rule) {
    case "reduce":
      return { add: (pairs) => reduce(table, pairs, fn, nowMs), finish: () => pairsAt(table, table.changed) };
    case "update":
      return {
        add: (groups) => replace(table, groups, (values, previous, key) => fn(values, previous, copy(key)), nowMs),
        finish: () => pairsAt(table, table.changed),
      };
    case "insert":
      return { add: (pairs) => insert(table, pairs, update.renews, nowMs) };
    case "addToWindows":
      return new WindowFiller(table, fn, update);
    case "closeWindows":
      return { add: () => [], finish: () => closeWindows(table, update.windowing, update.upToMs) };
  }
}

function reduce(table: KeyedTable, pairs: Batch<Pair>, merge: UserFunction, nowMs: number): Batch {
  for (let index = 0; index < pairs.length; index++) {
    const entry = table.findOrAdd(pairs, index);
    const value = valueOfPair(pairs[index]);
    table.set(entry, table.has(entry) ? merge(table.valueAt(entry), value) : value, nowMs);
  }
  return [];
}

function replace(table: KeyedTable, groups: Batch<Pair>, nextOf: UserFunction, nowMs: number): Batch {
  for (let index = 0; index < groups.length; index++) {
    const found = table.find(groups, index);
    const isPresent = table.has(found);
    const group = groups[index];
    const next = nextOf(valueOfPair(group), isPresent ? table.valueAt(found) : undefined, keyOfPair(group));
    if (next !== undefined) table.set(isPresent ? found : table.findOrAdd(groups, index), next, nowMs);
    else if (isPresent) table.remove(found);
  }
  return [];
}

function insert(table: KeyedTable, pairs: Batch<Pair>, renews: boolean, nowMs: number): Batch {
  const fresh: Batch = [];
  for (let index = 0; index < pairs.length; index++) {
    const entry = table.findOrAdd(pairs, index);
    const isNew = !table.has(entry);
    if (isNew) fresh.push(valueOfPair(pairs[index]));
    if (isNew || renews) table.set(entry, true, nowMs);
  }
  return fresh;
}

function pairsAt(table: KeyedTable, entries: readonly number[]): Iterable<Batch<Pair>> {
  const present = entries.filter((entry) => table.has(entry));
  return table.batchesOf(present, (entry): Pair => [table.keyAt(entry), table.valueAt(entry)]);
}

/** The table leaves the cache while it is changed, so a task that fails half way leaves nothing behind. */
async function takeHeld({ dataset }: TableUpdate, task: TableTask): Promise<KeyedTable | undefined> {
  const address = { context: task.contextId, node: dataset, partition: task.range.bucket };
  const content = task.cache.get(address, String(task.range.buckets))?.content;
  await task.cache.dropAt(address);
  const isUsable = content?.form === "objects" && (content.classes === task.classes || !task.hasClasses);
  return isUsable ? (content.batches[0][0] as KeyedTable) : undefined;
}

/** To the cache, a table is a partition of one record. */
async function hold(table: KeyedTable, { dataset }: TableUpdate, task: TableTask): Promise<void> {
  const { cache, classes, range } = task;
  const spec = { context: task.contextId, node: dataset, partition: range.bucket, cachePolicy: CACHE_POLICY };
  const bytes = table.heldBytes;
  if (!(await cache.reserve("memory", spec, bytes))) return;
  const content = { form: "objects" as const, batches: [[table]], classes };
  await cache.put({ ...spec, id: String(range.buckets), content, bytes, readers: 0 });
}

/** Stores the records that a rule gives. */
class Output {
  readonly #task: TableTask;
  readonly #blocks: Buffer[] = [];
  #writer?: CopyWriter;
  #records = 0;
  #rawBytes = 0;

  constructor(task: TableTask) {
    this.#task = task;
  }

  async add(batch: Batch): Promise<void> {
    await this.#task.checkCancelled();
    if (batch.length === 0) return;
    const block = encodeBlock(batch, this.#task.classes);
    this.#blocks.push(block);
    this.#records += batch.length;
    this.#rawBytes += block.length;
    if (this.#rawBytes <= INLINED_BYTES) return;
    this.#writer ??= new CopyWriter(this.#task.store, this.#task.outputUrl);
    for (const waiting of this.#blocks.splice(0)) await this.#writer.add(waiting);
  }

  async finish(): Promise<Pick<TableChange, "output" | "outputRecords" | "outputRawBytes">> {
    const output = this.#writer ? await this.#writer.finish() : Buffer.concat(this.#blocks);
    return { output, outputRecords: this.#records, outputRawBytes: this.#rawBytes };
  }

  async abandon(): Promise<void> {
    await this.#writer?.abandon();
  }
}
