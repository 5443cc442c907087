import { remembered } from "../core/remembered.ts";
import { effectsOf, isSafeToCopy } from "./effects.ts";
import type { Dataset } from "./logical-node.ts";
import { limitsOf, type Operation, type Shuffle, shippedIn } from "./operation.ts";
import { narrowLineageOf, type PhysicalNode, partitionCount } from "./physical-node.ts";
import type { Sink } from "./sink.ts";

/** A node and a sink: all the narrow steps behind the node run in one task for each of its partitions. */
export interface Stage {
  /** A map stage has the same id in the plans of all actions, which therefore share its tasks. */
  readonly id: number;
  readonly node: PhysicalNode;
  readonly sink: Sink;
  /** For a map stage, the shuffle that it fills. */
  readonly shuffle?: PhysicalNode;
  readonly maxTasks: number;
  /** The operations that have a rate or `maxTasks`. A stage uses all of a limit, so stages that share one take turns. */
  readonly limited: readonly Operation[];
  readonly hasRate: boolean;
  /**
   * A stage is not speculable if a second copy of a task might repeat effects that the user has not agreed to repeat.
   */
  readonly speculable: boolean;
  /** Promises at run time do not stop copies, because the user passed `speculate` or the async code is harmless. */
  readonly speculableAfterPromises: boolean;
}

let nextStageId = 0;
const mapStageIds = new WeakMap<Dataset, number>();
const mapStages = new WeakMap<PhysicalNode, Stage>();
const copyStages = new WeakMap<PhysicalNode, Stage>();

export function stageOf(node: PhysicalNode, sink: Sink, id: number = nextStageId++): Stage {
  const operations = narrowLineageOf(node).map(({ operation }) => operation);
  const others = operations.filter((operation) => !asksForCopies(operation) && !isHarmlessAsync(operation));
  return {
    id,
    node,
    sink,
    maxTasks: operations.reduce(
      (most, operation) => Math.min(most, maxTasksOf(operation) ?? most),
      Number.POSITIVE_INFINITY,
    ),
    limited: operations.filter((operation) => hasRate(operation) || Number.isFinite(maxTasksOf(operation))),
    hasRate: operations.some(hasRate),
    speculable: [...others, sink].map(effectsOf).every(isSafeToCopy),
    speculableAfterPromises: others.length < operations.length,
  };
}

/** The stage that fills a shuffle. */
export function mapStageOf(shuffle: PhysicalNode): Stage {
  return remembered(mapStages, shuffle, () => {
    const [input] = shuffle.inputs;
    const { routing, merge, fields } = shuffle.operation as Shuffle;
    const sink = {
      type: "shuffle",
      shuffleId: shuffle.id,
      routing,
      merge,
      fields,
      maps: partitionCount(input),
    } as const;
    const id = remembered(mapStageIds, shuffle.dataset, () => nextStageId++);
    return { ...stageOf(input, sink, id), shuffle };
  });
}

/** The stage that puts a node's partitions in the object store. */
export function copyStageOf(node: PhysicalNode): Stage {
  return remembered(copyStages, node, () => stageOf(node, { type: "copy" }));
}

/** The map stages whose shuffles this one reads. */
export function parentStagesOf(stage: Stage): Stage[] {
  return narrowLineageOf(stage.node)
    .filter(({ operation }) => operation.kind === "shuffle")
    .map(mapStageOf);
}

function asksForCopies(operation: Operation): boolean {
  return ("speculate" in operation ? operation.speculate : limitsOf(operation)?.speculate) === true;
}

/** All of its async code has been read, and none of it can change anything outside the worker. */
function isHarmlessAsync(operation: Operation): boolean {
  return [...shippedIn(operation)].some(({ isAsync }) => isAsync) && !effectsOf(operation).mayWrite;
}

function hasRate(operation: Operation): boolean {
  return limitsOf(operation)?.ratePerSecond !== undefined;
}

function maxTasksOf(operation: Operation): number | undefined {
  return "maxTasks" in operation ? operation.maxTasks : limitsOf(operation)?.maxTasks;
}
