import { callSite } from "../capture/call-site.ts";
import { cloneValue, encodeValue } from "../codec/value.ts";
import { HibanaError } from "../core/errors.ts";
import { HashPartitioner, type Partitioner, RangePartitioner } from "../core/partitioner.ts";
import type { Driver } from "../driver/driver.ts";
import type { Job } from "../driver/job.ts";
import { step } from "../operators/narrow.ts";
import { PlanBuilder } from "../operators/plan-builder.ts";
import type { LogicalNode, Origin } from "../plan/logical-node.ts";
import type { Calling, CallingStepType } from "../plan/operation.ts";
import type { Partitioning } from "../plan/partitioning.ts";
import type { PhysicalNode } from "../plan/physical-node.ts";
import type { ShippedValue } from "../plan/shipped-value.ts";
import { badArgument, callable, flag, numberIn, optionsOf, partitionCount, wholeNumber } from "./arguments.ts";
import type { CallOptions } from "./types.ts";

const CALL_OPTIONS = ["concurrency", "retries", "retryIf", "ratePerSecond", "maxTasks", "speculate"] as const;
const DEFAULT_CONCURRENCY = 16;
/** A task's share of a rate is rounded down, which loses under a tenth of a share this large. */
const USUAL_RATE_OF_TASK = 10;
const LOWEST_RATE = 0.001;

/** What stands behind each `Rdd`, kept out of its public type. */
export const rddInternals = new WeakMap<object, { readonly driver: Driver; readonly node: LogicalNode }>();

/** One call of the API: where the program made it, and its arguments made ready for the plan. */
export class MethodCall {
  readonly driver: Driver;
  readonly origin: Origin;
  /** This builds the node of the RDD that the call returns. */
  readonly outer: PlanBuilder;
  /** This builds the nodes of the call's workings. */
  readonly inner: PlanBuilder;

  constructor(driver: Driver, operator: string) {
    this.driver = driver;
    this.origin = { operator, site: callSite() };
    this.outer = new PlanBuilder(this.origin, driver.decisions);
    this.inner = this.outer.inner;
  }

  nodeOf(rdd: unknown): LogicalNode {
    const { operator } = this.origin;
    const internals = rddInternals.get(rdd as object);
    if (!internals) throw badArgument(`${operator}'s argument`, "an RDD", rdd);
    if (internals.driver === this.driver) return internals.node;
    throw new HibanaError(
      "BAD_ARGUMENT",
      `${operator} was given an RDD of another context. Make both with one context.`,
    );
  }

  ship(value: unknown): ShippedValue {
    return this.driver.shipping.ship(value, this.origin.operator);
  }

  /** For the operators that await what the function returns. */
  shipFunction(fn: unknown): ShippedValue {
    return this.ship(callable(`${this.origin.operator}'s argument`, fn));
  }

  /** For the operators that cannot wait. */
  shipSyncFunction(fn: unknown): ShippedValue {
    const shipped = this.shipFunction(fn);
    if (!shipped.isAsync) return shipped;
    const message = `${this.origin.operator} cannot take an async function. Do the async work in a map before it.`;
    throw new HibanaError("BAD_ARGUMENT", message);
  }

  /** Ships a function that may call a service, with the options that say how it is called. */
  calling(f: unknown, options: CallOptions = {}, makesCalls = false): Calling {
    const { operator } = this.origin;
    const fn = this.shipFunction(f);
    const known = optionsOf(operator, options, CALL_OPTIONS);
    const { concurrency = DEFAULT_CONCURRENCY, retries = 0, speculate = false, ratePerSecond, retryIf } = known;
    const maxTasks = this.maxTasks(known.maxTasks);
    const limits = {
      concurrency: wholeNumber(`${operator}'s concurrency`, concurrency, 1),
      retries: wholeNumber(`${operator}'s retries`, retries, 0),
      maxTasks: ratePerSecond === undefined ? maxTasks : this.#tasksForRate(known),
      speculate: flag(`${operator}'s speculate`, speculate),
      makesCalls: makesCalls || fn.isAsync || Object.keys(known).length > 0,
      ratePerSecond,
    };
    return {
      fn,
      limits,
      retryIf: retryIf === undefined ? undefined : this.ship(callable(`${operator}'s retryIf`, retryIf)),
    };
  }

  maxTasks(given: unknown): number | undefined {
    return given === undefined ? undefined : wholeNumber(`${this.origin.operator}'s maxTasks`, given, 1);
  }

  /** Tasks share a rate equally. More of them would only wait, and Lambda bills for waiting. */
  #tasksForRate({ ratePerSecond, maxTasks, speculate }: CallOptions): number {
    const { operator } = this.origin;
    const rate = numberIn(`${operator}'s ratePerSecond`, ratePerSecond, LOWEST_RATE);
    if (speculate === true) {
      throw new HibanaError(
        "BAD_ARGUMENT",
        `${operator} takes ratePerSecond or speculate, whose copies would pass the rate. Give only one.`,
      );
    }
    return Math.max(1, Math.floor(Math.min(rate, maxTasks ?? rate / USUAL_RATE_OF_TASK)));
  }

  step(type: CallingStepType, input: LogicalNode, fn: unknown, options?: CallOptions, internal = false): LogicalNode {
    return step(internal ? this.inner : this.outer, input, { type, ...this.calling(fn, options, type === "foreach") });
  }

  partitioning(given: unknown): Partitioning {
    const { operator } = this.origin;
    const isPartitioner = typeof (given as Partitioner | undefined)?.getPartition === "function";
    if (!isPartitioner && typeof given !== "number") {
      throw badArgument(`${operator}'s partitioning`, "a number of partitions or a partitioner", given);
    }
    const numPartitions = partitionCount(operator, isPartitioner ? (given as Partitioner).numPartitions : given);
    // A subclass may place keys otherwise.
    const prototype = isPartitioner ? Object.getPrototypeOf(given) : HashPartitioner.prototype;
    if (prototype === HashPartitioner.prototype) return { kind: "hash", numPartitions, automatic: false };
    if (prototype !== RangePartitioner.prototype) {
      return { kind: "custom", numPartitions, partitioner: given as object, shipped: this.ship(given) };
    }
    const { bounds, ascending } = given as RangePartitioner;
    const { classes } = this.driver.shipping;
    const asked = encodeValue([bounds, ascending], classes);
    return { kind: "range", numPartitions, bounds: cloneValue(bounds, classes), ascending, asked };
  }

  optionalPartitioning(given: unknown): Partitioning | undefined {
    return given === undefined ? undefined : this.partitioning(given);
  }

  run<T>(body: (job: Job) => Promise<T>): Promise<T> {
    return this.driver.runJob(this.origin, body);
  }

  /** Plans the node in order to answer a question about it. That is reported as a job only if it takes tasks. */
  plan(node: LogicalNode): Promise<PhysicalNode> {
    return this.driver.runJob(this.origin, (job) => job.plan(node), "question");
  }
}

/** Begins a call on an RDD. */
export function callOn(rdd: object, operator: string): [call: MethodCall, node: LogicalNode] {
  const { driver, node } = internalsOf(rdd);
  return [new MethodCall(driver, operator), node];
}

export function internalsOf(rdd: object): { readonly driver: Driver; readonly node: LogicalNode } {
  const internals = rddInternals.get(rdd);
  if (internals) return internals;
  throw new HibanaError("BAD_ARGUMENT", "An RDD's method was called without its RDD. Call it as rdd.method(...).");
}
