import type { Combiner, JoinType } from "../plan/operation.ts";
import {
  type HashPartitioning,
  type Partitioning,
  type RangePartitioning,
  relyOnPartitioning,
  samePartitioning,
} from "../plan/partitioning.ts";
import { type PlanNode, planNode } from "../plan/plan-node.ts";
import { inside, kernel, type Placing, readableTwice, step } from "./narrow.ts";

/** Values become combiners by `Combiner`; combiners from several partitions meet in `mergeCombiners`. */
export type Aggregation = Combiner & { readonly mergeCombiners: Combiner["merge"] };

export function exchange(placing: Placing, input: PlanNode, partitioning: Partitioning): PlanNode {
  return planNode({ ...placing, operation: { kind: "exchange" }, inputs: [input], partitioning });
}

export function repartition(placing: Placing, input: PlanNode, partitions: number): PlanNode {
  return planNode({ ...placing, operation: { kind: "exchange", spread: partitions }, inputs: [input] });
}

export function partitionBy(placing: Placing, input: PlanNode, partitioning: Partitioning): PlanNode {
  return isPartitionedBy(input, partitioning) ? input : exchange(placing, input, partitioning);
}

export function combineByKey(
  placing: Placing,
  input: PlanNode,
  aggregation: Aggregation,
  asked?: Partitioning,
): PlanNode {
  const { mergeCombiners, ...combiner } = aggregation;
  const combineFirst = (): PlanNode => kernel(inside(placing), [input], { type: "combinePartially", ...combiner });
  const { partitioning, placed } = placeTogether(placing, [input], asked, combineFirst);
  const rest = placed[0] === input ? combiner : { merge: mergeCombiners };
  return kernel(placing, placed, { type: "combine", ...rest }, partitioning);
}

export function groupByKey(placing: Placing, input: PlanNode, asked?: Partitioning): PlanNode {
  const { partitioning, placed } = placeTogether(placing, [input], asked);
  return kernel(placing, placed, { type: "group" }, partitioning);
}

export function cogroup(placing: Placing, inputs: readonly PlanNode[], asked?: Partitioning): PlanNode {
  const { partitioning, placed } = placeTogether(placing, inputs, asked);
  return kernel(placing, placed, { type: "cogroup" }, partitioning);
}

export function join(
  placing: Placing,
  left: PlanNode,
  right: PlanNode,
  type: JoinType,
  asked?: Partitioning,
): PlanNode {
  const { partitioning, placed } = placeTogether(placing, [left, right], asked);
  const mayBroadcast = !asked && partitioning.kind === "hash" && partitioning.automatic && type !== "full";
  const shuffles = placed[0] !== left || placed[1] !== right;
  return kernel(
    placing,
    placed,
    { type: "join", join: type, build: "right", broadcast: false },
    mayBroadcast && shuffles ? { kind: "provisional", partitioning, state: "open" } : partitioning,
  );
}

export function sortByKey(placing: Placing, input: PlanNode, ascending: boolean, partitions?: number): PlanNode {
  const partitioning: RangePartitioning = { kind: "range", ascending, asked: [ascending, partitions] };
  const moved = exchange(inside(placing), readableTwice(placing, input), partitioning);
  Object.assign(partitioning, { numPartitions: partitions, basis: [moved] });
  return kernel(placing, [moved], { type: "sort", ascending }, partitioning);
}

export function sortWithinPartitions(placing: Placing, input: PlanNode, partitioning: Partitioning): PlanNode {
  const moved = partitionBy(inside(placing), input, partitioning);
  return kernel(placing, [moved], { type: "sort", ascending: true }, partitioning);
}

/** Each record as a key. */
export function asKeys(placing: Placing, input: PlanNode): PlanNode {
  return step(inside(placing), input, { type: "pairWith", value: null });
}

const KEEP_FIRST: Aggregation = { merge: "keepFirst", mergeCombiners: "keepFirst" };

export function distinct(placing: Placing, input: PlanNode, asked?: Partitioning): PlanNode {
  return step(placing, combineByKey(inside(placing), asKeys(placing, input), KEEP_FIRST, asked), { type: "keys" });
}

export function intersection(placing: Placing, left: PlanNode, right: PlanNode, asked?: Partitioning): PlanNode {
  const sides = [left, right].map((side) => asKeys(placing, side));
  const keepFirst = (side: PlanNode): PlanNode =>
    kernel(inside(placing), [side], { type: "combinePartially", merge: "keepFirst" });
  const { partitioning, placed } = placeTogether(placing, sides, asked, keepFirst);
  const [lefts, rights] = placed.map((side) =>
    kernel(inside(placing), [side], { type: "combine", merge: "keepFirst" }, partitioning),
  );
  return step(placing, join(inside(placing), lefts, rights, "inner"), { type: "keys" });
}

export function subtract(placing: Placing, left: PlanNode, right: PlanNode, asked?: Partitioning): PlanNode {
  const kept = join(inside(placing), asKeys(placing, left), asKeys(placing, right), "anti", asked);
  return step(placing, kept, { type: "keys" });
}

/** `[record, how many times it occurs]`. */
export function countEach(placing: Placing, input: PlanNode): PlanNode {
  const ones = step(inside(placing), input, { type: "pairWith", value: 1 });
  return combineByKey(placing, ones, { merge: "add", mergeCombiners: "add" });
}

function isPartitionedBy(node: PlanNode, partitioning: Partitioning): boolean {
  const own = node.partitioning?.kind === "provisional" ? node.partitioning.partitioning : node.partitioning;
  return samePartitioning(own, partitioning) && relyOnPartitioning(node) !== undefined;
}

/**
 * Brings equal keys of all the inputs to the same partition, moving only the inputs that are not there already.
 * With no partitioning asked for, it is that of the input with the most partitions, or else sized from the data.
 */
function placeTogether(
  placing: Placing,
  inputs: readonly PlanNode[],
  asked: Partitioning | undefined,
  beforeMoving: (input: PlanNode) => PlanNode = (input) => input,
): { partitioning: Partitioning; placed: PlanNode[] } {
  const automatic: HashPartitioning = { kind: "hash", automatic: true };
  const partitioning = asked ?? widestOf(inputs) ?? automatic;
  const placed = inputs.map((input) =>
    isPartitionedBy(input, partitioning) ? input : exchange(inside(placing), beforeMoving(input), partitioning),
  );
  if (partitioning === automatic) automatic.basis = placed;
  return { partitioning, placed };
}

function widestOf(inputs: readonly PlanNode[]): Partitioning | undefined {
  // A count that the engine chooses may not be known yet, and the choice must not depend on whether it is.
  const width = (each: Partitioning): number =>
    each.kind === "hash" && each.automatic ? 0 : (each.numPartitions ?? 0);
  const partitionings = inputs.flatMap((input) => relyOnPartitioning(input) ?? []);
  return partitionings.sort((a, b) => width(b) - width(a))[0];
}
