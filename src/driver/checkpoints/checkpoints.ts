import { hasCode, messageOf } from "../../core/errors.ts";
import { lineageOf } from "../../plan/lineage.ts";
import type { Checkpoint, StoredCopy } from "../../plan/persistence.ts";
import { type ExternalInput, type PlanNode, partitionCount } from "../../plan/plan-node.ts";
import type { OutputTable } from "../../scheduler/output-table.ts";
import type { Stage } from "../../scheduler/stage.ts";
import { inParallel } from "../../storage/in-parallel.ts";
import { joinUrl } from "../../storage/urls.ts";
import type { Engine } from "../engine.ts";
import type { Job } from "../job.ts";
import type { JobReport } from "../job-report.ts";
import { inTurn } from "../turns.ts";
import { CheckpointFolder } from "./checkpoint-folder.ts";
import { CheckpointProgress } from "./checkpoint-progress.ts";
import { cutLineage, writtenParts } from "./cut.ts";
import { adoptPartitioning, measuredPartOf, partitioningIn } from "./kept-partitioning.ts";
import { LineageLength } from "./lineage-length.ts";
import { type Manifest, readManifest } from "./manifest.ts";
import { OutsideCalls } from "./outside-calls.ts";
import { Reuse } from "./reuse.ts";

/** The checkpoints in one job's lineage that it has yet to see to. */
interface Duties {
  readonly job: Job;
  readonly unwritten: Set<PlanNode>;
  readonly reused: Set<PlanNode>;
}

/** Takes checkpoints through their states as jobs run: those that the user asks for, and the automatic ones. */
export class Checkpoints {
  /** Where `checkpoint()` writes. */
  dir?: string;
  readonly #engine: Engine;
  readonly #reuse: Reuse;
  readonly #lengths?: LineageLength;
  readonly #calls = new OutsideCalls();
  readonly #folders = new WeakMap<PlanNode, CheckpointFolder>();
  /** Begun and not yet committed. */
  readonly #open = new Set<PlanNode>();
  /** Taken from an earlier run, and not yet in an action's report. */
  readonly #unreported = new WeakSet<PlanNode>();
  readonly #duties = new WeakMap<JobReport, Duties>();
  readonly #progress = new CheckpointProgress();
  readonly #background = new Set<Promise<unknown>>();

  /** `surroundings` is all that functions can see besides what they captured. */
  constructor(engine: Engine, surroundings: readonly unknown[], automatic: boolean) {
    this.dir = engine.backend.checkpointDir;
    this.#engine = engine;
    this.#reuse = new Reuse(engine, surroundings);
    this.#lengths = automatic ? new LineageLength() : undefined;
    engine.events.on("stageStart", (report) => this.#beforeStage(report));
    engine.events.on("jobEnd", (report) => this.#afterJob(report));
  }

  noteCalls(stage: Stage, nodeIds?: readonly number[]): void {
    this.#calls.note(stage, nodeIds);
  }

  /** Stands an earlier run's checkpoint in for a marked node, or else has the node's tasks write one. */
  openOrReuse(node: PlanNode, job: Job): Promise<void> {
    const checkpoint = node.checkpoint as Checkpoint;
    const ownName = `rdd-${this.#engine.backend.contextId}-${node.id}`;
    return inTurn(checkpoint, async () => {
      if (this.#folders.has(node)) return;
      if (checkpoint.name === undefined) {
        return this.#begin(node, new CheckpointFolder(this.#engine, joinUrl(checkpoint.dir, ownName)));
      }
      const { path, fingerprint, reusable, offLimits } = await this.#reuse.lookUp(node, checkpoint);
      const shared = new CheckpointFolder(this.#engine, path, fingerprint);
      if (reusable && (await this.#adopt(node, shared, reusable, job))) return;
      this.#begin(node, reusable || offLimits ? new CheckpointFolder(this.#engine, `${path}-${ownName}`) : shared);
    });
  }

  /** Prepares the node of `checkpointFile`. */
  async openFile(node: PlanNode, job: Job): Promise<void> {
    const [path] = (node.externalInput as ExternalInput).paths;
    const manifest = await readManifest(this.#engine.backend.store, path);
    const parts = await new CheckpointFolder(this.#engine, path).open(node, manifest, job.signal);
    // Its own checkpoint may have been asked for already, and is still to be written.
    const { partsFolder } = node;
    cutLineage(node, parts, this.#table);
    Object.assign(node, { partsFolder, partitioning: partitioningIn(manifest, this.#engine.shipping.classes) });
  }

  /** Hears of each node that a job has prepared, and stores it in the work folder if its lineage has grown long. */
  async cutIfLong(node: PlanNode, job: Job): Promise<void> {
    if (this.#open.has(node)) this.#dutiesOf(job).unwritten.add(node);
    if (this.#unreported.has(node)) this.#dutiesOf(job).reused.add(node);
    if (!this.#lengths?.isTooLong(node)) return;
    await inTurn(node, () => this.#materialize(node, job));
    this.#engine.scratch.collectGarbage(true);
  }

  /** Commits the checkpoints that the action has filled or finds cached. The others are finished in the `background`. */
  async afterAction(job: Job): Promise<{ background?: Promise<unknown> }> {
    const duties = this.#duties.get(job.recorder.report);
    if (!duties) return {};
    for (const node of duties.reused) {
      this.#unreported.delete(node);
      job.recorder.report.checkpointsReused.push(node.checkpoint?.path as string);
    }
    for (const node of duties.unwritten) {
      if (this.#table.blocksOf(node).outputs.size === partitionCount(node)) await this.#finish(node, job);
    }
    const unfinished = [...duties.unwritten].filter((node) => this.#open.has(node));
    return { background: this.#inBackground(Promise.all(unfinished.map((node) => this.#finishOrWarn(node, job)))) };
  }

  /** Keeps for the next run what a failed job had finished, and withdraws a checkpoint that it found corrupt. */
  async afterFailure(job: Job, error: unknown): Promise<void> {
    const unwritten = this.#duties.get(job.recorder.report)?.unwritten ?? [];
    await Promise.allSettled([...unwritten].map((node) => this.#inBackground(this.#commitIfFilled(node, job))));
    if (!hasCode(error, "CORRUPT")) return;
    const folders = [...job.targets].flatMap((target) => lineageOf(target)).map((node) => this.#folders.get(node));
    await Promise.allSettled(folders.map((folder) => folder?.withdrawIfBlamed(error.message)));
  }

  async finishBackgroundWork(): Promise<void> {
    while (this.#background.size > 0) await Promise.allSettled(this.#background);
  }

  /** Parts that cannot be removed do no harm: no manifest names them. */
  async removeUnfinished(): Promise<void> {
    await this.finishBackgroundWork();
    const begun = [...this.#open].filter((node) => this.#progress.wasBegun(node));
    await inParallel(begun, async (node) => this.#folders.get(node)?.removeSpareParts(node.id)).catch(() => {});
  }

  get #table(): OutputTable {
    return this.#engine.dispatcher.table;
  }

  #dutiesOf(job: Job): Duties {
    const duties = this.#duties.get(job.recorder.report) ?? { job, unwritten: new Set(), reused: new Set() };
    this.#duties.set(job.recorder.report, duties);
    return duties;
  }

  #begin(node: PlanNode, folder: CheckpointFolder): void {
    (node.checkpoint as Checkpoint).path = folder.path;
    node.partsFolder = folder.isWithinWorkersReach ? folder.path : this.#workFolderFor(node);
    this.#folders.set(node, folder);
    this.#open.add(node);
  }

  async #adopt(node: PlanNode, folder: CheckpointFolder, manifest: Manifest, job: Job): Promise<boolean> {
    const parts = await folder.open(node, manifest, job.signal);
    return inTurn(measuredPartOf(node), async () => {
      if (!adoptPartitioning(node, manifest, this.#engine.shipping.classes)) return false;
      this.#cut(node, parts);
      Object.assign(node.checkpoint as Checkpoint, { state: "checkpointed", path: folder.path });
      this.#folders.set(node, folder);
      this.#unreported.add(node);
      return true;
    });
  }

  /** What earlier stages have filled is committed now, so that a crash later in the job does not lose it. */
  #beforeStage(report: JobReport): void {
    const duties = this.#duties.get(report);
    if (!duties) return;
    for (const node of duties.unwritten) {
      if (!this.#open.has(node)) {
        duties.unwritten.delete(node);
        this.#progress.end(node, duties);
        continue;
      }
      this.#progress.begin(node, duties);
      // If this fails, the end of the action tries again and reports it.
      if (writtenParts(node, this.#table)) this.#inBackground(this.#commitIfFilled(node, duties.job));
    }
  }

  #afterJob(report: JobReport): void {
    const duties = this.#duties.get(report);
    if (!duties) return;
    for (const node of duties.unwritten) this.#progress.end(node, duties);
    this.#duties.delete(report);
  }

  async #materialize(node: PlanNode, job: Job): Promise<void> {
    if (node.inputs.length === 0) return;
    node.partsFolder ??= this.#workFolderFor(node);
    try {
      await job.complete(this.#table.copyStage(node));
    } catch (error) {
      if (!hasCode(error, "BAD_VALUE") || this.#open.has(node)) throw error;
      // The program never asked for these records to be stored, and may work well without.
      node.partsFolder = undefined;
      return this.#lengths?.restartAt(node);
    }
    // No later job would reach a checkpoint behind the cut. The node itself may have been marked meanwhile.
    for (const behind of this.#open.size > 0 ? lineageOf(node) : []) await this.#finish(behind, job);
    const parts = writtenParts(node, this.#table);
    if (parts) this.#cut(node, parts);
  }

  async #finish(node: PlanNode, job: Job): Promise<void> {
    if (!this.#open.has(node)) return;
    if (!writtenParts(node, this.#table)) await job.complete(this.#table.copyStage(node));
    await this.#commitIfFilled(node, job);
  }

  async #finishOrWarn(node: PlanNode, job: Job): Promise<void> {
    const checkpoint = node.checkpoint as Checkpoint;
    this.#progress.begin(node, job);
    try {
      await this.#finish(node, job);
    } catch (error) {
      const warning = `The checkpoint ${checkpoint.path} is not finished; the next action tries again.`;
      if (!hasCode(error, "CANCELLED")) process.emitWarning(`${warning} ${messageOf(error)}`);
    } finally {
      this.#progress.end(node, job);
    }
  }

  #commitIfFilled(node: PlanNode, job: Job): Promise<void> {
    const checkpoint = node.checkpoint as Checkpoint;
    const folder = this.#folders.get(node) as CheckpointFolder;
    return inTurn(checkpoint, async () => {
      const parts = this.#open.has(node) && writtenParts(node, this.#table);
      if (!parts) return;
      await folder.commit(node, parts, this.#calls.lieBehind(node)).catch((error) => {
        // Parts have vanished, so the next action writes them anew.
        if (hasCode(error, "NOT_FOUND", "CORRUPT")) this.#table.blocksOf(node).outputs.clear();
        throw error;
      });
      this.#cut(node, parts);
      checkpoint.state = "checkpointed";
      this.#open.delete(node);
      // A losing attempt may still be writing.
      this.#inBackground(Promise.all(job.launches).then(() => folder.removeSpareParts(node.id)));
    });
  }

  #cut(node: PlanNode, parts: readonly StoredCopy[]): void {
    this.#calls.carryOver(node);
    cutLineage(node, parts, this.#table);
    this.#lengths?.restartAt(node);
    this.#engine.scratch.noteCut();
  }

  #workFolderFor(node: PlanNode): string {
    const folder = this.#engine.backend.keys.shared(`checkpoint-${node.id}`);
    this.#engine.scratch.addFolder(node, folder);
    return folder;
  }

  /** A stopping context waits for it. */
  #inBackground<T>(work: Promise<T>): Promise<T> {
    const ended = (): boolean => this.#background.delete(work);
    this.#background.add(work);
    work.then(ended, ended);
    return work;
  }
}
