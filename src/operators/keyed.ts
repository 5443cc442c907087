import type { Combiner, JoinType } from "../plan/operation.ts";
import { expectedPartitioning, isAutomatic, type Partitioning, type RangePartitioning } from "../plan/partitioning.ts";
import { type PlanNode, planNode } from "../plan/plan-node.ts";
import { inside, kernel, type Placing, readableTwice, step } from "./narrow.ts";
import { exchange, isPartitionedBy, placeTogether } from "./placement.ts";

/** Values become combiners by `Combiner`; combiners from several partitions meet in `mergeCombiners`. */
export type Aggregation = Combiner & { readonly mergeCombiners: Combiner["merge"] };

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
  const combineFirst = (): PlanNode =>
    kernel(inside(placing), [input], { type: "combinePartially", ...combiner }, input.partitioning);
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
  // What an anti join gives is a part of its left side, which so stays where the user put it.
  const fixed = asked ?? (type === "anti" ? chosenByUser(left) : undefined);
  const { partitioning, placed } = placeTogether(placing, [left, right], fixed);
  const mayBroadcast = !fixed && isAutomatic(partitioning) && type !== "full";
  const shuffles = placed[0] !== left || placed[1] !== right;
  return kernel(
    placing,
    placed,
    { type: "join", join: type, build: "right", broadcast: false },
    mayBroadcast && shuffles ? { kind: "provisional", partitioning, state: "open" } : partitioning,
  );
}

export function sortByKey(placing: Placing, input: PlanNode, ascending: boolean, partitions?: number): PlanNode {
  const automatic = partitions === undefined;
  const partitioning: RangePartitioning = { kind: "range", ascending, automatic, asked: [ascending, partitions] };
  // One partition needs no bounds, and so no sample.
  const sampled = partitions === 1 ? input : readableTwice(placing, input, "sameCalls");
  const moved = exchange(inside(placing), sampled, partitioning);
  Object.assign(partitioning, { numPartitions: partitions, basis: [moved] });
  return kernel(placing, [moved], { type: "sort", ascending }, partitioning);
}

export function sortWithinPartitions(placing: Placing, input: PlanNode, partitioning: Partitioning): PlanNode {
  const moved = partitionBy(inside(placing), input, partitioning);
  return kernel(placing, [moved], { type: "sort", ascending: true }, partitioning);
}

/** Each record as a key. */
function asKeys(placing: Placing, input: PlanNode): PlanNode {
  return step(inside(placing), input, { type: "pairWith", value: null });
}

const KEEP_FIRST: Aggregation = { merge: "keepFirst", mergeCombiners: "keepFirst" };

export function distinct(placing: Placing, input: PlanNode, asked?: Partitioning): PlanNode {
  const once = combineByKey(inside(placing), asKeys(placing, input), KEEP_FIRST, asked ?? hashedLike(input));
  return step(placing, once, { type: "keys" });
}

export function intersection(placing: Placing, left: PlanNode, right: PlanNode, asked?: Partitioning): PlanNode {
  const sides = [left, right].map((side) => asKeys(placing, side));
  const keepFirst = (side: PlanNode): PlanNode =>
    kernel(inside(placing), [side], { type: "combinePartially", merge: "keepFirst" });
  const { partitioning, placed } = placeTogether(placing, sides, asked ?? hashedLike(left), keepFirst);
  const [lefts, rights] = placed.map((side) =>
    kernel(inside(placing), [side], { type: "combine", merge: "keepFirst" }, partitioning),
  );
  return step(placing, join(inside(placing), lefts, rights, "inner"), { type: "keys" });
}

export function subtract(placing: Placing, left: PlanNode, right: PlanNode, asked?: Partitioning): PlanNode {
  const kept = join(inside(placing), asKeys(placing, left), asKeys(placing, right), "anti", asked ?? hashedLike(left));
  return step(placing, kept, { type: "keys" });
}

/** `[record, how many times it occurs]`. */
export function countEach(placing: Placing, input: PlanNode): PlanNode {
  const ones = step(inside(placing), input, { type: "pairWith", value: 1 });
  return combineByKey(placing, ones, { merge: "add", mergeCombiners: "add" });
}

/** For an operator that makes keys of its own: the count that the user chose for its parent, if any. */
export function hashedLike(parent: PlanNode): Partitioning | undefined {
  const numPartitions = chosenByUser(parent)?.numPartitions;
  return numPartitions ? { kind: "hash", numPartitions, automatic: false } : undefined;
}

function chosenByUser(node: PlanNode): Partitioning | undefined {
  const partitioning = expectedPartitioning(node);
  return isAutomatic(partitioning) ? undefined : partitioning;
}
