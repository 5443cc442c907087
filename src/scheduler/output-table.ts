import type { StoredCopy } from "../plan/persistence.ts";
import { type PlanNode, partitionCount } from "../plan/plan-node.ts";
import type { MapOutput } from "../plan/shuffle-output.ts";
import type { TaskOutput } from "../plan/task-outcome.ts";
import { OutputSet } from "./output-set.ts";
import { type Stage, stageOf } from "./stage.ts";

export interface StoredBlock {
  readonly id: string;
  /** The lane whose worker holds it. */
  readonly lane?: number;
  readonly copy?: StoredCopy;
  /** The checkpoint folder that the copy is in. */
  readonly folder?: string;
}

/** A stage's outputs: for each partition, the pieces of its winning attempt. */
export class StageOutputs extends OutputSet<readonly TaskOutput[]> {
  /** Some were handed to the program, and can no longer be taken back. */
  delivered = false;
  /** Those came from records that have changed since, so no others can be added to them. */
  isSpoiled = false;
  /** These outlive the outputs, to tell whether a recomputed one is the same. */
  readonly #history = new Map<number, { readonly checksum: string; readonly serial: number }>();

  /** `rolledBack` means that it differs from the output that it replaces, and all that was made from that is gone. */
  commit(partition: number, pieces: readonly TaskOutput[], serial: number): "committed" | "rolledBack" {
    this.outputs.set(partition, pieces);
    if (pieces[0].kind !== "map") return "committed";
    const checksum = (pieces as readonly MapOutput[]).map((piece) => piece.checksum).join();
    const differs = (this.#history.get(partition)?.checksum ?? checksum) !== checksum;
    this.#history.set(partition, { checksum, serial });
    return differs && this.recordsChanged() ? "rolledBack" : "committed";
  }

  forgetUnlessNewer(partition: number, serial: number): void {
    if ((this.#history.get(partition)?.serial ?? 0) <= serial) this.outputs.delete(partition);
  }

  protected override rollBack(): void {
    super.rollBack();
    this.#history.clear();
    this.isSpoiled ||= this.delivered;
  }
}

/** Everything that has been committed. Weak, so an RDD that the program drops costs the driver nothing. */
export class OutputTable {
  /** Numbers the commits, so that a late report of a loss cannot undo its repair. */
  commits = 0;
  readonly #mapStages = new WeakMap<PlanNode, Stage>();
  readonly #copyStages = new WeakMap<PlanNode, Stage>();
  readonly #stageOutputs = new WeakMap<Stage, StageOutputs>();
  readonly #blocks = new WeakMap<PlanNode, OutputSet<StoredBlock>>();

  /** The one stage that fills a shuffle, shared by every job that needs it. */
  mapStage(shuffle: PlanNode): Stage {
    return remembered(this.#mapStages, shuffle, () => {
      const { operation, inputs } = shuffle;
      if (operation.kind !== "shuffle") throw new Error(`${shuffle.origin.operator} is not a shuffle`);
      const { routing, merge } = operation;
      const maps = partitionCount(inputs[0]);
      return stageOf(inputs[0], { type: "shuffle", shuffleId: shuffle.id, routing, merge, maps }, shuffle);
    });
  }

  /** The stage that puts a node's partitions in the object store. */
  copyStage(node: PlanNode): Stage {
    return remembered(this.#copyStages, node, () => stageOf(node, { type: "copy" }));
  }

  outputsOf(stage: Stage): StageOutputs {
    return remembered(this.#stageOutputs, stage, () => new StageOutputs());
  }

  blocksOf(node: PlanNode): OutputSet<StoredBlock> {
    return remembered(this.#blocks, node, () => new OutputSet());
  }

  mapOutputsOf(shuffle: PlanNode): StageOutputs {
    return this.outputsOf(this.mapStage(shuffle));
  }

  isFilled(shuffle: PlanNode): boolean {
    return this.mapOutputsOf(shuffle).outputs.size === partitionCount(shuffle.inputs[0]);
  }

  isDone(stage: Stage, partition: number): boolean {
    if (stage.sink.type !== "copy") return this.outputsOf(stage).outputs.has(partition);
    const { node } = stage;
    if (!isKept(node)) return true;
    const block = this.blocksOf(node).outputs.get(partition);
    return block?.copy !== undefined && (!node.partsFolder || block.folder === node.partsFolder);
  }

  forget(node: PlanNode): void {
    if (node.operation.kind === "shuffle") {
      this.mapOutputsOf(node).outputs.clear();
      return;
    }
    const { outputs } = this.blocksOf(node);
    for (const [partition, block] of outputs) {
      // A part of a checkpoint is not the cache's to drop.
      if (block.folder && block.folder === node.partsFolder) outputs.set(partition, { ...block, lane: undefined });
      else outputs.delete(partition);
    }
  }

  /** A checkpoint has replaced the node's lineage, and its parts are now the node's own data. */
  forgetLineage(node: PlanNode): void {
    if (!node.persistence) this.blocksOf(node).outputs.clear();
  }
}

/** Whether tasks store the node's partitions as they compute them. */
export function isKept(node: PlanNode): boolean {
  return node.persistence !== undefined || node.partsFolder !== undefined;
}

function remembered<K extends object, V>(known: WeakMap<K, V>, key: K, create: () => V): V {
  let value = known.get(key);
  if (value === undefined) {
    value = create();
    known.set(key, value);
  }
  return value;
}
