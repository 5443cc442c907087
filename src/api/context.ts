import { inspect } from "node:util";
import { encodeBlocks } from "../codec/block-stream.ts";
import { HibanaError } from "../core/errors.ts";
import { sequence } from "../core/sequence.ts";
import { DRIVER_ONLY } from "../core/shared-handle.ts";
import { Driver } from "../driver/driver.ts";
import type { ContextEvents, JobReport } from "../driver/job-report.ts";
import type { ContextOptions } from "../driver/options.ts";
import { type FormatName, fileScan, formatOf } from "../formats/formats.ts";
import { union } from "../operators/narrow.ts";
import * as sources from "../operators/sources.ts";
import type { CsvOptions, CsvRow, CsvSchema, MissingText } from "../plan/csv-options.ts";
import type { FileOptions, JsonOptions, TextOptions } from "../plan/file-options.ts";
import type { FileScan } from "../plan/file-scan.ts";
import { sliceStart } from "../plan/lineage.ts";
import type { ParquetOptions } from "../plan/parquet-options.ts";
import type { ShippedValue } from "../plan/shipped-value.ts";
import type { TaskInfo } from "../plan/task.ts";
import { watchContext } from "../report/watch-context.ts";
import { writeReport } from "../report/write-report.ts";
import { resolveUrl } from "../storage/urls.ts";
import { type BatchFunction, currentBatchFiles } from "../streams/batch.ts";
import { committedState } from "../streams/committed-state.ts";
import type { StreamOptions } from "../streams/stream-options.ts";
import { runStream, type StreamResult } from "../streams/stream-run.ts";
import {
  badArgument,
  callable,
  finiteNumber,
  MAX_PARTITIONS,
  oneOf,
  optionsOf,
  partitionCount,
  text,
  wholeNumber,
} from "./arguments.ts";
import { resolveOptions } from "./context-options.ts";
import { MethodCall } from "./method-call.ts";
import { type Rdd, rddOf } from "./rdd.ts";
import {
  type Accumulator,
  accumulator,
  type Broadcast,
  broadcast,
  type PerWorker,
  perWorker,
} from "./shared-variables.ts";
import type { FieldOf, Narrowed, Records, Value } from "./types.ts";

/** A file, a folder or a glob, local or `s3://`; or several of these. */
export type Paths = string | readonly string[];

export interface ClassOptions {
  /** The classes of the stored instances, for a program other than the one that stored them. */
  readonly classes?: readonly (abstract new (
    ...args: never[]
  ) => unknown)[];
}

export interface SourceDefinition<T, P> {
  /** How many partitions there are, or a description of each. */
  readonly partitions: (P extends number ? number : never) | readonly P[];
  /** Runs on a worker, with the partition's index or description. */
  read(partition: P, task: TaskInfo): Records<T>;
  /** The most partitions that are read at a time. */
  readonly maxTasks?: number;
  /** Runs on the driver. */
  preferredLocations?(partition: P): readonly string[];
}

type Located<T, Options> = Options extends { readonly withPath: true } ? [path: string, record: T] : T;

type CsvRecord<Options> = Options extends { readonly schema: infer Schema extends CsvSchema }
  ? CsvRow<Schema, MissingText<Options>> & Record<string, string | MissingText<Options>>
  : Options extends { readonly header: false }
    ? (string | MissingText<Options>)[]
    : Record<string, string | MissingText<Options>>;

/** Each context's driver is kept here, out of its public type. */
const drivers = new WeakMap<object, Driver>();

const EVENTS: readonly (keyof ContextEvents)[] = ["jobStart", "stageStart", "taskEnd", "jobEnd"];

/**
 * Starts a context: on local worker processes, or with `{ backend: "lambda" }` on a deployment.
 * @example
 * const sc = await createContext();
 * console.log(await sc.range(0, 100).sum());
 * await sc.stop();
 */
export async function createContext(options: ContextOptions = {}): Promise<Context> {
  const resolved = resolveOptions(options);
  const driver = await Driver.start(resolved);
  watchContext(driver, resolved);
  const context = new Context();
  drivers.set(context, driver);
  return context;
}

/** The program's link to its workers. `createContext` makes one. */
export class Context implements AsyncDisposable {
  readonly #disposals: (() => Promise<unknown>)[] = [];

  get [DRIVER_ONLY](): string {
    return "the context";
  }

  [inspect.custom](): string {
    return `Context (${this.backend})`;
  }

  /**
   * Where tasks run.
   * @example sc.backend; // "local"
   */
  get backend(): "local" | "lambda" {
    return driverOf(this).backend.platform.backend;
  }

  /**
   * One report for each action, oldest first. Of a stream's jobs, those of its last 50 batches are kept.
   * @example sc.jobs.at(-1)?.costUsd;
   */
  get jobs(): readonly JobReport[] {
    return driverOf(this).reports;
  }

  /**
   * Listens to jobs as they run. Returns the function that stops listening.
   * @example sc.on("taskEnd", (job, stage) => console.log(`${stage.tasksRun} of ${stage.partitions}`));
   */
  on<Event extends keyof ContextEvents>(event: Event, listener: (...args: ContextEvents[Event]) => void): () => void {
    const { events } = driverOf(this);
    oneOf("on's event", event, EVENTS);
    events.on(event, callable("on's listener", listener) as never);
    return () => void events.off(event, listener as never);
  }

  /**
   * Writes the context's jobs so far as one self-contained HTML file.
   * @example await sc.writeReport("report.html");
   */
  async writeReport(path: string): Promise<void> {
    await writeReport(driverOf(this), text("writeReport's path", path));
  }

  // These make RDDs of what the program already holds.

  /**
   * The number of partitions that `parallelize` and `range` make when none is given.
   * @example sc.parallelize(items, 4 * sc.defaultParallelism);
   */
  get defaultParallelism(): number {
    return driverOf(this).backend.platform.defaultPartitions;
  }

  /**
   * A copy of the items, cut into even slices.
   * @example sc.parallelize([["a", 1], ["b", 2]], 2);
   */
  parallelize<T extends Value>(items: Iterable<T>, partitions: number = this.defaultParallelism): Rdd<T> {
    const call = new MethodCall(driverOf(this), "parallelize");
    if (typeof items !== "object" || !items?.[Symbol.iterator])
      throw badArgument("parallelize's items", "an array or other iterable", items);
    const all = Array.isArray(items) ? items : [...items];
    const startOf = (slice: number): number => sliceStart(slice, all.length, partitions);
    const slices = Array.from({ length: partitionCount("parallelize", partitions) }, (_, slice) =>
      encodeBlocks(all.slice(startOf(slice), startOf(slice + 1)), call.driver.shipping.classes),
    );
    return rddOf(call.driver, sources.items(call.outer, slices));
  }

  /**
   * The numbers from `start` up to, but not including, `end`.
   * @example sc.range(0, 1_000_000, 1, 8);
   */
  range(start: number, end: number, step = 1, partitions: number = this.defaultParallelism): Rdd<number> {
    const call = new MethodCall(driverOf(this), "range");
    for (const [name, value] of Object.entries({ start, end, step })) finiteNumber(`range's ${name}`, value);
    if (step === 0) throw badArgument("range's step", "above or below 0", step);
    wholeNumber("range's length", Math.max(0, Math.ceil((end - start) / step)), 0);
    const largest = Math.max(Math.abs(start), Math.abs(end));
    if (largest > 2 ** 53 && Math.abs(step) < largest * Number.EPSILON) {
      const problem = "range's numbers are too large for its step, and would repeat.";
      throw new HibanaError("BAD_ARGUMENT", `${problem} Make a range from 0, and map it to bigints.`);
    }
    return rddOf(call.driver, sources.range(call.outer, start, end, step, partitionCount("range", partitions)));
  }

  /**
   * No records and no partitions.
   * @example let seen = sc.emptyRdd<string>();
   */
  emptyRdd<T = never>(): Rdd<T> {
    const call = new MethodCall(driverOf(this), "emptyRdd");
    return rddOf(call.driver, sources.items(call.outer, []));
  }

  /**
   * The records of all the RDDs, duplicates kept.
   * @example sc.union(days.map((day) => sc.textFile(`logs/${day}`)));
   */
  union<T extends Value>(rdds: readonly Rdd<T>[]): Rdd<T> {
    const call = new MethodCall(driverOf(this), "union");
    if (!Array.isArray(rdds)) throw badArgument("union's argument", "an array of RDDs", rdds);
    const nodes = rdds.map((rdd) => call.nodeOf(rdd));
    return rddOf(call.driver, union(call.outer, nodes));
  }

  // These make RDDs of data from outside the program.

  /**
   * Any other data. `read` may be an async generator; its `finally` runs on early exit and on cancellation.
   * @example sc.source({ partitions: 10, read: (part) => queryRows(part * 1000, (part + 1) * 1000) });
   */
  source<T extends Value, P = number>(definition: SourceDefinition<T, P>): Rdd<T> {
    const call = new MethodCall(driverOf(this), "source");
    if (typeof definition !== "object" || definition === null)
      throw badArgument("source's argument", "{ partitions, read }", definition);
    refuseUnknownOptions(definition);
    const { partitions } = definition;
    const described: readonly P[] = Array.isArray(partitions)
      ? partitions
      : (sequence(wholeNumber("source's partitions", partitions, 0, MAX_PARTITIONS)) as P[]);
    const data = described.map((partition) => ({
      kind: "items" as const,
      bytes: encodeBlocks([partition], call.driver.shipping.classes),
      locations: locationsOf(definition, partition),
    }));
    const read = callable("source's read", definition.read);
    // The rest of the definition may hold what cannot travel, so it goes only with a method that needs it.
    const shipped = call.ship(/\b(this|super)\b/.test(String(read)) ? definition : read);
    return rddOf(call.driver, sources.custom(call.outer, shipped, data, call.maxTasks(definition.maxTasks)));
  }

  /**
   * The lines of text files. Gzip and zstd are read transparently.
   * @example sc.textFile("s3://logs/2026-*\/*.gz");
   */
  textFile<const Options extends TextOptions>(paths: Paths, options?: Options): Rdd<Located<string, Options>> {
    return files(this, "textFile", "text", paths, options);
  }

  /**
   * One object for each row, keyed by its file's header. Values are strings, unless `schema` converts them.
   * @example sc.csvFile("bank.csv", { schema: { age: "number" } }).filter((row) => (row.age ?? 0) > 30);
   */
  csvFile<const Options extends CsvOptions>(
    paths: Paths,
    options?: Options,
  ): Rdd<Located<CsvRecord<Options>, Options>> {
    return files(this, "csvFile", "csv", paths, options);
  }

  /**
   * The records of JSON Lines files. An integer that a number cannot hold is a `bigint`. The type is not checked.
   * @example sc.jsonFile<{ user: string }>("events/").map((event) => event.user);
   */
  jsonFile<T = Record<string, unknown>>(paths: Paths, options: JsonOptions & { withPath: true }): Rdd<[string, T]>;
  jsonFile<T = Record<string, unknown>>(paths: Paths, options?: JsonOptions): Rdd<T>;
  jsonFile(paths: Paths, options?: JsonOptions): Rdd<unknown> {
    return files(this, "jsonFile", "json", paths, options);
  }

  /**
   * The rows of Parquet files, exactly. The type is not checked. `columns` narrows it, and with a type of your own
   * that takes naming the columns as well: `parquetFile<Order, "id">`.
   * @example sc.parquetFile<{ id: bigint }>("s3://lake/orders", { columns: ["id"] });
   */
  parquetFile<T = Record<string, unknown>, Column extends FieldOf<T> = FieldOf<T>>(
    paths: Paths,
    options: Omit<ParquetOptions, "columns"> & { withPath: true; columns?: readonly Column[] },
  ): Rdd<[string, Narrowed<T, Column>]>;
  parquetFile<T = Record<string, unknown>>(paths: Paths, options?: ParquetOptions & { columns?: undefined }): Rdd<T>;
  parquetFile<T = Record<string, unknown>, Column extends FieldOf<T> = FieldOf<T>>(
    paths: Paths,
    options?: Omit<ParquetOptions, "columns"> & { columns?: readonly Column[] },
  ): Rdd<Narrowed<T, Column>>;
  parquetFile(paths: Paths, options?: ParquetOptions): Rdd<unknown> {
    return files(this, "parquetFile", "parquet", paths, options);
  }

  /**
   * What `saveAsObjectFile` wrote.
   * @example sc.objectFile<Point>("out/points", { classes: [Point] });
   */
  objectFile<T = unknown>(paths: Paths, options: FileOptions & ClassOptions & { withPath: true }): Rdd<[string, T]>;
  objectFile<T = unknown>(paths: Paths, options?: FileOptions & ClassOptions): Rdd<T>;
  objectFile(paths: Paths, given: FileOptions & ClassOptions = {}): Rdd<unknown> {
    const { classes, ...options } = optionsOf("objectFile", given, [
      "splitBytes",
      "minPartitions",
      "withPath",
      "rawFiles",
      "classes",
    ]);
    return files(this, "objectFile", "object", paths, options, classes);
  }

  /**
   * `[path, text]` for each file.
   * @example sc.wholeTextFiles("notes/*.md");
   */
  wholeTextFiles(paths: Paths, options?: Omit<TextOptions, "withPath">): Rdd<[path: string, text: string]> {
    return files(this, "wholeTextFiles", "wholeText", paths, options);
  }

  /**
   * `[path, bytes]` for each file.
   * @example sc.binaryFiles("s3://photos/**\/*.jpg");
   */
  binaryFiles(paths: Paths, options?: Omit<FileOptions, "withPath">): Rdd<[path: string, bytes: Buffer]> {
    return files(this, "binaryFiles", "binary", paths, options);
  }

  /**
   * The RDD that was checkpointed at this path, by this program or another.
   * @example sc.checkpointFile<[string, number]>("checkpoints/ranks/5f0c2a");
   */
  checkpointFile<T = unknown>(paths: Paths, options: ClassOptions = {}): Rdd<T> {
    const call = new MethodCall(driverOf(this), "checkpointFile");
    const classes = shipClasses(call, optionsOf("checkpointFile", options, ["classes"]).classes);
    const nodes = urlsOf(call, paths).map((path) => sources.checkpointFile(call.outer, path, classes));
    return rddOf(call.driver, nodes.length === 1 ? nodes[0] : union(call.outer, nodes));
  }

  // These process only what is new.

  /**
   * Runs `body` on each batch of files that the stream in `dir` has not processed yet. A batch's files, state and saves
   * commit together, so each file counts exactly once, however often the program is killed.
   * @example
   * await sc.stream({ dir: "streams/clicks", input: "logs" }, (batch) =>
   *   sc.jsonFile(batch.files).saveAsParquetFile("clicks", { append: true }));
   */
  async stream(options: StreamOptions, body: BatchFunction): Promise<StreamResult> {
    return runStream(new MethodCall(driverOf(this), "stream"), options, body);
  }

  /**
   * A stream's committed state under this name, as pairs. Any program can read it.
   * @example await sc.streamState<string, number>("streams/clicks", "views").collectAsMap();
   */
  streamState<K = unknown, V = unknown>(dir: string, name: string, options: ClassOptions = {}): Rdd<[K, V]> {
    const call = new MethodCall(driverOf(this), "streamState");
    return committedState(call, dir, name, shipClasses(call, optionsOf("streamState", options, ["classes"]).classes));
  }

  // These share variables with workers, and see to checkpoints and the end.

  /**
   * Shares a large read-only value: workers fetch it once, not with every stage.
   * @example const names = sc.broadcast(new Map(countries)); codes.map((code) => names.value.get(code));
   */
  broadcast<T>(value: T): Broadcast<T> {
    return broadcast(new MethodCall(driverOf(this), "broadcast"), value);
  }

  /**
   * A total that functions add to. `merge` must be associative and commutative; numbers and bigints need none.
   * @example const bad = sc.accumulator(0); await rows.foreach((row) => row.id || bad.add(1)); bad.value;
   */
  accumulator<T>(zero: T, merge?: (a: T, b: T) => T): Accumulator<T> {
    return accumulator(new MethodCall(driverOf(this), "accumulator"), zero, merge);
  }

  /**
   * One client or connection for each worker. `dispose` runs when the context stops, on the workers that it can reach.
   * @example const pool = sc.perWorker(() => new Pool(), (each) => each.end()); ids.map((id) => pool.value.query(id));
   */
  perWorker<T>(create: () => T, dispose?: (value: Awaited<T>) => unknown): PerWorker<T> {
    return perWorker(new MethodCall(driverOf(this), "perWorker"), create, dispose, (disposal) =>
      this.#disposals.push(disposal),
    );
  }

  /**
   * Where `checkpoint()` writes: a folder or an `s3://` URL. On Lambda the default is in the deployment's bucket.
   * @example sc.setCheckpointDir("s3://my-bucket/checkpoints");
   */
  setCheckpointDir(dir: string): void {
    driverOf(this).checkpoints.dir = resolveUrl(text("setCheckpointDir's folder", dir));
  }

  /**
   * Cancels running actions, finishes checkpoints, ends the workers and removes scratch data. Safe to call twice.
   * @example await sc.stop();
   */
  async stop(): Promise<void> {
    const failures: unknown[] = [];
    const note = (error: unknown): number => failures.push(error);
    await driverOf(this).stop().catch(note);
    // A client that is left open would keep the program from ending.
    for (const disposal of this.#disposals.splice(0)) await disposal().catch(note);
    if (failures.length > 0) throw failures[0];
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.stop();
  }
}

function driverOf(context: object): Driver {
  const driver = drivers.get(context);
  if (driver) return driver;
  throw new HibanaError(
    "BAD_ARGUMENT",
    "A context's method was called without its context. Call it as sc.method(...).",
  );
}

/** A source may have members of its own: the fields of a class, or those that its methods name. */
function refuseUnknownOptions(definition: object): void {
  if (Object.getPrototypeOf(definition) !== Object.prototype) return;
  const methods = Object.values(definition)
    .filter((member) => typeof member === "function")
    .map(String);
  const named = new Set(methods.filter((text) => /\bthis\b/.test(text)).flatMap((text) => text.match(/[\w$]+/g) ?? []));
  const options = Object.fromEntries(Object.entries(definition).filter(([name]) => !named.has(name)));
  optionsOf("source", options, ["partitions", "read", "maxTasks", "preferredLocations"]);
}

function locationsOf<P>(definition: SourceDefinition<unknown, P>, partition: P): string[] | undefined {
  if (definition.preferredLocations === undefined) return undefined;
  const locations = callable("source's preferredLocations", definition.preferredLocations).call(definition, partition);
  if (locations === undefined) return undefined;
  if (Array.isArray(locations) && locations.every((each) => typeof each === "string")) return [...locations];
  throw badArgument("What source's preferredLocations returns", "an array of strings", locations);
}

function files<T>(
  context: object,
  source: string,
  format: FormatName,
  paths: Paths,
  options: unknown,
  classes?: unknown,
): Rdd<T> {
  const call = new MethodCall(driverOf(context), source);
  const [urls, scan] = [urlsOf(call, paths), withResolvedFolder(fileScan(format, options))];
  const mayReadLess = call.driver.optimizes && formatOf(scan).hasFields;
  const node = sources.files(call.outer, { paths: urls, scan, mayReadLess }, shipClasses(call, classes));
  return rddOf(call.driver, node);
}

function withResolvedFolder(scan: FileScan): FileScan {
  const { onBadRecord } = scan.options;
  if (typeof onBadRecord !== "object") return scan;
  return { ...scan, options: { ...scan.options, onBadRecord: { saveTo: resolveUrl(onBadRecord.saveTo) } } };
}

/** Resolved now, so that a later change of directory changes no RDD. */
function urlsOf({ origin, driver }: MethodCall, paths: Paths): string[] {
  const all: readonly unknown[] = Array.isArray(paths) ? paths : [paths];
  const batchFiles = currentBatchFiles();
  // A batch that only closes windows has no files.
  if (all.length === 0 && !batchFiles) throw badArgument(`${origin.operator}'s paths`, "one path or more", paths);
  const urls = all.map((path) => resolveUrl(text(`${origin.operator}'s path`, path)));
  if (batchFiles) driver.inputFiles.pin(urls, batchFiles);
  return urls;
}

function shipClasses(call: MethodCall, classes: unknown): ShippedValue | undefined {
  if (classes === undefined) return undefined;
  if (!Array.isArray(classes) || classes.some((each) => typeof each !== "function")) {
    throw badArgument(`${call.origin.operator}'s classes`, "an array of classes", classes);
  }
  return call.ship(classes);
}
