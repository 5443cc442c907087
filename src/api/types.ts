import type { Partitioner } from "../core/partitioner.ts";
import type { ColumnType } from "../plan/save.ts";

/** Any record. The empty tuple in the union makes TypeScript infer `[word, 1]` as a pair, not as an array. */
export type Value = NonNullable<unknown> | null | undefined | [];

export type Awaitable<T> = T | PromiseLike<T>;

/** What a function may return for "some records". */
export type Records<T> = Awaitable<Iterable<T | PromiseLike<T>> | AsyncIterable<T>>;

export type Pair<K, V> = readonly [K, V];

/** A number and a bigint of the same value are the same key, so either may be joined with the other. */
export type NumericKey = number | bigint | null | undefined;

/** The names of a record's fields, or every string where its type does not tell them. */
export type FieldOf<Row> = unknown extends Row
  ? string
  : Row extends readonly unknown[] | ReadonlyMap<unknown, unknown>
    ? string
    : Row extends object
      ? [keyof Row] extends [never]
        ? string
        : `${Extract<keyof Row, string | number>}`
      : never;

/** A name that is only known to be a string is checked when the job runs. */
type Checked<Name, Row> = string extends Name ? Name : Name extends FieldOf<Row> ? Name : FieldOf<Row>;

/** A save's options, whose `partitionBy` and `types` take only the record's fields. */
export type WithFieldsOf<Row, Options, Name> = Omit<Options, "partitionBy" | "types"> & {
  readonly partitionBy?: readonly (Checked<Name, Row> | (keyof Row & string))[];
} & ("types" extends keyof Options ? { readonly types?: { readonly [Field in FieldOf<Row>]?: ColumnType } } : unknown);

/** A row with only these columns. */
export type Narrowed<Row, Column> = FieldOf<Row> extends Column ? Row : Pick<Row, Column & keyof Row>;

/** A number of partitions, or a partitioner. */
export type Partitions<K> = number | Partitioner<NoInfer<K>>;

/** Limits that protect the service that an async function calls. */
export interface CallOptions {
  /** Calls in flight in each task. 16 by default. */
  readonly concurrency?: number;
  /** How often a call that throws is repeated, with backoff, before its task fails. 0 by default. */
  readonly retries?: number;
  /** Chooses the errors that are worth another try. For the rest, neither the call nor its task is repeated. */
  retryIf?(error: CallError): unknown;
  /** The most calls that begin in a second, over all tasks together. Retries count too. */
  readonly ratePerSecond?: number;
  /** The most tasks of this stage in flight. */
  readonly maxTasks?: number;
  /** Lets a straggling task get a copy, which repeats its calls. */
  readonly speculate?: boolean;
}

/** What a call threw, with the fields that clients commonly add. The type is not checked. */
export interface CallError extends Error {
  readonly code?: string | number;
  readonly status?: number;
}

/** A record whose call failed in `tryMap`. */
export interface FailedRecord<T> {
  readonly record: T;
  /** Plain data, so it can be saved: the error's name, its message, and its own strings, numbers and booleans. */
  readonly error: Pick<CallError, "name" | "message" | "code" | "status"> & Readonly<Record<string, unknown>>;
}

export interface PartitionFunctionOptions {
  /** The most tasks of this stage in flight. */
  readonly maxTasks?: number;
  /** Promises that the function keeps each pair's key, so that the RDD keeps its partitioner. */
  readonly preservesPartitioning?: boolean;
  /** Lets a straggling task get a copy, which repeats whatever the function does. */
  readonly speculate?: boolean;
}

export interface PartitionInfo {
  readonly index: number;
  /** For a file's split. A partition that packs several small files gives its first here, and all in `splits`. */
  readonly path?: string;
  readonly start?: number;
  readonly end?: number;
  readonly splits?: readonly { readonly path: string; readonly start: number; readonly end: number }[];
}

export interface Stats {
  readonly count: number;
  readonly sum: number;
  readonly mean: number;
  readonly min: number;
  readonly max: number;
  /** Of the population. */
  readonly variance: number;
  readonly stdev: number;
  readonly sampleVariance: number;
  readonly sampleStdev: number;
}
