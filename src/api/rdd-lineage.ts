import { inspect } from "node:util";
import { HibanaError } from "../core/errors.ts";
import type { Partitioner } from "../core/partitioner.ts";
import { DRIVER_ONLY } from "../core/shared-handle.ts";
import { partitionerOf } from "../driver/actions/records.ts";
import { preferredLocationsOf } from "../driver/preferred-locations.ts";
import { relyOnPartitioning } from "../plan/partitioning.ts";
import { type CheckpointState, persistenceAt, STORAGE_LEVELS, type StorageLevel } from "../plan/persistence.ts";
import { debugString } from "../report/debug-string.ts";
import { explain } from "../report/explain.ts";
import { finiteNumber, oneOf, optionsOf, text, wholeNumber } from "./arguments.ts";
import { callOn, derive, internalsOf } from "./call.ts";
import type { Rdd } from "./rdd.ts";
import type { PartitionInfo } from "./types.ts";

/** What an RDD is made of, and where it is kept. */
export class RddLineage {
  get [DRIVER_ONLY](): string {
    return "an RDD";
  }

  [inspect.custom](): string {
    const { id, name, origin } = internalsOf(this).node;
    const call = [origin.operator, origin.site()].filter(Boolean).join(" at ");
    return `Rdd ${name ?? id} (${call})`;
  }

  /**
   * Unique in this process.
   * @example words.id; // 3
   */
  get id(): number {
    return internalsOf(this).node.id;
  }

  /**
   * As given to `setName`.
   * @example words.setName("words").name; // "words"
   */
  get name(): string | undefined {
    return internalsOf(this).node.name;
  }

  /**
   * Names the RDD in reports.
   * @example const rows = sc.textFile("bank.csv").setName("rows");
   */
  setName(name: string): this {
    internalsOf(this).node.name = text("setName's name", name);
    return this;
  }

  /**
   * The partitions, with the path and byte range of a file's splits.
   * @example await sc.textFile("a.txt").partitions(); // [{ index: 0, path: "/data/a.txt", start: 0, end: 120, ... }]
   */
  async partitions(): Promise<PartitionInfo[]> {
    const [call, node] = callOn(this, "partitions");
    return Array.from({ length: await call.ask((job) => job.prepare(node)) }, (_, index) => {
      const data = node.data?.[index];
      if (data?.kind !== "splits") return { index };
      const splits = data.splits.map(({ path, start, end }) => ({ path, start, end }));
      return { index, ...splits[0], splits };
    });
  }

  /**
   * Where the count is sized from the data, this runs the stages that measure it. Actions then reuse their work.
   * @example await sc.range(0, 100, 1, 4).getNumPartitions(); // 4
   */
  async getNumPartitions(): Promise<number> {
    const [call, node] = callOn(this, "getNumPartitions");
    return call.ask((job) => job.prepare(node));
  }

  /**
   * What places this RDD's keys, if anything does.
   * @example (await pairs.reduceByKey(add, 8).partitioner())?.numPartitions; // 8
   */
  async partitioner(): Promise<Partitioner | undefined> {
    const [call, node] = callOn(this, "partitioner");
    const isKnown = (): boolean => !node.externalInput && !relyOnPartitioning(node)?.basis;
    if (!isKnown()) await call.ask((job) => job.prepare(node));
    const partitioning = relyOnPartitioning(node);
    return partitioning && partitionerOf(partitioning);
  }

  /**
   * The prefixes under which a partition's data lives.
   * @example await sc.textFile("s3://logs/2026/*.gz").preferredLocations(0); // ["s3://logs/2026/"]
   */
  async preferredLocations(index: number): Promise<string[]> {
    const [call, node] = callOn(this, "preferredLocations");
    const partitions = await call.ask((job) => job.prepare(node));
    wholeNumber("preferredLocations' index", index, 0, partitions - 1);
    return preferredLocationsOf(node, index, call.engine.backend.keys);
  }

  /**
   * The RDDs that this one is computed from. A source has none, and nor has a checkpointed RDD.
   * @example (await pairs.groupByKey().dependencies())[0].kind; // "shuffle"
   */
  async dependencies(): Promise<{ kind: "narrow" | "shuffle"; rdd: Rdd<unknown> }[]> {
    return internalsOf(this).node.dependencies.map(({ kind, node }) => ({ kind, rdd: derive(this, node) }));
  }

  /**
   * The lineage as text, indented at each shuffle. It runs no task.
   * @example console.log(await counts.toDebugString());
   */
  async toDebugString(): Promise<string> {
    const { engine, node } = internalsOf(this);
    return debugString(engine, node);
  }

  /**
   * The stages that an action would run and, on Lambda, their expected tasks, requests and cost. It runs no task.
   * @example console.log(await counts.explain());
   */
  async explain(): Promise<string> {
    const { engine, node } = internalsOf(this);
    return explain(engine, node);
  }

  /**
   * The level given to `persist`, if any.
   * @example rows.persist("DISK_ONLY").storageLevel; // "DISK_ONLY"
   */
  get storageLevel(): StorageLevel | undefined {
    return internalsOf(this).node.persistence?.level;
  }

  /**
   * `persist` at the default level: serialized in memory, then on disk, and on Lambda with a replica in S3.
   * @example const points = sc.textFile("points.txt").map(parse).cache();
   */
  cache(): this {
    return this.persist();
  }

  /**
   * Keeps each partition once an action has computed it. When memory is short, a lower `priority` is evicted first.
   * @example links.persist("MEMORY_ONLY", { priority: 1 });
   */
  persist(level?: StorageLevel, options: { readonly priority?: number } = {}): this {
    const { engine, node } = internalsOf(this);
    const { priority = node.persistence?.holding?.priority ?? 0 } = optionsOf("persist", options, ["priority"]);
    const usual = engine.backend.platform.workersAreAddressable ? "MEMORY_AND_DISK_SER" : "MEMORY_AND_DISK_SER_2";
    const chosen = oneOf("persist's level", level ?? this.storageLevel ?? usual, STORAGE_LEVELS);
    if ((this.storageLevel ?? chosen) !== chosen) {
      const message = `This RDD is persisted at the storage level ${this.storageLevel}. To change that, unpersist it first.`;
      throw new HibanaError("BAD_ARGUMENT", message);
    }
    engine.persist(node, persistenceAt(chosen, finiteNumber("persist's priority", priority)));
    return this;
  }

  /**
   * Frees the kept partitions. A later action computes them again.
   * @example await links.unpersist();
   */
  async unpersist(): Promise<this> {
    const { engine, node } = internalsOf(this);
    await engine.unpersist(node);
    return this;
  }

  /**
   * Has the next action write the RDD to the checkpoint directory, and then forgets its lineage. With a name, a rerun
   * of the unchanged program on unchanged inputs reads it back. If the lineage reads the outside world, that also
   * needs an equal `version`.
   * @example const sessions = events.groupByKey().checkpoint("sessions", { version: "2026-03-01" });
   */
  checkpoint(name?: string, options: { readonly version?: string | number } = {}): this {
    const { engine, node } = internalsOf(this);
    const { dir } = engine.checkpoints;
    const { version } = optionsOf("checkpoint", options, ["version"]);
    if (name !== undefined) text("checkpoint's name", name);
    if (version !== undefined && typeof version !== "number") text("checkpoint's version", version);
    if (!dir)
      throw new HibanaError("BAD_ARGUMENT", "There is no checkpoint directory. Call sc.setCheckpointDir(dir) first.");
    node.checkpoint ??= { state: "marked", dir, name, version: version?.toString() };
    return this;
  }

  /**
   * `"initialized"`, then `"marked"`, `"in-progress"` and `"checkpointed"`.
   * @example rows.checkpoint().checkpointState; // "marked"
   */
  get checkpointState(): CheckpointState {
    return internalsOf(this).node.checkpoint?.state ?? "initialized";
  }

  /**
   * Whether the checkpoint has been committed.
   * @example await rows.checkpoint().count(); rows.isCheckpointed; // true
   */
  get isCheckpointed(): boolean {
    return this.checkpointState === "checkpointed";
  }

  /**
   * The committed checkpoint's folder, which `checkpointFile` opens.
   * @example sc.checkpointFile(rows.checkpointPath!);
   */
  get checkpointPath(): string | undefined {
    return this.isCheckpointed ? internalsOf(this).node.checkpoint?.path : undefined;
  }
}
