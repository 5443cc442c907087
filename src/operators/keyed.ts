import type { LogicalNode } from "../plan/logical-node.ts";
import type { Combiner, JoinType, SummaryKernel } from "../plan/operation.ts";
import { isAutomatic, type Partitioning } from "../plan/partitioning.ts";
import { coPartition, exchange, isPartitionedBy } from "./co-partition.ts";
import { kernel, keyKeepingKernel, readableTwice, step } from "./narrow.ts";
import type { PlanBuilder } from "./plan-builder.ts";

/** Values become combiners by `Combiner`. Combiners from several partitions meet in `mergeCombiners`. */
export type Aggregation = Combiner & { readonly mergeCombiners: Combiner["merge"] };

export function repartition(builder: PlanBuilder, input: LogicalNode, partitions: number): LogicalNode {
  return builder.node({ operation: { kind: "exchange", spread: partitions }, inputs: [input] });
}

export function partitionBy(builder: PlanBuilder, input: LogicalNode, partitioning: Partitioning): LogicalNode {
  if (!isPartitionedBy(builder.decisions, input, partitioning)) return exchange(builder, input, partitioning);
  builder.decisions.keepPartitioning(input);
  return input;
}

export function combineByKey(
  builder: PlanBuilder,
  input: LogicalNode,
  aggregation: Aggregation,
  asked?: Partitioning,
): LogicalNode {
  const { mergeCombiners, ...combiner } = aggregation;
  const combineFirst = (): LogicalNode =>
    keyKeepingKernel(builder.inner, input, { type: "combinePartially", ...combiner });
  const { partitioning, inputs } = coPartition(builder, [input], asked, combineFirst);
  const rest = inputs[0] === input ? combiner : { merge: mergeCombiners };
  return kernel(builder, inputs, { type: "combine", ...rest }, partitioning);
}

export function summarizeByKey(
  builder: PlanBuilder,
  input: LogicalNode,
  { summary, keyFn }: Pick<SummaryKernel, "summary" | "keyFn">,
  asked?: Partitioning,
): LogicalNode {
  const ofValues = { summary, keyFn, takes: "values" } as const;
  const summarizeFirst = (): LogicalNode =>
    keyKeepingKernel(builder.inner, input, { type: "summarizePartially", ...ofValues });
  const { partitioning, inputs } = coPartition(builder, [input], asked, summarizeFirst);
  const rest = inputs[0] === input ? ofValues : ({ summary, takes: "states" } as const);
  return kernel(builder, inputs, { type: "summarize", ...rest }, partitioning);
}

export function groupByKey(builder: PlanBuilder, input: LogicalNode, asked?: Partitioning): LogicalNode {
  const { partitioning, inputs } = coPartition(builder, [input], asked);
  return kernel(builder, inputs, { type: "group" }, partitioning);
}

export function cogroup(builder: PlanBuilder, sides: readonly LogicalNode[], asked?: Partitioning): LogicalNode {
  const { partitioning, inputs } = coPartition(builder, sides, asked);
  return kernel(builder, inputs, { type: "cogroup" }, partitioning);
}

export function join(
  builder: PlanBuilder,
  left: LogicalNode,
  right: LogicalNode,
  type: JoinType,
  asked?: Partitioning,
): LogicalNode {
  // An anti join gives a part of its left side, which therefore stays where the user put it.
  const fixed = asked ?? (type === "anti" ? chosenByUser(builder, left) : undefined);
  const { partitioning, inputs } = coPartition(builder, [left, right], fixed);
  const mayBroadcast = !fixed && isAutomatic(partitioning) && type !== "full";
  const shuffles = inputs[0] !== left || inputs[1] !== right;
  return kernel(
    builder,
    inputs,
    { type: "join", join: type, build: "right", broadcast: false },
    mayBroadcast && shuffles ? { kind: "tentative", partitioning } : partitioning,
  );
}

export function sortByKey(
  builder: PlanBuilder,
  input: LogicalNode,
  ascending: boolean,
  partitions?: number,
): LogicalNode {
  const partitioning: Partitioning = {
    kind: "range",
    ascending,
    numPartitions: partitions,
    automatic: partitions === undefined,
    asked: [ascending, partitions],
  };
  // One partition needs no bounds, and so no sample.
  const sampled = partitions === 1 ? input : readableTwice(builder, input, "sameCalls");
  return kernel(builder, [exchange(builder.inner, sampled, partitioning)], { type: "sort", ascending }, partitioning);
}

export function sortWithinPartitions(
  builder: PlanBuilder,
  input: LogicalNode,
  partitioning: Partitioning,
): LogicalNode {
  const moved = partitionBy(builder.inner, input, partitioning);
  return kernel(builder, [moved], { type: "sort", ascending: true }, partitioning);
}

/** Makes each record the key of a pair. */
function asKeys(builder: PlanBuilder, input: LogicalNode): LogicalNode {
  return step(builder.inner, input, { type: "pairWith", value: null });
}

const KEEP_FIRST: Aggregation = { merge: "keepFirst", mergeCombiners: "keepFirst" };

export function distinct(builder: PlanBuilder, input: LogicalNode, asked?: Partitioning): LogicalNode {
  const once = combineByKey(builder.inner, asKeys(builder, input), KEEP_FIRST, asked ?? hashedLike(builder, input));
  return step(builder, once, { type: "keys" });
}

export function intersection(
  builder: PlanBuilder,
  left: LogicalNode,
  right: LogicalNode,
  asked?: Partitioning,
): LogicalNode {
  const { inner } = builder;
  const sides = [left, right].map((side) => asKeys(builder, side));
  const keepFirst = (side: LogicalNode): LogicalNode =>
    kernel(inner, [side], { type: "combinePartially", merge: "keepFirst" });
  const { partitioning, inputs } = coPartition(builder, sides, asked ?? hashedLike(builder, left), keepFirst);
  const [lefts, rights] = inputs.map((side) =>
    kernel(inner, [side], { type: "combine", merge: "keepFirst" }, partitioning),
  );
  return step(builder, join(inner, lefts, rights, "inner"), { type: "keys" });
}

export function subtract(
  builder: PlanBuilder,
  left: LogicalNode,
  right: LogicalNode,
  asked?: Partitioning,
): LogicalNode {
  const partitioning = asked ?? hashedLike(builder, left);
  const kept = join(builder.inner, asKeys(builder, left), asKeys(builder, right), "anti", partitioning);
  return step(builder, kept, { type: "keys" });
}

/** Gives `[record, how many times it occurs]`. */
export function countEach(builder: PlanBuilder, input: LogicalNode): LogicalNode {
  const ones = step(builder.inner, input, { type: "pairWith", value: 1 });
  return combineByKey(builder, ones, { merge: "add", mergeCombiners: "add" });
}

/** An operator that makes keys of its own takes the count that the user chose for its parent, if any. */
export function hashedLike(builder: PlanBuilder, parent: LogicalNode): Partitioning | undefined {
  const numPartitions = chosenByUser(builder, parent)?.numPartitions;
  return numPartitions ? { kind: "hash", numPartitions, automatic: false } : undefined;
}

function chosenByUser({ decisions }: PlanBuilder, node: LogicalNode): Partitioning | undefined {
  const partitioning = decisions.partitioningOf(node);
  return isAutomatic(partitioning) ? undefined : partitioning;
}
