import type { Rdd } from "../../api/rdd.ts";
import type { Awaitable, Pair, Value } from "../../api/types.ts";
import type { Duration } from "../duration.ts";

export interface KeepOptions {
  /** A key that no batch has touched for this long, by the driver's clock, is forgotten. Without it, keys stay. */
  readonly keepFor?: Duration;
}

export type WindowOptions = (
  | {
      /** The length of each window. */
      readonly size: Duration;
      /** The time from one window's start to the next. The default is `size`, so that windows do not overlap. */
      readonly slide?: Duration;
      readonly gap?: undefined;
    }
  | {
      /** A key's session ends this long after its last record. */
      readonly gap: Duration;
      readonly size?: undefined;
      readonly slide?: undefined;
    }
) & {
  /** A window closes once a time has been seen that is this far past its end. */
  readonly lateness: Duration;
};

/** The total of one key from `start` up to, but not including, `end`. */
export interface ClosedWindow<K, V> {
  key: K;
  start: Date;
  end: Date;
  value: V;
}

export interface WindowResult<K, V, T = Date | number> {
  /** The windows that close in this batch. Each is given once in the stream's life. */
  readonly closed: Rdd<ClosedWindow<K, V>>;
  /** The triples whose windows had all closed. They are in no total. */
  readonly late: Rdd<[K, T, V]>;
}

/**
 * What a batch remembers for the next. Each method keeps one state under a name. It updates that state once, whether
 * the body runs no action on the result or many, and the update counts only if the batch commits.
 */
export interface StateMethods {
  /**
   * Keeps a running total for each key, and gives `[key, total so far]` for the keys in this batch. `f` must be
   * associative.
   *
   * @example
   * const totals = batch.reduceByKey("views", clicks.map((click) => [click.page, 1]), (a, b) => a + b);
   */
  reduceByKey<K, V>(name: string, pairs: Rdd<Pair<K, V>>, f: (a: V, b: V) => V, options?: KeepOptions): Rdd<[K, V]>;

  /**
   * Calls `f` once for each key in this batch, with the batch's values in order and what `f` last returned for the key.
   * It gives `[key, next]`. Returning `undefined` removes the key, and gives no record.
   *
   * @example
   * const balances = batch.updateStateByKey("balances", payments, (amounts, previous = 0) =>
   *   amounts.reduce((a, b) => a + b, previous) || undefined);
   */
  updateStateByKey<K, V, S>(
    name: string,
    pairs: Rdd<Pair<K, V>>,
    f: (values: V[], previous: S | undefined, key: K) => S | undefined,
    options?: KeepOptions,
  ): Rdd<[K, S]>;

  /**
   * Gives the records whose key has not been seen, in an earlier batch or earlier in this one.
   *
   * @example
   * const fresh = batch.dropDuplicates("seen", clicks, (click) => click.id, { keepFor: "7d" });
   */
  dropDuplicates<T>(name: string, rdd: Rdd<T>, keyOf: (record: T) => Awaitable<Value>, options?: KeepOptions): Rdd<T>;

  /**
   * Totals `[key, time, value]` triples by key and window of time. A time is a `Date` or milliseconds since 1970.
   * Windows close only in the last batch of a pass. `f` must be associative and commutative.
   *
   * @example
   * const views = clicks.map((click) => [click.page, click.time, 1]);
   * const { closed, late } = batch.reduceByWindow("hourly", views, (a, b) => a + b, { size: "1h", lateness: "10m" });
   */
  reduceByWindow<K, V, T extends Date | number = Date | number>(
    name: string,
    triples: Rdd<readonly [K, T, V]>,
    f: (a: V, b: V) => V,
    options: WindowOptions,
  ): WindowResult<K, V, T>;
}
