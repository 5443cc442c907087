import { hasCode, messageOf } from "../../core/errors.ts";
import { lineageOf, narrowLineageOf } from "../../plan/lineage.ts";
import type { Checkpoint, StoredCopy } from "../../plan/persistence.ts";
import { type ExternalInput, type PlanNode, partitionCount } from "../../plan/plan-node.ts";
import type { Stage } from "../../scheduler/stage.ts";
import { baseName, isS3Url, joinUrl } from "../../storage/urls.ts";
import type { Engine } from "../engine.ts";
import type { Job } from "../job.ts";
import { copyObject } from "../relay.ts";
import { inTurn } from "../turns.ts";
import { reusablePath } from "./checkpoint-path.ts";
import { adoptPartitioning, describePartitioning, partitioningIn } from "./kept-partitioning.ts";
import { type Manifest, readManifest, writeManifest } from "./manifest.ts";

/** A lineage is cut once it is this many shuffles, joins and persisted RDDs deep. */
const MAX_LINEAGE_DEPTH = 32;

/** Writes checkpoints, reuses those of earlier runs, and cuts lineages: where the user asks, and where they grow long. */
export class Checkpoints {
  /** Where `checkpoint()` writes. */
  dir?: string;
  readonly #engine: Engine;
  readonly #surroundings: unknown;
  readonly #automatic: boolean;
  /** Begun and not yet committed. */
  readonly #open = new Set<PlanNode>();
  readonly #background = new Set<Promise<unknown>>();
  readonly #depths = new WeakMap<PlanNode, number>();
  /** Nodes that may hold the results of calls, though none of their functions is declared async. */
  readonly #callers = new WeakSet<PlanNode>();

  /** `surroundings` is all that functions can see besides what they captured. */
  constructor(engine: Engine, surroundings: unknown, automatic: boolean) {
    this.dir = engine.backend.checkpointDir;
    this.#engine = engine;
    this.#surroundings = surroundings;
    this.#automatic = automatic;
  }

  noteCalls({ node }: Stage): void {
    if (node.identity.reachesOutside || this.#callers.has(node)) return;
    for (const behind of narrowLineageOf(node)) this.#callers.add(behind);
  }

  /** Stands an earlier run's checkpoint in for a marked node, or else has the node's tasks write one. */
  openOrReuse(node: PlanNode, job: Job): Promise<void> {
    const checkpoint = node.checkpoint as Checkpoint;
    const { contextId, platform, keys } = this.#engine.backend;
    return inTurn(checkpoint, async () => {
      if (checkpoint.state !== "marked") return;
      const ownPath = joinUrl(checkpoint.dir, `rdd-${contextId}-${node.id}`);
      checkpoint.path = checkpoint.name === undefined ? ownPath : await this.#tryReuse(node, checkpoint, job);
      if (checkpoint.state !== "marked") return;
      checkpoint.state = "in-progress";
      const reachable = platform.reachesLocalFiles || isS3Url(checkpoint.path);
      node.partsFolder = reachable ? checkpoint.path : keys.shared(`checkpoint-${node.id}`);
      if (!reachable) this.#engine.scratch.addFolder(node, node.partsFolder);
      this.#open.add(node);
    });
  }

  /** Prepares the node of `checkpointFile`. */
  async openFile(node: PlanNode, job: Job): Promise<void> {
    const [path] = (node.externalInput as ExternalInput).paths;
    const manifest = await readManifest(this.#engine.backend.store, path);
    node.partitioning = partitioningIn(manifest, this.#engine.shipping.classes);
    this.#cut(node, await this.#partsWithinReach(node, path, manifest, job));
  }

  /** Commits the checkpoints that the action has filled. The others are finished in the `background`. */
  async afterAction(job: Job): Promise<{ background?: Promise<unknown> }> {
    if (this.#open.size === 0) return {};
    const lineage = new Set([...job.targets].flatMap((target) => lineageOf(target)));
    const open = [...lineage].filter((node) => this.#open.has(node));
    const [filled, unfilled] = [
      open.filter((node) => this.#isFilled(node)),
      open.filter((node) => !this.#isFilled(node)),
    ];
    for (const node of filled) await this.#commit(node);
    const finishing = unfilled.map(async (node) => {
      try {
        await job.complete(this.#engine.dispatcher.table.copyStage(node));
        await this.#commit(node);
      } catch (error) {
        const warning = `The checkpoint ${node.checkpoint?.path} is not finished; the next action tries again.`;
        if (!hasCode(error, "CANCELLED")) process.emitWarning(`${warning} ${messageOf(error)}`);
      }
    });
    const background = Promise.all(finishing).finally(() => this.#background.delete(background));
    this.#background.add(background);
    return { background };
  }

  /** Materializes a prepared node in the work folder if its lineage has grown too deep. */
  async cutIfLong(node: PlanNode, job: Job): Promise<void> {
    const isLandmark =
      !node.internal &&
      (node.persistence || node.dependencies.some(({ kind }) => kind === "shuffle") || node.inputs.length > 1);
    const deepest = node.inputs.reduce((most, input) => Math.max(most, this.#depths.get(input) ?? 0), 0);
    this.#depths.set(node, deepest + (isLandmark ? 1 : 0));
    if (!this.#automatic || !isLandmark || deepest < MAX_LINEAGE_DEPTH) return;

    const { backend, dispatcher, scratch } = this.#engine;
    await inTurn(node, async () => {
      if (node.inputs.length === 0) return;
      if (!node.partsFolder) {
        node.partsFolder = backend.keys.shared(`checkpoint-${node.id}`);
        scratch.addFolder(node, node.partsFolder);
      }
      await job.complete(dispatcher.table.copyStage(node));
      // Checkpoints behind the cut would never be reached again.
      const open = this.#open.size > 0 ? lineageOf(node).filter((behind) => this.#open.has(behind)) : [];
      for (const behind of open) {
        await job.complete(dispatcher.table.copyStage(behind));
        await this.#commit(behind);
      }
      if (node.partsFolder) this.#cut(node, this.#copiesOf(node));
    });
    scratch.collectGarbage(true);
  }

  async finishBackgroundWork(): Promise<void> {
    await Promise.all(this.#background);
  }

  async removeUnfinished(): Promise<void> {
    for (const { checkpoint } of this.#open) await this.#removeOwnParts(checkpoint?.path as string, []);
  }

  /** Gives the path to read or write. If it can be read, the node has been cut. */
  async #tryReuse(node: PlanNode, checkpoint: Checkpoint, job: Job): Promise<string> {
    const { backend, inputFiles, shipping } = this.#engine;
    const path = await reusablePath(node, checkpoint, this.#surroundings, inputFiles);
    const pathOfThisRun = `${path}-${backend.contextId}`;
    const vouchedFor = checkpoint.version !== undefined;
    if (node.identity.reachesOutside && !vouchedFor) return pathOfThisRun;
    const manifest = await readManifest(backend.store, path).catch((error) => {
      if (!hasCode(error, "NOT_FOUND", "CORRUPT")) throw error;
    });
    if (!manifest) return path;
    if ((manifest.madeCalls && !vouchedFor) || !adoptPartitioning(node, manifest, shipping.classes))
      return pathOfThisRun;
    this.#cut(node, await this.#partsWithinReach(node, path, manifest, job));
    checkpoint.state = "checkpointed";
    job.recorder.report.checkpointsReused.push(path);
    return path;
  }

  #commit(node: PlanNode): Promise<void> {
    const checkpoint = node.checkpoint as Checkpoint;
    const { backend, shipping } = this.#engine;
    return inTurn(checkpoint, async () => {
      if (checkpoint.state === "checkpointed" || !this.#isFilled(node)) return;
      const path = checkpoint.path as string;
      const copies = this.#copiesOf(node);
      const parts = copies.map(({ url, bytes, checksum }) => ({ name: baseName(url), bytes, checksum }));
      if (node.partsFolder !== path) {
        for (const { url } of copies) await copyObject(backend.store, url, joinUrl(path, baseName(url)));
      }
      const partitioning = describePartitioning(node, shipping.classes);
      await writeManifest(backend.store, path, { parts, partitioning, madeCalls: this.#madeCalls(node) });
      this.#cut(node, copies);
      checkpoint.state = "checkpointed";
      this.#open.delete(node);
      await this.#removeOwnParts(
        path,
        parts.map(({ name }) => name),
      );
    });
  }

  #cut(node: PlanNode, copies: readonly StoredCopy[]): void {
    if (this.#madeCalls(node)) this.#callers.add(node);
    if (node.operation.kind !== "source" || node.operation.type !== "checkpoint") {
      node.operation = { kind: "source", type: "checkpoint" };
    }
    node.data = copies.map((copy) => ({ kind: "part", copy }));
    node.size = { partitions: copies.length, estimatedBytes: copies.reduce((sum, { bytes }) => sum + bytes, 0) };
    Object.assign(node, { inputs: [], dependencies: [], hasEffects: false, partsFolder: undefined });
    this.#depths.set(node, 0);
    this.#engine.dispatcher.table.forgetLineage(node);
  }

  #madeCalls(node: PlanNode): boolean {
    return lineageOf(node).some((behind) => this.#callers.has(behind));
  }

  #isFilled(node: PlanNode): boolean {
    const { table } = this.#engine.dispatcher;
    const stage = table.copyStage(node);
    return Array.from({ length: partitionCount(node) }).every((_, partition) => table.isDone(stage, partition));
  }

  #copiesOf(node: PlanNode): StoredCopy[] {
    const { outputs } = this.#engine.dispatcher.table.blocksOf(node);
    return Array.from({ length: partitionCount(node) }, (_, partition) => outputs.get(partition)?.copy as StoredCopy);
  }

  #partsWithinReach(node: PlanNode, path: string, { parts }: Manifest, job: Job): Promise<StoredCopy[]> {
    const reach = async ({ name, bytes, checksum }: Manifest["parts"][number]): Promise<StoredCopy> => {
      const { url } = await this.#engine.inputFiles.reach(node, { url: joinUrl(path, name) }, job.signal);
      return { url, bytes, checksum };
    };
    return Promise.all(parts.map(reach));
  }

  /** Removes what this context's losing attempts wrote. Another run may be writing to the same folder. */
  async #removeOwnParts(path: string, winners: readonly string[]): Promise<void> {
    const { store, contextId } = this.#engine.backend;
    const kept = new Set(winners);
    const urls = (await store.listLevel(path, "part-")).objects.map(({ url }) => url);
    await store.delete(urls.filter((url) => baseName(url).includes(contextId) && !kept.has(baseName(url))));
  }
}
