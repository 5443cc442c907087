import { HibanaError } from "../core/errors.ts";
import { ValueMap } from "../core/value-map.ts";
import { count } from "../driver/actions/aggregates.ts";
import * as records from "../driver/actions/records.ts";
import { countEach } from "../operators/keyed.ts";
import { kernel, step } from "../operators/narrow.ts";
import type { TaskInfo } from "../plan/task.ts";
import { badArgument, flag, keyFunction, optionsOf, seedOf, wholeNumber } from "./arguments.ts";
import { callOn } from "./call.ts";
import type { Rdd } from "./rdd.ts";
import { RddByKey } from "./rdd-by-key.ts";
import type { CallOptions, Pair } from "./types.ts";

/** The actions that bring records to the driver, or hand them to the outside world. */
export class RddRecords<out T> extends RddByKey<T> {
  /**
   * All the records, in order. Past `maxResultMb` it refuses: use `toLocalIterator` or a save.
   * @example await sc.range(0, 3).collect(); // [0, 1, 2]
   */
  async collect(): Promise<T[]> {
    const [call, node] = callOn(this, "collect");
    return call.run((job) => records.collect(job, node));
  }

  /**
   * The first `n` records. It runs only as many partitions as it needs.
   * @example await lines.take(10);
   */
  async take(n: number): Promise<T[]> {
    return take(this, "take", wholeNumber("take's count", n, 0));
  }

  /**
   * The first record. An empty RDD is an error.
   * @example const header = await lines.first();
   */
  async first(): Promise<T> {
    return theOnly("first", await take<T>(this, "first", 1));
  }

  /**
   * Whether there are no records.
   * @example await errors.isEmpty();
   */
  async isEmpty(): Promise<boolean> {
    return (await take(this, "isEmpty", 1)).length === 0;
  }

  /**
   * The `n` smallest records, or those with the smallest `keyFn`, in ascending order.
   * @example await counts.takeOrdered(10, ([, count]) => -count);
   */
  async takeOrdered(n: number, keyFn?: (record: T) => unknown): Promise<T[]> {
    return takeRanked(this, "takeOrdered", n, false, keyFn);
  }

  /**
   * The `n` largest records, or those with the largest `keyFn`, in descending order.
   * @example await counts.top(10, ([, count]) => count);
   */
  async top(n: number, keyFn?: (record: T) => unknown): Promise<T[]> {
    return takeRanked(this, "top", n, true, keyFn);
  }

  /**
   * The smallest record, or the first with the smallest `keyFn`.
   * @example await visits.min((visit) => visit.time);
   */
  async min(keyFn?: (record: T) => unknown): Promise<T> {
    return theOnly("min", await takeRanked<T>(this, "min", 1, false, keyFn));
  }

  /**
   * The largest record, or the first with the largest `keyFn`.
   * @example await words.max((word) => word.length);
   */
  async max(keyFn?: (record: T) => unknown): Promise<T> {
    return theOnly("max", await takeRanked<T>(this, "max", 1, true, keyFn));
  }

  /**
   * Exactly `n` records at random; without replacement, all of them if there are fewer.
   * @example const centres = await points.takeSample(false, 5, 42);
   */
  async takeSample(withReplacement: boolean, n: number, seed?: number): Promise<T[]> {
    const [call, node] = callOn(this, "takeSample");
    const repeats = flag("takeSample's withReplacement", withReplacement);
    const [size, fixedSeed] = [wholeNumber("takeSample's count", n, 0), seedOf("takeSample", seed)];
    return call.run((job) => records.takeSample(job, node, size, repeats, fixedSeed));
  }

  /**
   * The values of one key. With a partitioner, only the key's partition runs.
   * @example await ordersByCustomer.lookup(42);
   */
  async lookup<K, V>(this: Rdd<Pair<K, V>>, key: NoInfer<K>): Promise<V[]> {
    const [call, node] = callOn(this, "lookup");
    return call.run((job) => records.lookup(job, node, key));
  }

  /**
   * The pairs as a `Map` that looks keys up by value. A key's last value wins.
   * @example (await totals.collectAsMap()).get(["GET", 200]);
   */
  async collectAsMap<K, V>(this: Rdd<Pair<K, V>>): Promise<Map<K, V>> {
    const [call, node] = callOn(this, "collectAsMap");
    const pairs = await call.run((job) => records.collect<[K, V]>(job, node));
    const stray = pairs.findIndex((pair) => !Array.isArray(pair) || pair.length !== 2);
    if (stray >= 0) throw badArgument("Each record of collectAsMap", "a [key, value] pair", pairs[stray]);
    return new ValueMap(pairs);
  }

  /**
   * How many pairs each key has.
   * @example await requests.countByKey(); // Map { "GET" => 120, "PUT" => 3 }
   */
  async countByKey<K>(this: Rdd<Pair<K, unknown>>): Promise<Map<K, number>> {
    const [call, node] = callOn(this, "countByKey");
    const counts = countEach(call.inner, step(call.inner, node, { type: "keys" }));
    return new ValueMap(await call.run((job) => records.collect<[K, number]>(job, counts)));
  }

  /**
   * How many times each record occurs.
   * @example await words.countByValue();
   */
  async countByValue(): Promise<Map<T, number>> {
    const [call, node] = callOn(this, "countByValue");
    return new ValueMap(await call.run((job) => records.collect<[T, number]>(job, countEach(call.inner, node))));
  }

  /**
   * Streams the records in order, holding few of them at a time. Leaving the loop ends the job.
   * @example for await (const row of rows.toLocalIterator()) console.log(row);
   */
  toLocalIterator(): AsyncGenerator<T> {
    const [call, node] = callOn(this, "toLocalIterator");
    return records.stream(call.engine, call.origin, node);
  }

  [Symbol.asyncIterator](): AsyncGenerator<T> {
    return this.toLocalIterator();
  }

  /**
   * Calls `f` on a worker for each record, at least once: a retried task calls it again.
   * @example await rows.foreach((row) => table.value.put(row), { concurrency: 8, maxTasks: 4 });
   */
  async foreach(f: (record: T) => unknown, options?: CallOptions): Promise<void> {
    const [call, node] = callOn(this, "foreach");
    const calling = call.step("foreach", node, f, options, true);
    await call.run((job) => count(job, calling));
  }

  /**
   * Calls `f` on a worker for each partition, at least once.
   * @example await rows.foreachPartition((records) => database.value.insertAll(records), { maxTasks: 4 });
   */
  async foreachPartition(
    f: (records: T[], task: TaskInfo) => unknown,
    options?: Pick<CallOptions, "maxTasks" | "speculate">,
  ): Promise<void> {
    const [call, node] = callOn(this, "foreachPartition");
    optionsOf("foreachPartition", options ?? {}, ["maxTasks", "speculate"]);
    const fn = call.shipFunction(f);
    const calling = kernel(call.inner, [node], {
      type: "foreachPartition",
      fn,
      limits: call.limits(fn, options, true),
    });
    await call.run((job) => count(job, calling));
  }
}

function take<T>(rdd: object, action: string, n: number): Promise<T[]> {
  const [call, node] = callOn(rdd, action);
  return call.run((job) => records.take(job, node, n));
}

function takeRanked<T>(rdd: object, action: string, n: number, reversed: boolean, keyFn: unknown): Promise<T[]> {
  const [call, node] = callOn(rdd, action);
  wholeNumber(`${action}'s count`, n, 0);
  if (keyFn !== undefined) keyFunction(action, keyFn);
  const shipped = keyFn === undefined ? undefined : call.shipSyncFunction(keyFn);
  return call.run((job) => records.takeRanked(job, node, n, reversed, shipped));
}

export function theOnly<T>(action: string, found: readonly T[]): T {
  if (found.length > 0) return found[0];
  throw new HibanaError("BAD_VALUE", `${action} needs a record, but the RDD is empty. Check with isEmpty() first.`);
}
