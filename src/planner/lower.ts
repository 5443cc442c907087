import { remembered } from "../core/remembered.ts";
import type { Decisions, JoinStrategy, ShuffleLevel } from "../plan/decisions.ts";
import type { FieldNeeds } from "../plan/field-needs.ts";
import { type Dataset, type LogicalNode, newDataset, type Origin } from "../plan/logical-node.ts";
import type { JoinKernel, Operation } from "../plan/operation.ts";
import { type PhysicalNode, physicalNode } from "../plan/physical-node.ts";
import type { Volume } from "../plan/size.ts";
import type { PartitionData } from "../plan/task.ts";
import { positionOf, unmoved } from "./join-strategy.ts";
import { fieldsOf, type Requirements } from "./requirements.ts";
import { sizeFromInputs } from "./sizes.ts";

// Lowering turns a logical node and the decisions about it into physical nodes. These functions are pure.

type Computation = Pick<PhysicalNode, "operation" | "inputs"> & Partial<Pick<PhysicalNode, "size" | "data">>;

const PASS_ON: Operation = { kind: "concat", type: "aligned" };
const READ_CHECKPOINT: Operation = { kind: "source", type: "checkpoint" };

/** The logical nodes whose physical nodes `lower` must be given. */
export function inputsToLower(node: LogicalNode, decisions: Decisions): readonly LogicalNode[] {
  if (node.deferred || decisions.checkpoints.get(node)) return [];
  if (node.isMove) return [decisions.movedInputs.get(node) ?? node.inputs[0]];
  return decisions.joins.get(node)?.broadcast ? node.inputs.map((side) => unmoved(side, decisions)) : node.inputs;
}

/** The physical node that gives a logical node's records. All that the node leaves open must have been decided. */
export function lower(
  node: LogicalNode,
  inputs: readonly PhysicalNode[],
  decisions: Decisions,
  requirements: Requirements,
): PhysicalNode {
  const computation = computationOf(node, inputs, decisions, requirements);
  // The program may have persisted the node after this action's requirements were worked out.
  const isPartial = fieldsOf(node, requirements) !== true && computation.inputs.some((input) => input.isPartial);
  const inputSizes = computation.inputs.map((input) => input.size);
  const size = computation.size ?? sizeFromInputs(node.origin, computation.operation, inputSizes);
  return physicalNode({
    ...computation,
    dataset: node,
    origin: node.origin,
    internal: node.internal,
    size: hasGuessedCount(node, decisions) ? { ...size, isGuess: true } : size,
    name: decisions.names.get(node),
    mayReadLess: node.externalInput?.mayReadLess,
    isPartial,
    persistence: isPartial ? undefined : decisions.persistence.get(node),
    partsFolder: isPartial ? undefined : decisions.partsFolders.get(node),
  });
}

/** Passes `input` through the levels of a shuffle that the call at `origin` asked for. */
export function shuffled(
  origin: Origin,
  input: PhysicalNode,
  levels: readonly ShuffleLevel[],
  { estimatedBytes, mayBeLarger, mayBeSmaller }: Volume,
  fields: FieldNeeds = true,
  isGuess = false,
): PhysicalNode {
  return levels.reduce((maps, { dataset, operation, partitions }) => {
    const size = { partitions, estimatedBytes, mayBeLarger, mayBeSmaller, isGuess };
    const whole = { dataset, origin, internal: true, operation, inputs: [maps], size };
    if (fields === true) return physicalNode(whole);
    return physicalNode({
      ...whole,
      dataset: partialDataset(dataset, fields),
      operation: { ...operation, fields },
      isPartial: true,
    });
  }, input);
}

const partialDatasets = new WeakMap<object, WeakMap<Dataset, Dataset>>();

/** Map outputs that hold only some fields are stored apart from those that hold others. */
function partialDataset(dataset: Dataset, fields: Exclude<FieldNeeds, true>): Dataset {
  return remembered(
    remembered(partialDatasets, fields, () => new WeakMap()),
    dataset,
    newDataset,
  );
}

/** Whether this is a join that a draft has planned as a shuffle, although measuring may yet make it a broadcast. */
export function mayYetBroadcast(node: LogicalNode, decisions: Decisions): boolean {
  const { partitioning } = node;
  const isGuess = partitioning?.kind === "tentative" && decisions.tentativeHolds.isGuess(partitioning);
  const strategy = decisions.joins.get(node);
  return isGuess && strategy !== undefined && !strategy.broadcast;
}

function computationOf(
  node: LogicalNode,
  inputs: readonly PhysicalNode[],
  decisions: Decisions,
  requirements: Requirements,
): Computation {
  const { operation } = node;
  const checkpoint = decisions.checkpoints.get(node);
  if (checkpoint) {
    // A `checkpointFile` keeps its own operation, which names the classes of its records.
    const isCheckpointFile = operation.kind === "source" && operation.type === "checkpoint";
    const { data, size } = checkpoint;
    return { operation: isCheckpointFile ? operation : READ_CHECKPOINT, inputs: [], data, size };
  }
  if (operation.kind === "source") {
    const { data, size } = decisions.listings.get(node) ?? node;
    return { operation, inputs: [], data, size };
  }
  if (operation.kind === "exchange" || node.isMove) {
    const levels = decisions.shuffles.get(node) as readonly ShuffleLevel[];
    const volume = decisions.measuredVolumes.get(node) ?? inputs[0].size;
    return {
      operation: PASS_ON,
      inputs: [
        shuffled(
          node.origin,
          inputs[0],
          levels,
          volume,
          fieldsOf(node, requirements),
          hasGuessedCount(node, decisions),
        ),
      ],
    };
  }
  if (operation.kind === "kernel" && operation.type === "join") {
    return joinOf(node, operation, inputs, decisions.joins.get(node) as JoinStrategy, requirements);
  }
  if (operation.kind === "kernel" && operation.type === "zipWithIndex") {
    return { operation, inputs, data: positionsOf(decisions.recordCounts.get(node) as readonly number[]) };
  }
  return { operation, inputs };
}

function joinOf(
  node: LogicalNode,
  join: JoinKernel,
  inputs: readonly PhysicalNode[],
  { build, broadcast }: JoinStrategy,
  requirements: Requirements,
): Computation {
  const operation = { kind: "kernel", ...join, build, broadcast: broadcast !== undefined } as const;
  if (!broadcast) return { operation, inputs };
  const small = positionOf(build);
  return {
    operation,
    inputs: inputs.with(
      small,
      shuffled(
        node.origin,
        inputs[small],
        broadcast.levels,
        broadcast.volume,
        fieldsOf(node.inputs[small], requirements),
      ),
    ),
  };
}

function positionsOf(counts: readonly number[]): PartitionData[] {
  let passed = 0;
  return counts.map((count) => {
    const firstIndex = passed;
    passed += count;
    return { kind: "position", firstIndex, count };
  });
}

function hasGuessedCount(node: LogicalNode, decisions: Decisions): boolean {
  const { partitioning } = node;
  if (partitioning?.kind === "tentative") return mayYetBroadcast(node, decisions);
  return node.isMove && partitioning !== undefined && decisions.partitionings.isGuess(partitioning);
}
