import { encodeBlocks } from "../codec/block-stream.ts";
import { HibanaError } from "../core/errors.ts";
import type { Engine } from "../driver/engine.ts";
import { union } from "../operators/narrow.ts";
import * as sources from "../operators/sources.ts";
import { sliceStart } from "../plan/lineage.ts";
import type { PlanNode } from "../plan/plan-node.ts";
import { badArgument, finiteNumber, partitionCount, wholeNumber } from "./arguments.ts";
import { Call, rddInternals } from "./call.ts";
import { Rdd } from "./rdd.ts";
import type { Value } from "./types.ts";

/** Each context's engine, kept out of its public type. */
export const contextEngines = new WeakMap<object, Engine>();

export function engineOf(context: object): Engine {
  const engine = contextEngines.get(context);
  if (engine) return engine;
  throw new HibanaError(
    "BAD_ARGUMENT",
    "A context's method was called without its context. Call it as sc.method(...).",
  );
}

/** The RDDs that are made of what the program already holds. */
export class ContextCollections {
  /**
   * The number of partitions that `parallelize` and `range` make when none is given.
   * @example sc.parallelize(items, 4 * sc.defaultParallelism);
   */
  get defaultParallelism(): number {
    return engineOf(this).backend.platform.defaultPartitions;
  }

  /**
   * A copy of the items, cut into even slices.
   * @example sc.parallelize([["a", 1], ["b", 2]], 2);
   */
  parallelize<T extends Value>(items: Iterable<T>, partitions: number = this.defaultParallelism): Rdd<T> {
    const call = new Call(engineOf(this), "parallelize");
    if (typeof items !== "object" || !items?.[Symbol.iterator])
      throw badArgument("parallelize's items", "an array or other iterable", items);
    const all = Array.isArray(items) ? items : [...items];
    const startOf = (slice: number): number => sliceStart(slice, all.length, partitions);
    const slices = Array.from({ length: partitionCount("parallelize", partitions) }, (_, slice) =>
      encodeBlocks(all.slice(startOf(slice), startOf(slice + 1)), call.engine.shipping.classes),
    );
    return rddOf(call, sources.items(call.origin, slices));
  }

  /**
   * The numbers from `start` up to, but not including, `end`.
   * @example sc.range(0, 1_000_000, 1, 8);
   */
  range(start: number, end: number, step = 1, partitions: number = this.defaultParallelism): Rdd<number> {
    const call = new Call(engineOf(this), "range");
    for (const [name, value] of Object.entries({ start, end, step })) finiteNumber(`range's ${name}`, value);
    if (step === 0) throw badArgument("range's step", "above or below 0", step);
    wholeNumber("range's length", Math.max(0, Math.ceil((end - start) / step)), 0);
    const largest = Math.max(Math.abs(start), Math.abs(end));
    if (largest > 2 ** 53 && Math.abs(step) < largest * Number.EPSILON) {
      const problem = "range's numbers are too large for its step, and would repeat.";
      throw new HibanaError("BAD_ARGUMENT", `${problem} Make a range from 0, and map it to bigints.`);
    }
    return rddOf(call, sources.range(call.origin, start, end, step, partitionCount("range", partitions)));
  }

  /**
   * No records and no partitions.
   * @example let seen = sc.emptyRdd<string>();
   */
  emptyRdd<T = never>(): Rdd<T> {
    const call = new Call(engineOf(this), "emptyRdd");
    return rddOf(call, sources.items(call.origin, []));
  }

  /**
   * The records of all the RDDs, duplicates kept.
   * @example sc.union(days.map((day) => sc.textFile(`logs/${day}`)));
   */
  union<T extends Value>(rdds: readonly Rdd<T>[]): Rdd<T> {
    const call = new Call(engineOf(this), "union");
    if (!Array.isArray(rdds)) throw badArgument("union's argument", "an array of RDDs", rdds);
    const nodes = rdds.map((rdd) => call.nodeOf(rdd));
    return rddOf(call, union(call.outer, nodes));
  }
}

export function rddOf<T>({ engine }: Call, node: PlanNode): Rdd<T> {
  const rdd = new Rdd<T>();
  rddInternals.set(rdd, { engine, node });
  return rdd;
}
