import * as keyed from "../operators/keyed.ts";
import * as narrow from "../operators/narrow.ts";
import type { JoinType } from "../plan/operation.ts";
import type { TaskInfo } from "../plan/task.ts";
import { callOn, derive } from "./call.ts";
import type { Rdd } from "./rdd.ts";
import { RddElements } from "./rdd-elements.ts";
import type { Pair, Partitions, Records, Value } from "./types.ts";

type GroupsOf<Others> = { -readonly [I in keyof Others]: Others[I] extends Rdd<Pair<unknown, infer W>> ? W[] : never };

/** The transformations of two or more RDDs. */
export class RddCombinations<out T> extends RddElements<T> {
  /**
   * The records of both, duplicates kept.
   * @example january.union(february);
   */
  union<U extends Value>(other: Rdd<U>): Rdd<T | U> {
    const [call, node] = callOn(this, "union");
    return derive(this, narrow.union(call.outer, [node, call.nodeOf(other)]));
  }

  /**
   * The records that are in both, each once.
   * @example buyers.intersection(subscribers);
   */
  intersection(other: Rdd<T>, partitions?: Partitions<T>): Rdd<T> {
    const [call, node] = callOn(this, "intersection");
    return derive(
      this,
      keyed.intersection(call.outer, node, call.nodeOf(other), call.optionalPartitioning(partitions)),
    );
  }

  /**
   * The records that are not in `other`, duplicates kept.
   * @example words.subtract(stopWords);
   */
  subtract(other: Rdd<T>, partitions?: Partitions<T>): Rdd<T> {
    const [call, node] = callOn(this, "subtract");
    return derive(this, keyed.subtract(call.outer, node, call.nodeOf(other), call.optionalPartitioning(partitions)));
  }

  /**
   * Every record of this RDD paired with every record of `other`.
   * @example sizes.cartesian(colours);
   */
  cartesian<U extends Value>(other: Rdd<U>): Rdd<[T, U]> {
    const [call, node] = callOn(this, "cartesian");
    return derive(this, narrow.kernel(call.outer, [node, call.nodeOf(other)], { type: "cartesian" }));
  }

  /**
   * Pairs records by position. Both RDDs must have the same number of partitions, and of records in each.
   * @example points.zip(points.map(predict));
   */
  zip<U extends Value>(other: Rdd<U>): Rdd<[T, U]> {
    const [call, node] = callOn(this, "zip");
    return derive(this, narrow.kernel(call.outer, [node, call.nodeOf(other)], { type: "zip" }));
  }

  /**
   * Calls `f` with the same partition of both RDDs.
   * @example a.zipPartitions(b, (left, right) => [left.length + right.length]);
   */
  zipPartitions<U, R extends Value>(other: Rdd<U>, f: (left: T[], right: U[], task: TaskInfo) => Records<R>): Rdd<R> {
    const [call, node] = callOn(this, "zipPartitions");
    const inputs = [node, call.nodeOf(other)];
    return derive(this, narrow.kernel(call.outer, inputs, { type: "mapPartitions", fn: call.shipFunction(f) }));
  }

  /**
   * `[key, [value, otherValue]]` for every match. An input that already has the partitioner is not shuffled.
   * @example orders.join(customers).map(([, [order, customer]]) => [customer.region, order.cents]);
   */
  join<K, V, W>(this: Rdd<Pair<K, V>>, other: Rdd<Pair<K, W>>, partitions?: Partitions<K>): Rdd<[K, [V, W]]> {
    return joined(this, "join", "inner", other, partitions);
  }

  /**
   * Like `join`, and also this RDD's pairs that have no match.
   * @example users.leftOuterJoin(orders).filter(([, [, order]]) => order === undefined);
   */
  leftOuterJoin<K, V, W>(
    this: Rdd<Pair<K, V>>,
    other: Rdd<Pair<K, W>>,
    partitions?: Partitions<K>,
  ): Rdd<[K, [V, W | undefined]]> {
    return joined(this, "leftOuterJoin", "left", other, partitions);
  }

  /**
   * Like `join`, and also `other`'s pairs that have no match.
   * @example orders.rightOuterJoin(users);
   */
  rightOuterJoin<K, V, W>(
    this: Rdd<Pair<K, V>>,
    other: Rdd<Pair<K, W>>,
    partitions?: Partitions<K>,
  ): Rdd<[K, [V | undefined, W]]> {
    return joined(this, "rightOuterJoin", "right", other, partitions);
  }

  /**
   * Like `join`, and also both sides' pairs that have no match.
   * @example yesterday.fullOuterJoin(today);
   */
  fullOuterJoin<K, V, W>(
    this: Rdd<Pair<K, V>>,
    other: Rdd<Pair<K, W>>,
    partitions?: Partitions<K>,
  ): Rdd<[K, [V | undefined, W | undefined]]> {
    return joined(this, "fullOuterJoin", "full", other, partitions);
  }

  /**
   * The pairs whose key is not in `other`.
   * @example visits.subtractByKey(bots);
   */
  subtractByKey<K, V>(this: Rdd<Pair<K, V>>, other: Rdd<Pair<K, unknown>>, partitions?: Partitions<K>): Rdd<[K, V]> {
    return joined(this, "subtractByKey", "anti", other, partitions);
  }

  /**
   * For each key of either RDD, both sides' values.
   * @example clicks.cogroup(purchases); // [user, [clicks[], purchases[]]]
   */
  cogroup<K, V, W>(this: Rdd<Pair<K, V>>, other: Rdd<Pair<K, W>>, partitions?: Partitions<K>): Rdd<[K, [V[], W[]]]> {
    const [call, node] = callOn(this, "cogroup");
    return derive(this, keyed.cogroup(call.outer, [node, call.nodeOf(other)], call.optionalPartitioning(partitions)));
  }

  /**
   * `cogroup` for any number of RDDs.
   * @example clicks.groupWith(carts, purchases); // [user, [clicks[], carts[], purchases[]]]
   */
  groupWith<K, V, Others extends readonly Rdd<Pair<K, unknown>>[]>(
    this: Rdd<Pair<K, V>>,
    ...others: Others
  ): Rdd<[K, [V[], ...GroupsOf<Others>]]> {
    const [call, node] = callOn(this, "groupWith");
    return derive(this, keyed.cogroup(call.outer, [node, ...others.map((other) => call.nodeOf(other))]));
  }
}

function joined<R>(rdd: object, operator: string, type: JoinType, other: unknown, partitions: unknown): R {
  const [call, node] = callOn(rdd, operator);
  return derive(rdd, keyed.join(call.outer, node, call.nodeOf(other), type, call.optionalPartitioning(partitions)));
}
