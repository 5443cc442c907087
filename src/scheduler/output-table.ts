import { remembered } from "../core/remembered.ts";
import { sequence } from "../core/sequence.ts";
import type { Dataset } from "../plan/logical-node.ts";
import type { Persistence, StoredCopy } from "../plan/persistence.ts";
import { type PhysicalNode, partitionCount } from "../plan/physical-node.ts";
import type { MapOutput } from "../plan/shuffle-output.ts";
import type { Stage } from "../plan/stage.ts";
import type { TaskOutput } from "../plan/task-outcome.ts";
import { OutputSet } from "./output-set.ts";
import type { StoredOutputs } from "./protocol.ts";

export interface StoredBlock {
  readonly id: string;
  /** The lane whose worker holds the block. */
  readonly lane?: number;
  readonly copy?: StoredCopy;
  /** The checkpoint folder that the copy is in. */
  readonly folder?: string;
}

/** A stage's outputs: for each partition, the pieces of its winning attempt. */
export class StageOutputs extends OutputSet<readonly TaskOutput[]> {
  /** Some outputs were handed to the program, and can no longer be taken back. */
  delivered = false;
  /** The delivered outputs came from records that have since changed, so no more outputs may be added. */
  isSpoiled = false;
  /** The history outlives the outputs, so that a recomputed output can be compared with the earlier one. */
  readonly #history = new Map<number, { readonly checksum: string; readonly serial: number }>();

  /** `rolledBack` means that the new output differs from the one it replaces, so all that came from the old is gone. */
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

/** One dataset's blocks, and what has happened to it since the plans that are running were made. */
class Blocks extends OutputSet<StoredBlock> {
  isUnpersisted = false;
  /** The parts of the dataset's checkpoint, which replace its lineage. */
  parts?: readonly StoredCopy[];
  readonly committedFolders = new Set<string>();
  /** The checksums of the partitions whose records could not be stored. */
  readonly unstorable = new Map<number, string>();
  /** The checksums of copies outlive them, so that a lost one can be compared with its successor. */
  readonly #history = new Map<number, number>();

  /** If a new copy differs from a lost one, all that came from the old blocks is dropped. Says whether there was any. */
  rollsBackFor(partition: number, { checksum }: StoredCopy): boolean {
    const differs = (this.#history.get(partition) ?? checksum) !== checksum;
    const hadReaders = differs && this.recordsChanged();
    // The other blocks go too, or each further loss would cost a rollback of its own.
    if (differs) this.rollBack();
    this.#history.set(partition, checksum);
    return hadReaders;
  }

  forgetChecksums(): void {
    this.unstorable.clear();
    this.#history.clear();
  }

  protected override rollBack(): void {
    super.rollBack();
    this.forgetChecksums();
  }
}

/** Everything that has been committed. It holds datasets weakly, so an RDD that the program drops costs nothing. */
export class OutputTable implements StoredOutputs {
  /** Commits are numbered, so that a late report of a loss cannot undo its repair. */
  commits = 0;
  readonly #stageOutputs = new WeakMap<Dataset | Stage, StageOutputs>();
  readonly #blocks = new WeakMap<Dataset, Blocks>();

  outputsOf(stage: Stage): StageOutputs {
    return remembered(this.#stageOutputs, stage.shuffle?.dataset ?? stage, () => new StageOutputs());
  }

  mapOutputsOf(shuffle: PhysicalNode): StageOutputs {
    return remembered(this.#stageOutputs, shuffle.dataset, () => new StageOutputs());
  }

  blocksOf(dataset: Dataset): Blocks {
    return remembered(this.#blocks, dataset, () => new Blocks());
  }

  mapOutputCount({ dataset }: PhysicalNode): number {
    return this.#stageOutputs.get(dataset)?.outputs.size ?? 0;
  }

  blockCount(dataset: Dataset): number {
    return this.#blocks.get(dataset)?.outputs.size ?? 0;
  }

  holderOf(dataset: Dataset, partition: number): number | undefined {
    return this.#blocks.get(dataset)?.outputs.get(partition)?.lane;
  }

  writtenParts(node: PhysicalNode): StoredCopy[] | undefined {
    const { outputs } = this.blocksOf(node.dataset);
    if (!node.partsFolder || outputs.size < partitionCount(node)) return undefined;
    const blocks = sequence(partitionCount(node)).map((partition) => outputs.get(partition));
    const parts = blocks.flatMap((block) => (block?.copy && block.folder === node.partsFolder ? [block.copy] : []));
    return parts.length === blocks.length ? parts : undefined;
  }

  /** The node's persistence, unless the program has ended it since the plan was made. */
  persistenceOf({ persistence, dataset }: PhysicalNode): Persistence | undefined {
    return persistence && !this.blocksOf(dataset).isUnpersisted ? persistence : undefined;
  }

  /** The folder that the node's parts are still to be written to. */
  partsFolderOf({ partsFolder, dataset }: PhysicalNode): string | undefined {
    return partsFolder && !this.blocksOf(dataset).committedFolders.has(partsFolder) ? partsFolder : undefined;
  }

  /** Whether tasks store the node's partitions as they compute them. */
  isKept(node: PhysicalNode): boolean {
    return this.persistenceOf(node) !== undefined || this.partsFolderOf(node) !== undefined;
  }

  /** The partition's part, if a checkpoint has been committed since the plan was made. */
  partOf({ dataset }: PhysicalNode, partition: number): StoredCopy | undefined {
    return this.#blocks.get(dataset)?.parts?.[partition];
  }

  isFilled(shuffle: PhysicalNode): boolean {
    return this.mapOutputCount(shuffle) === partitionCount(shuffle.inputs[0]);
  }

  isDone(stage: Stage, partition: number): boolean {
    if (stage.sink.type !== "copy") return this.outputsOf(stage).outputs.has(partition);
    const { node } = stage;
    if (!this.isKept(node)) return true;
    const [block, folder] = [this.blocksOf(node.dataset).outputs.get(partition), this.partsFolderOf(node)];
    return block?.copy !== undefined && (!folder || block.folder === folder);
  }

  forget(dataset: Dataset): void {
    this.#stageOutputs.get(dataset)?.outputs.clear();
    this.#blocks.get(dataset)?.outputs.clear();
  }

  setPersisted(dataset: Dataset, isPersisted: boolean): void {
    const blocks = this.blocksOf(dataset);
    blocks.isUnpersisted = !isPersisted;
    if (!isPersisted) blocks.forgetChecksums();
    for (const [partition, block] of isPersisted ? [] : blocks.outputs) {
      // A part of a checkpoint that is being written is not the cache's to drop.
      const isPart = block.folder !== undefined && !blocks.committedFolders.has(block.folder);
      if (isPart) blocks.outputs.set(partition, { ...block, lane: undefined });
      else blocks.outputs.delete(partition);
    }
  }

  setCheckpoint(dataset: Dataset, parts: readonly StoredCopy[], folder: string | undefined): void {
    const blocks = this.blocksOf(dataset);
    blocks.parts = parts;
    if (folder) blocks.committedFolders.add(folder);
  }
}
