import { encodeBlocks } from "../codec/block-stream.ts";
import { sequence } from "../core/sequence.ts";
import { fileScan } from "../formats/read/scan-options.ts";
import { union } from "../operators/narrow.ts";
import * as sources from "../operators/sources.ts";
import type { CsvOptions, CsvRow, CsvSchema, MissingText } from "../plan/csv-options.ts";
import type { FileOptions, JsonOptions, TextOptions } from "../plan/file-options.ts";
import type { FileFormat } from "../plan/file-scan.ts";
import type { ParquetOptions } from "../plan/parquet-options.ts";
import type { ShippedValue } from "../plan/shipped-value.ts";
import type { TaskInfo } from "../plan/task.ts";
import { resolveUrl } from "../storage/urls.ts";
import { badArgument, callable, MAX_PARTITIONS, optionsOf, text, wholeNumber } from "./arguments.ts";
import { Call } from "./call.ts";
import { ContextCollections, engineOf, rddOf } from "./context-collections.ts";
import type { Rdd } from "./rdd.ts";
import type { Records, Value } from "./types.ts";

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
  /** Runs on the driver. */
  preferredLocations?(partition: P): readonly string[];
}

type Located<T, Options> = Options extends { readonly withPath: true } ? [path: string, record: T] : T;

type CsvRecord<Options> = Options extends { readonly schema: infer Schema extends CsvSchema }
  ? CsvRow<Schema, MissingText<Options>> & Record<string, string | MissingText<Options>>
  : Options extends { readonly header: false }
    ? (string | MissingText<Options>)[]
    : Record<string, string | MissingText<Options>>;

/** The RDDs that read data from outside the program. */
export class ContextSources extends ContextCollections {
  /**
   * Any other data. `read` may be an async generator; its `finally` runs on early exit and on cancellation.
   * @example sc.source({ partitions: 10, read: (part) => queryRows(part * 1000, (part + 1) * 1000) });
   */
  source<T extends Value, P = number>(definition: SourceDefinition<T, P>): Rdd<T> {
    const call = new Call(engineOf(this), "source");
    if (typeof definition !== "object" || definition === null)
      throw badArgument("source's argument", "{ partitions, read }", definition);
    refuseUnknownOptions(definition);
    const { partitions } = definition;
    const described: readonly P[] = Array.isArray(partitions)
      ? partitions
      : (sequence(wholeNumber("source's partitions", partitions, 0, MAX_PARTITIONS)) as P[]);
    const data = described.map((partition) => ({
      kind: "items" as const,
      bytes: encodeBlocks([partition], call.engine.shipping.classes),
      locations: locationsOf(definition, partition),
    }));
    const read = callable("source's read", definition.read);
    // The rest of the definition may hold what cannot travel, so it goes only with a method that needs it.
    const shipped = call.ship(/\b(this|super)\b/.test(String(read)) ? definition : read);
    return rddOf(call, sources.custom(call.origin, shipped, data));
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
   * The rows of Parquet files, exactly. The type is not checked.
   * @example sc.parquetFile<{ id: bigint }>("s3://lake/orders", { columns: ["id"] });
   */
  parquetFile<T = Record<string, unknown>>(
    paths: Paths,
    options: ParquetOptions & { withPath: true },
  ): Rdd<[string, T]>;
  parquetFile<T = Record<string, unknown>>(paths: Paths, options?: ParquetOptions): Rdd<T>;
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
    const call = new Call(engineOf(this), "checkpointFile");
    const classes = shipClasses(call, optionsOf("checkpointFile", options, ["classes"]).classes);
    const nodes = urlsOf(call, paths).map((path) => sources.checkpointFile(call.origin, path, classes));
    return rddOf(call, nodes.length === 1 ? nodes[0] : union(call.outer, nodes));
  }
}

/** A source may have members of its own: the fields of a class, or those that its methods name. */
function refuseUnknownOptions(definition: object): void {
  if (Object.getPrototypeOf(definition) !== Object.prototype) return;
  const methods = Object.values(definition)
    .filter((member) => typeof member === "function")
    .map(String);
  const named = new Set(methods.filter((text) => /\bthis\b/.test(text)).flatMap((text) => text.match(/[\w$]+/g) ?? []));
  const options = Object.fromEntries(Object.entries(definition).filter(([name]) => !named.has(name)));
  optionsOf("source", options, ["partitions", "read", "preferredLocations"]);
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
  format: FileFormat,
  paths: Paths,
  options: unknown,
  classes?: unknown,
): Rdd<T> {
  const call = new Call(engineOf(context), source);
  const node = sources.files(call.origin, urlsOf(call, paths), fileScan(format, options), shipClasses(call, classes));
  return rddOf(call, node);
}

/** Resolved now, so that a later change of directory changes no RDD. */
function urlsOf({ origin }: Call, paths: Paths): string[] {
  const all: readonly unknown[] = Array.isArray(paths) ? paths : [paths];
  if (all.length === 0) throw badArgument(`${origin.operator}'s paths`, "one path or more", paths);
  return all.map((path) => resolveUrl(text(`${origin.operator}'s path`, path)));
}

function shipClasses(call: Call, classes: unknown): ShippedValue | undefined {
  if (classes === undefined) return undefined;
  if (!Array.isArray(classes) || classes.some((each) => typeof each !== "function")) {
    throw badArgument(`${call.origin.operator}'s classes`, "an array of classes", classes);
  }
  return call.ship(classes);
}
