import { effectsOf, isUnrepeatable, mayRunUnreadCode, mayVary } from "./effects.ts";
import { lineageOf, sliceStart } from "./lineage.ts";
import type { Dataset, Origin } from "./logical-node.ts";
import type { Operation } from "./operation.ts";
import type { Persistence } from "./persistence.ts";
import type { Size } from "./size.ts";
import type { PartitionData } from "./task.ts";

/** One node of the plan of one action. Nothing about it is left open, and it never changes. */
export interface PhysicalNode {
  readonly id: number;
  readonly dataset: Dataset;
  readonly origin: Origin;
  readonly internal: boolean;
  readonly name?: string;
  readonly operation: Operation;
  readonly inputs: readonly PhysicalNode[];
  readonly size: Size;
  /** What each partition's task is given. */
  readonly data?: readonly PartitionData[];
  readonly persistence?: Persistence;
  /** Tasks write the node's partitions to this folder, for a checkpoint. */
  readonly partsFolder?: string;
  /** This file source may be told to read only the fields and rows that a stage needs. */
  readonly mayReadLess?: boolean;
  /** The node's records lack fields that this action does not need, so they must not be stored for another action. */
  readonly isPartial?: boolean;
  /** Computing a partition again, from the last shuffles on, would repeat calls or could give other records. */
  readonly isUnrepeatable: boolean;
  /** Computing a partition, from the last shuffles on, runs code that may make random choices unseen. */
  readonly followsUnreadCode: boolean;
  /** Nothing proves that a partition comes out the same again, from the last shuffles on. */
  readonly mayVary: boolean;
}

export type PartitionRef = readonly [node: PhysicalNode, partition: number];

type Derived = "id" | "isUnrepeatable" | "followsUnreadCode" | "mayVary";

export function physicalNode(fields: Omit<PhysicalNode, Derived>): PhysicalNode {
  const { dataset, operation, inputs } = fields;
  const effects = effectsOf(operation);
  const isNarrow = operation.kind !== "shuffle";
  return Object.freeze({
    ...fields,
    id: dataset.id,
    isUnrepeatable: isNarrow && (isUnrepeatable(effects) || inputs.some((input) => input.isUnrepeatable)),
    followsUnreadCode: isNarrow && (mayRunUnreadCode(effects) || inputs.some((input) => input.followsUnreadCode)),
    mayVary: isNarrow && (mayVary(effects) || inputs.some((input) => input.mayVary)),
  });
}

export function isReplicated({ persistence }: PhysicalNode): boolean {
  return persistence?.replicated === true && !persistence.onlyAfterCalls;
}

export function partitionCount(node: PhysicalNode): number {
  return node.size.partitions;
}

/** The nodes that a task ending in `root` may run: back to the sources, and to the shuffles that it reads. */
export function narrowLineageOf(root: PhysicalNode): PhysicalNode[] {
  return lineageOf(root, (node) => (node.operation.kind === "shuffle" ? [] : node.inputs));
}

/** The partitions that one partition is computed from, inside its task. */
export function narrowInputsOf(node: PhysicalNode, partition: number): PartitionRef[] {
  const { operation, inputs } = node;
  if (operation.kind === "shuffle") return [];
  if (operation.type === "union") return [partitionsOfUnion(node)[partition]];
  if (operation.type === "coalesce") {
    const [first, end] = [partition, partition + 1].map((index) =>
      sliceStart(index, partitionCount(inputs[0]), partitionCount(node)),
    );
    return Array.from({ length: end - first }, (_, offset) => [inputs[0], first + offset]);
  }
  if (operation.type === "cartesian") {
    const columns = partitionCount(inputs[1]);
    return [
      [inputs[0], Math.floor(partition / columns)],
      [inputs[1], partition % columns],
    ];
  }
  if (operation.type === "join" && operation.broadcast) {
    const built = operation.build === "left" ? 0 : 1;
    return inputs.map((input, side) => [input, side === built ? 0 : partition]);
  }
  return inputs.map((input) => [input, partition]);
}

const unionPartitions = new WeakMap<PhysicalNode, readonly PartitionRef[]>();

/** Unions of unions are looked through once. Otherwise each task of a chain of them would walk the whole chain. */
function partitionsOfUnion(union: PhysicalNode): readonly PartitionRef[] {
  const known = unionPartitions.get(union);
  if (known) return known;
  const partitions: PartitionRef[] = [];
  const pending = union.inputs.toReversed();
  for (let node = pending.pop(); node; node = pending.pop()) {
    const isUnion = node.operation.kind === "concat" && node.operation.type === "union";
    if (isUnion && !node.persistence && !node.partsFolder && partitionCount(node) > 0) {
      for (const input of node.inputs.toReversed()) pending.push(input);
    } else {
      for (let partition = 0; partition < partitionCount(node); partition++) partitions.push([node, partition]);
    }
  }
  unionPartitions.set(union, partitions);
  return partitions;
}
