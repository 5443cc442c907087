import { hasCode, messageOf } from "../../core/errors.ts";
import { lineageOf } from "../../plan/lineage.ts";
import type { Dataset, LogicalNode } from "../../plan/logical-node.ts";
import { type PhysicalNode, partitionCount } from "../../plan/physical-node.ts";
import type { PlanningHooks } from "../../planner/planner.ts";
import type { StoredOutputs } from "../../scheduler/protocol.ts";
import type { StageRunner } from "../stage-runner.ts";
import type { Checkpoint, Checkpoints } from "./checkpoints.ts";

/** Takes the checkpoints in one job's plan through their states, as the job is planned, runs and ends. */
export class JobCheckpoints implements PlanningHooks {
  readonly #checkpoints: Checkpoints;
  readonly #stored: StoredOutputs;
  readonly #runner: StageRunner;
  readonly #inPlan = new Map<Dataset, Checkpoint>();
  /** Each comes with the physical node whose tasks write it. */
  readonly #unwritten = new Map<Checkpoint, PhysicalNode>();
  #hasEnded = false;

  constructor(checkpoints: Checkpoints, stored: StoredOutputs, runner: StageRunner) {
    this.#checkpoints = checkpoints;
    this.#stored = stored;
    this.#runner = runner;
  }

  async beforePlanning(node: LogicalNode): Promise<void> {
    const checkpoint = await this.#checkpoints.open(node, this.#runner.signal);
    if (checkpoint) this.#inPlan.set(node, checkpoint);
  }

  async afterPlanning(node: LogicalNode, planned: PhysicalNode): Promise<void> {
    // The node may have been marked, and its checkpoint opened by another job, while its inputs were planned.
    if (planned.partsFolder) await this.beforePlanning(node);
    const checkpoint = this.#inPlan.get(node);
    if (checkpoint && planned.partsFolder) this.#unwritten.set(checkpoint, planned);
    if (!this.#checkpoints.lengths?.isTooLong(node, planned)) return;
    await this.#checkpoints.cutLong(node, planned, this.#runner, async () => {
      // No later job would reach a checkpoint behind the cut.
      for (const behind of this.#unwritten.size > 0 ? lineageOf(planned) : []) {
        const unwritten = behind.partsFolder && this.#inPlan.get(behind.dataset);
        if (unwritten) await this.#checkpoints.finish(unwritten, behind, this.#runner);
      }
    });
  }

  /** What earlier stages have written is committed now, so that a crash later in the job does not lose it. */
  beforeStage(): void {
    if (this.#hasEnded) return;
    for (const [checkpoint, planned] of this.#stillUnwritten()) {
      checkpoint.writers.add(this);
      checkpoint.wasBegun = true;
      // If this fails, the end of the action tries again and reports it.
      if (this.#stored.writtenParts(planned)) this.#commitInBackground(checkpoint, planned);
    }
  }

  /** The paths of the checkpoints from earlier runs that this action is the first to use. */
  takeReused(): string[] {
    const reused = [...this.#inPlan.values()].filter(({ isNewlyReused }) => isNewlyReused);
    for (const checkpoint of reused) checkpoint.isNewlyReused = false;
    return reused.map(({ folder }) => folder.path);
  }

  /** Commits the checkpoints that the action has filled, or finds cached. */
  async commitFilled(): Promise<void> {
    for (const [checkpoint, planned] of this.#stillUnwritten()) {
      const isFilled = this.#stored.blockCount(planned.dataset) === partitionCount(planned);
      if (isFilled) await this.#checkpoints.finish(checkpoint, planned, this.#runner);
    }
  }

  /** Computes the partitions that the action itself did not need. It never rejects. */
  finishInBackground(): Promise<unknown> {
    const finishing = this.#stillUnwritten().map(async ([checkpoint, planned]) => {
      const writer = {};
      checkpoint.writers.add(writer);
      checkpoint.wasBegun = true;
      await this.#checkpoints.finish(checkpoint, planned, this.#runner).catch((error) => {
        const warning = `The checkpoint ${checkpoint.folder.path} is not finished; the next action tries again.`;
        if (!hasCode(error, "CANCELLED")) process.emitWarning(`${warning} ${messageOf(error)}`);
      });
      checkpoint.writers.delete(writer);
    });
    return this.#checkpoints.inBackground(Promise.all(finishing));
  }

  /** Keeps for the next run what a failed job had finished, and withdraws a checkpoint that it found corrupt. */
  async afterFailure(error: unknown): Promise<void> {
    await Promise.allSettled(this.#stillUnwritten().map((unwritten) => this.#commitInBackground(...unwritten)));
    if (!hasCode(error, "CORRUPT")) return;
    await Promise.allSettled([...this.#inPlan.values()].map(({ folder }) => folder.withdrawIfBlamed(error.message)));
  }

  /** A checkpoint that nobody else is writing is merely marked again. */
  end(): void {
    this.#hasEnded = true;
    for (const { writers } of this.#unwritten.keys()) writers.delete(this);
    this.#unwritten.clear();
    this.#inPlan.clear();
  }

  #stillUnwritten(): [Checkpoint, PhysicalNode][] {
    // A physical node holds its whole lineage, which a committed checkpoint should let go of.
    for (const checkpoint of this.#unwritten.keys()) {
      if (!checkpoint.isCommitted) continue;
      checkpoint.writers.delete(this);
      this.#unwritten.delete(checkpoint);
    }
    return [...this.#unwritten];
  }

  #commitInBackground(checkpoint: Checkpoint, planned: PhysicalNode): Promise<void> {
    return this.#checkpoints.inBackground(this.#checkpoints.commitIfWritten(checkpoint, planned, this.#runner));
  }
}
