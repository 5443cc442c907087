import type { Stage } from "../plan/stage.ts";
import type { KeptBlock, MissingInput, TaskOutput } from "../plan/task-outcome.ts";
import { isCurrent, type OutputSet, type Reading } from "./output-set.ts";
import type { OutputTable } from "./output-table.ts";
import type { PlannedPartition, TaskPlan } from "./task-plan.ts";
import type { FinishedPieces } from "./work.ts";

/** What one attempt read, noted at its launch, and the rules for taking in what it made. */
export class AttemptInputs {
  readonly #table: OutputTable;
  readonly #planned: readonly PlannedPartition[];
  /**
   * This maps a planned partition's position to the shuffle or stored block that it reads, and to that input's epoch.
   */
  readonly #versions = new Map<number, readonly [OutputSet<unknown>, number]>();
  readonly #commitsAtLaunch: number;

  constructor(table: OutputTable, plan: TaskPlan) {
    this.#table = table;
    this.#planned = plan.partitions;
    this.#commitsAtLaunch = table.commits;
    for (const [position, { node, stored }] of plan.partitions.entries()) {
      if (stored) this.#note(position, table.blocksOf(node.dataset));
      else if (node.operation.kind === "shuffle") this.#note(position, table.mapOutputsOf(node));
    }
  }

  /** The epochs behind the stage's records. */
  get reading(): Reading {
    return this.#readingOf([this.#planned.length - 1]);
  }

  /** The stored block that stands for this node, if computing it again might give other records. */
  unrepeatableBlock(nodeId: number): string | undefined {
    return this.#planned.find(({ node }) => node.id === nodeId && node.isUnrepeatable)?.stored?.id;
  }

  /** Earlier pieces count only while the records that they skipped are still the same records. */
  canGoOnFrom({ reading, continuation: { from }, blockId }: FinishedPieces): boolean {
    const position = this.#planned.findIndex(({ node }) => node.id === from.node);
    if (position < 0 || !isCurrent(reading) || this.unrepeatableBlock(from.node) !== blockId) return false;
    // A node that has been persisted since would be stored without the records that are skipped.
    // A piece stores nothing that is kept only after calls.
    return this.#planned.slice(position + 1).every(({ keep }) => !keep || keep.onlyAfterCalls);
  }

  /** Takes in the blocks that the attempt stored, those nearest the sources first. */
  commitBlocks(kept: readonly KeptBlock[], lane: number): "committed" | "rolledBack" {
    if (kept.length === 0) return "committed";
    let rolledBack = false;
    const byPartition = new Map(kept.map((block) => [`${block.node}:${block.partition}`, block]));
    for (const [position, { node, partition, inputs, stored, keep }] of this.#planned.entries()) {
      const block = byPartition.get(`${node.id}:${partition}`);
      if (!block || !this.#table.isKept(node)) continue;
      const blocks = this.#table.blocksOf(node.dataset);
      const previous = blocks.outputs.get(partition);
      const made = { id: block.id, lane: block.held ? lane : undefined };
      const copied = block.copy && { copy: block.copy, folder: keep?.copy?.folder };
      if (stored) {
        if (previous?.id === stored.id) blocks.outputs.set(partition, { ...previous, ...made, ...copied });
        continue;
      }
      const reading = this.#readingOf(inputs);
      if (!isCurrent(reading)) continue;
      blocks.madeFrom(reading);
      if (block.checksum) blocks.unstorable.set(partition, block.checksum);
      // The first copy stands: a checkpoint's manifest may already name it.
      if (!previous?.copy && (block.held || copied)) {
        if (node.mayVary && block.copy && blocks.rollsBackFor(partition, block.copy)) rolledBack = true;
        blocks.outputs.set(partition, { ...made, ...copied });
      }
      this.#note(position, blocks);
    }
    return rolledBack ? "rolledBack" : "committed";
  }

  commitOutput(stage: Stage, partition: number, pieces: readonly TaskOutput[]): "committed" | "rolledBack" {
    if (stage.sink.type === "copy") return "committed";
    const outputs = this.#table.outputsOf(stage);
    outputs.madeFrom(this.reading);
    return outputs.commit(partition, pieces, ++this.#table.commits);
  }

  /** Forgets what the attempt could not read, unless that has been made anew since its launch. */
  forgetMissing(missing: readonly MissingInput[]): void {
    const nodes = new Map(this.#planned.map(({ node }) => [node.id, node]));
    for (const input of missing) {
      const node = input.kind === "mapOutput" && nodes.get(input.node);
      if (node) this.#table.mapOutputsOf(node).forgetUnlessNewer(input.map, this.#commitsAtLaunch);
    }
    const blocks = new Set(missing.map((input) => input.kind === "block" && `${input.node}:${input.partition}`));
    for (const planned of this.#planned) {
      if (blocks.has(`${planned.node.id}:${planned.partition}`)) this.#forgetBlock(planned);
    }
  }

  #forgetBlock({ node, partition, stored }: PlannedPartition): void {
    const { outputs } = this.#table.blocksOf(node.dataset);
    const block = outputs.get(partition);
    // A copy that was made since the launch has not been tried.
    if (block?.id === stored?.id && block?.copy?.url === stored?.copy?.url) outputs.delete(partition);
  }

  #note(position: number, input: OutputSet<unknown>): void {
    this.#versions.set(position, [input, input.epoch]);
  }

  #readingOf(positions: readonly number[]): Reading {
    const reading: Reading = new Map();
    const reached = new Set(positions);
    for (const position of reached) {
      const version = this.#versions.get(position);
      if (version) {
        const [input, epoch] = version;
        reading.set(input, Math.min(epoch, reading.get(input) ?? epoch));
      } else {
        for (const input of this.#planned[position].inputs) reached.add(input);
      }
    }
    return reading;
  }
}
