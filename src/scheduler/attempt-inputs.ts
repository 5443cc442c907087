import type { KeptBlock, MissingInput, TaskOutput } from "../plan/task-outcome.ts";
import { isCurrent, type Reading, type Versioned } from "./output-set.ts";
import { isKept, type OutputTable } from "./output-table.ts";
import type { Stage } from "./stage.ts";
import type { PlannedPartition, TaskPlan } from "./task-plan.ts";

/** What one attempt read, noted at its launch, and the rules for taking in what it made. */
export class AttemptInputs {
  readonly #table: OutputTable;
  readonly #planned: readonly PlannedPartition[];
  /** By position: the shuffle or stored block that the partition is, with its epoch. */
  readonly #versions = new Map<number, readonly [Versioned, number]>();
  readonly #commitsAtLaunch: number;

  constructor(table: OutputTable, plan: TaskPlan) {
    this.#table = table;
    this.#planned = plan.partitions;
    this.#commitsAtLaunch = table.commits;
    for (const [position, { node, stored }] of plan.partitions.entries()) {
      if (stored) this.#note(position, table.blocksOf(node));
      else if (node.operation.kind === "shuffle") this.#note(position, table.mapOutputsOf(node));
    }
  }

  /** The epochs behind the stage's records. */
  get reading(): Reading {
    return this.#readingOf([this.#planned.length - 1]);
  }

  /** Takes in the blocks that the attempt stored, those nearest the sources first. */
  commitBlocks(kept: readonly KeptBlock[], lane: number): void {
    if (kept.length === 0) return;
    const byPartition = new Map(kept.map((block) => [`${block.node}:${block.partition}`, block]));
    for (const [position, { node, partition, inputs, stored, keep }] of this.#planned.entries()) {
      const block = byPartition.get(`${node.id}:${partition}`);
      if (!block || !isKept(node)) continue;
      const blocks = this.#table.blocksOf(node);
      const previous = blocks.outputs.get(partition);
      const made = { id: block.id, lane: block.held ? lane : undefined };
      const copied = block.copy && { copy: block.copy, folder: keep?.copy?.folder };
      if (stored) {
        if (previous?.id === stored.id) blocks.outputs.set(partition, { ...previous, ...made, ...copied });
        continue;
      }
      const reading = this.#readingOf(inputs);
      if (!isCurrent(reading)) continue;
      if (blocks.alignWith(reading)) blocks.epoch++;
      // The first copy stands: a checkpoint's manifest may already name it.
      if (!blocks.outputs.get(partition)?.copy) blocks.outputs.set(partition, { ...made, ...copied });
      this.#note(position, blocks);
    }
  }

  /** `rolledBack` means that the stage's other outputs came from inputs that have since changed, and are gone. */
  commitOutput(stage: Stage, partition: number, pieces: readonly TaskOutput[]): "committed" | "rolledBack" {
    if (stage.sink.type === "copy") return "committed";
    const outputs = this.#table.outputsOf(stage);
    const rolledBack = outputs.alignWith(this.reading);
    outputs.commit(partition, pieces, ++this.#table.commits);
    return rolledBack ? "rolledBack" : "committed";
  }

  /** Forgets what the attempt could not read, unless that has been made anew since its launch. */
  forgetMissing(missing: readonly MissingInput[]): void {
    const nodes = new Map(this.#planned.map(({ node }) => [node.id, node]));
    for (const input of missing) {
      const node = input.kind === "attachment" ? undefined : nodes.get(input.node);
      if (node && input.kind === "mapOutput") {
        this.#table.mapOutputsOf(node).forgetUnlessNewer(input.map, this.#commitsAtLaunch);
      } else if (node && input.kind === "block") {
        const { outputs } = this.#table.blocksOf(node);
        if (outputs.get(input.partition)?.id === input.id) outputs.delete(input.partition);
      }
    }
  }

  #note(position: number, input: Versioned): void {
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
