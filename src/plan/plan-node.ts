import { effectsOf, isUnrepeatable } from "./effects.ts";
import { type Identity, identityOf } from "./identity.ts";
import type { Operation } from "./operation.ts";
import type { Partitioning, ProvisionalPartitioning } from "./partitioning.ts";
import type { Checkpoint, Persistence } from "./persistence.ts";
import type { PartitionData } from "./task.ts";

export interface Dependency {
  readonly kind: "narrow" | "shuffle";
  readonly node: PlanNode;
}

/** The call in the user's program that made a node. One call may make several. */
export interface Origin {
  readonly operator: string;
  readonly site: () => string | undefined;
}

/** Input that is known only once the driver has looked: a listing, or a checkpoint's manifest. */
export interface ExternalInput {
  readonly paths: readonly string[];
}

/**
 * One RDD, or a part of one. What it computes never changes. How may: preparation fixes what depends on data,
 * and a checkpoint replaces the lineage.
 */
export interface PlanNode {
  readonly id: number;
  readonly origin: Origin;
  /** Part of an operator's workings, never shown as an RDD. */
  readonly internal: boolean;
  readonly identity: Identity;
  /** As the user sees them: internal nodes are passed over, and no choice at run time changes them. */
  dependencies: readonly Dependency[];
  /** As tasks read them. */
  inputs: readonly PlanNode[];
  operation: Operation;
  partitioning?: Partitioning | ProvisionalPartitioning;
  /** Whether any operation since the last shuffle has effects. */
  hasEffects: boolean;
  externalInput?: ExternalInput;
  /** What each partition's task is given. */
  data?: readonly PartitionData[];
  /** Set by preparation. */
  size?: NodeSize;
  name?: string;
  persistence?: Persistence;
  checkpoint?: Checkpoint;
  /** While a checkpoint is being written, where tasks put its parts. */
  partsFolder?: string;
}

export interface NodeSize {
  readonly partitions: number;
  /** A guess from the sources and shuffles behind it, which knows nothing of filters. */
  readonly estimatedBytes: number;
  /** Since the last measurement, something may have made the data many times larger than the guess, or smaller. */
  readonly mayBeLarger?: boolean;
  readonly mayBeSmaller?: boolean;
  /** For a union, the first partition of each input. */
  readonly starts?: readonly number[];
}

export type NodeDefinition = Pick<PlanNode, "origin" | "operation"> &
  Partial<Pick<PlanNode, "inputs" | "internal" | "partitioning" | "externalInput" | "data" | "size">>;

let nextNodeId = 0;

export function planNode(definition: NodeDefinition): PlanNode {
  const { operation, inputs = [] } = definition;
  const moves = operation.kind === "exchange" || operation.kind === "shuffle";
  return {
    internal: false,
    ...definition,
    id: nextNodeId++,
    inputs,
    identity: identityOf(definition),
    dependencies: inputs.flatMap((input) => dependenciesOn(input, moves)),
    hasEffects: !moves && (isUnrepeatable(effectsOf(operation)) || inputs.some((input) => input.hasEffects)),
  };
}

export function sizeOf(node: PlanNode): NodeSize {
  if (!node.size) throw new Error(`${node.origin.operator} was used before it was prepared`);
  return node.size;
}

export function partitionCount(node: PlanNode): number {
  return sizeOf(node).partitions;
}

function dependenciesOn(input: PlanNode, moves: boolean): readonly Dependency[] {
  const behind: readonly Dependency[] = input.internal ? input.dependencies : [{ kind: "narrow", node: input }];
  return moves ? behind.map(({ node }) => ({ kind: "shuffle", node })) : behind;
}
