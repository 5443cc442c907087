import { hasCode } from "../../core/errors.ts";
import { Turns } from "../../core/turns.ts";
import type { Decisions, Listing } from "../../plan/decisions.ts";
import type { LogicalNode } from "../../plan/logical-node.ts";
import type { CheckpointRequest, CheckpointState, StoredCopy } from "../../plan/persistence.ts";
import { type PhysicalNode, physicalNode } from "../../plan/physical-node.ts";
import { copyStageOf } from "../../plan/stage.ts";
import { inParallel } from "../../storage/in-parallel.ts";
import { SyncError } from "../../storage/store-errors.ts";
import { joinUrl } from "../../storage/urls.ts";
import type { Dispatcher } from "../dispatcher.ts";
import type { Scratch } from "../scratch.ts";
import type { StageRunner } from "../stage-runner.ts";
import { CheckpointFolder, type FolderParts } from "./checkpoint-folder.ts";
import { adoptPartitioning, describePartitioning, partitioningIn } from "./kept-partitioning.ts";
import { LineageLength } from "./lineage-length.ts";
import { type Manifest, readManifest } from "./manifest.ts";
import type { Reuse } from "./reuse.ts";

export interface CheckpointsParts extends FolderParts {
  readonly decisions: Decisions;
  readonly dispatcher: Dispatcher;
  readonly scratch: Scratch;
  readonly reuse: Reuse;
}

/** A checkpoint that the program asked for, once its folder has been chosen. */
export interface Checkpoint {
  readonly node: LogicalNode;
  readonly folder: CheckpointFolder;
  /** The jobs that are writing it now. */
  readonly writers: Set<object>;
  /** Some task may have written a part. */
  wasBegun: boolean;
  isCommitted: boolean;
  /** It was taken from an earlier run, and no action has reported that yet. */
  isNewlyReused: boolean;
}

/**
 * A context's checkpoints. Writing one is a stage, whose tasks store the parts, and then a commit, which writes the
 * manifest and has the parts stand for the lineage. An automatic one has no manifest, and ends with the context.
 */
export class Checkpoints {
  /** Where `checkpoint()` writes. */
  dir?: string;
  /** This is absent if automatic checkpoints are off. */
  readonly lengths?: LineageLength;
  readonly #parts: CheckpointsParts;
  readonly #checkpoints = new WeakMap<LogicalNode, Checkpoint>();
  readonly #uncommitted = new Set<Checkpoint>();
  readonly #turns = new Turns<object>();
  readonly #background = new Set<Promise<unknown>>();

  constructor(parts: CheckpointsParts, automatic: boolean) {
    this.dir = parts.backend.checkpointDir;
    this.lengths = automatic ? new LineageLength() : undefined;
    this.#parts = parts;
  }

  stateOf(node: LogicalNode): CheckpointState {
    const checkpoint = this.#checkpoints.get(node);
    if (checkpoint?.isCommitted) return "checkpointed";
    if (checkpoint?.writers.size) return "in-progress";
    return this.#parts.decisions.checkpointRequests.get(node) ? "marked" : "initialized";
  }

  committedPathOf(node: LogicalNode): string | undefined {
    const checkpoint = this.#checkpoints.get(node);
    return checkpoint?.isCommitted ? checkpoint.folder.path : undefined;
  }

  /** If the node is marked, this stands an earlier run's checkpoint in for it, or else has its tasks write one. */
  async open(node: LogicalNode, signal: AbortSignal): Promise<Checkpoint | undefined> {
    const request = this.#parts.decisions.checkpointRequests.get(node);
    if (!request) return undefined;
    return this.#turns.take(request, async () => this.#checkpoints.get(node) ?? this.#openAnew(node, request, signal));
  }

  /** Lists the parts for `checkpointFile`. */
  async openFile(source: LogicalNode, path: string, signal: AbortSignal): Promise<Listing> {
    const manifest = await readManifest(this.#parts.backend.store, path);
    const parts = await new CheckpointFolder(this.#parts, path).open(source, manifest, signal);
    return { ...listingOfParts(parts), partitioning: partitioningIn(manifest, this.#parts.shipping.classes) };
  }

  /** Runs the tasks of the parts that are still missing, and commits. */
  finish(checkpoint: Checkpoint, planned: PhysicalNode, runner: StageRunner): Promise<void> {
    return this.#turns.take(checkpoint.folder, async () => {
      if (!checkpoint.isCommitted) await runner.complete(copyStageOf(planned));
      await this.commitIfWritten(checkpoint, planned, runner);
    });
  }

  commitIfWritten(checkpoint: Checkpoint, planned: PhysicalNode, runner: StageRunner): Promise<void> {
    const { node, folder } = checkpoint;
    const { dispatcher, decisions, shipping } = this.#parts;
    return this.#turns.take(checkpoint, async () => {
      const parts = !checkpoint.isCommitted && dispatcher.stored.writtenParts(planned);
      if (!parts) return;
      await folder
        .commit(parts, describePartitioning(decisions.partitioningOf(node), shipping.classes))
        .catch((error) => {
          // Parts have vanished, or may not be on the disk, so the next action writes them anew.
          const areLost = hasCode(error, "NOT_FOUND", "CORRUPT") || error instanceof SyncError;
          if (areLost) dispatcher.notify({ type: "forget", dataset: node });
          throw error;
        });
      this.#cut(node, parts, planned.partsFolder);
      checkpoint.isCommitted = true;
      this.#uncommitted.delete(checkpoint);
      // A losing attempt may still be writing.
      this.inBackground(Promise.all(runner.launches).then(() => folder.removeSpareParts(node.id)));
    });
  }

  /** Writes an automatic checkpoint. `beforeCut` runs while the lineage can still be computed. */
  async cutLong(
    node: LogicalNode,
    planned: PhysicalNode,
    runner: StageRunner,
    beforeCut: () => Promise<void>,
  ): Promise<void> {
    const { decisions, dispatcher, scratch } = this.#parts;
    await this.#turns.take(node, async () => {
      if (decisions.checkpoints.get(node)) return;
      const storing = planned.partsFolder
        ? planned
        : physicalNode({ ...planned, partsFolder: this.#workFolderFor(node) });
      try {
        await runner.complete(copyStageOf(storing));
      } catch (error) {
        if (!hasCode(error, "BAD_VALUE") || planned.partsFolder) throw error;
        // The program never asked for these records to be stored, and may work well without.
        return this.lengths?.giveUpOn(node);
      }
      await beforeCut();
      const parts = !decisions.checkpoints.get(node) && dispatcher.stored.writtenParts(storing);
      if (parts) this.#cut(node, parts, storing.partsFolder);
    });
    scratch.collectGarbage(true);
  }

  /** A stopping context waits for this work. */
  inBackground<T>(work: Promise<T>): Promise<T> {
    const ended = (): boolean => this.#background.delete(work);
    this.#background.add(work);
    work.then(ended, ended);
    return work;
  }

  async finishBackgroundWork(): Promise<void> {
    while (this.#background.size > 0) await Promise.allSettled(this.#background);
  }

  /** Parts that cannot be removed do no harm, since no manifest names them. */
  async removeUnfinished(): Promise<void> {
    await this.finishBackgroundWork();
    const begun = [...this.#uncommitted].filter(({ wasBegun }) => wasBegun);
    await inParallel(begun, ({ node, folder }) => folder.removeSpareParts(node.id)).catch(() => {});
  }

  async #openAnew(node: LogicalNode, request: CheckpointRequest, signal: AbortSignal): Promise<Checkpoint> {
    const ownName = `rdd-${this.#parts.backend.contextId}-${node.id}`;
    if (request.name === undefined)
      return this.#begin(node, new CheckpointFolder(this.#parts, joinUrl(request.dir, ownName)));
    const { path, fingerprint, reusable, offLimits } = await this.#parts.reuse.lookUp(node.identity, request);
    const shared = new CheckpointFolder(this.#parts, path, fingerprint);
    const adopted = reusable && (await this.#adopt(node, shared, reusable, signal));
    return (
      adopted ??
      this.#begin(node, reusable || offLimits ? new CheckpointFolder(this.#parts, `${path}-${ownName}`) : shared)
    );
  }

  #begin(node: LogicalNode, folder: CheckpointFolder): Checkpoint {
    this.#parts.decisions.partsFolders.set(node, folder.isWithinWorkersReach ? folder.path : this.#workFolderFor(node));
    const checkpoint = this.#register(node, folder, false);
    this.#uncommitted.add(checkpoint);
    return checkpoint;
  }

  async #adopt(
    node: LogicalNode,
    folder: CheckpointFolder,
    manifest: Manifest,
    signal: AbortSignal,
  ): Promise<Checkpoint | undefined> {
    const parts = await folder.open(node, manifest, signal);
    if (!adoptPartitioning(node, manifest, this.#parts.decisions, this.#parts.shipping.classes)) return undefined;
    this.#cut(node, parts);
    return this.#register(node, folder, true);
  }

  #register(node: LogicalNode, folder: CheckpointFolder, isReused: boolean): Checkpoint {
    const checkpoint = {
      node,
      folder,
      writers: new Set<object>(),
      wasBegun: false,
      isCommitted: isReused,
      isNewlyReused: isReused,
    };
    this.#checkpoints.set(node, checkpoint);
    return checkpoint;
  }

  /** Has the parts stand for the node's lineage, in later plans and in those that are running. */
  #cut(node: LogicalNode, parts: readonly StoredCopy[], folder?: string): void {
    const { decisions, dispatcher, scratch } = this.#parts;
    decisions.checkpoints.set(node, listingOfParts(parts));
    if (decisions.partsFolders.get(node) === folder) decisions.partsFolders.delete(node);
    dispatcher.notify({ type: "checkpointed", dataset: node, parts, folder });
    if (!decisions.persistence.get(node)) dispatcher.notify({ type: "forget", dataset: node });
    node.releaseInputs();
    decisions.movedInputs.delete(node);
    scratch.noteCut();
  }

  #workFolderFor(node: LogicalNode): string {
    const folder = this.#parts.backend.keys.shared(`checkpoint-${node.id}`);
    this.#parts.scratch.addFolder(node, folder);
    return folder;
  }
}

function listingOfParts(parts: readonly StoredCopy[]): Listing {
  return {
    data: parts.map((copy) => ({ kind: "part", copy })),
    size: { partitions: parts.length, estimatedBytes: parts.reduce((sum, { bytes }) => sum + bytes, 0) },
  };
}
