import { MB } from "../../core/units.ts";
import type { SizeOf } from "../../driver/forecast.ts";
import { readsShuffle } from "../../driver/stage-outline.ts";
import type { Platform } from "../../executors/executor.ts";
import { lowerExchange, type ShuffleEconomy } from "../../operators/shuffle-planner.ts";
import { noUsage, type Usage } from "../../plan/invocation.ts";
import type { MergeLayout, Shuffle } from "../../plan/operation.ts";
import type { PlanNode } from "../../plan/plan-node.ts";
import type { PlannedStage } from "./planned-stages.ts";

/** Nothing is known of the user's functions, so every task is taken to work at this pace. */
export const ASSUMED_PACE = { bytesPerSecond: 30 * MB, secondsPerInvocation: 0.1 };
/** A map output this small rides in the reply, and costs no request. */
const INLINED_BYTES = 8 * 1024;

/** Works out what stages would use on Lambda, from their sizes alone. */
export class Estimator {
  readonly #sizeOf: SizeOf;
  readonly #platform: Platform;
  readonly #economy: ShuffleEconomy;
  /** Nodes that an earlier stage has stored, and later ones read back. */
  readonly #stored = new Set<PlanNode>();

  constructor(sizeOf: SizeOf, platform: Platform, economy: ShuffleEconomy) {
    this.#sizeOf = sizeOf;
    this.#platform = platform;
    this.#economy = economy;
  }

  /** Stages must be given in the order in which they run. */
  usageOf({ last, needed, cached, reader, tasks }: PlannedStage): Usage {
    const usage = noUsage();
    if (tasks === 0) return usage;
    const { partitions, estimatedBytes } = this.#sizeOf(last);
    const bytes = (estimatedBytes * tasks) / partitions;
    const leaves = [...needed].filter((node) => readsShuffle(node) || cached.has(node) || node.inputs.length === 0);
    const shared = Math.max(1, Math.ceil(bytes / this.#platform.sharedInvocationBytes));
    const invocations = leaves.every(readsShuffle) ? Math.min(tasks, shared) : tasks;

    this.#addWork(usage, invocations, bytes);
    for (const leaf of leaves) usage.s3Gets += this.#getsOf(leaf, invocations);
    for (const node of needed) if (!cached.has(node)) this.#addStoring(usage, node);
    if (reader && !this.#isInlined(reader)) {
      usage.s3Puts += tasks;
      this.#addMerging(usage, reader);
    }
    return usage;
  }

  #addWork(usage: Usage, invocations: number, bytes: number): void {
    const seconds = invocations * ASSUMED_PACE.secondsPerInvocation + bytes / ASSUMED_PACE.bytesPerSecond;
    usage.invocations += invocations;
    usage.gbSeconds += seconds * this.#platform.memoryGb;
  }

  #getsOf(leaf: PlanNode, invocations: number): number {
    const { partitions } = this.#sizeOf(leaf);
    if (readsShuffle(leaf)) {
      if (this.#isInlined(leaf)) return 0;
      const objectsEach = this.#mergeOf(leaf)?.groups ?? this.#sizeOf(leaf.inputs[0]).partitions;
      return objectsEach * (partitions === 1 ? invocations : Math.min(partitions, invocations));
    }
    const { operation, persistence } = leaf;
    const readsObjects = operation.kind === "source" && (operation.type === "files" || operation.type === "checkpoint");
    return readsObjects || (persistence?.replicated && leaf.inputs.length > 0) ? partitions : 0;
  }

  #addStoring(usage: Usage, node: PlanNode): void {
    const { persistence, checkpoint } = node;
    const replicates = persistence?.replicated && !persistence.onlyAfterCalls;
    if (this.#stored.has(node) || !(replicates || (checkpoint && checkpoint.state !== "checkpointed"))) return;
    this.#stored.add(node);
    usage.s3Puts += this.#sizeOf(node).partitions;
  }

  /** A merge level that the plan already has is a stage of its own. This is for one still to come. */
  #addMerging(usage: Usage, reader: PlanNode): void {
    const merge = reader.operation.kind === "exchange" && this.#mergeOf(reader);
    if (!merge) return;
    const { partitions: maps, estimatedBytes } = this.#sizeOf(reader.inputs[0]);
    this.#addWork(usage, merge.groups * merge.ranges, estimatedBytes);
    usage.s3Gets += maps * merge.ranges;
    usage.s3Puts += merge.groups * merge.ranges;
  }

  #isInlined(reader: PlanNode): boolean {
    const { partitions, estimatedBytes } = this.#sizeOf(reader.inputs[0]);
    return estimatedBytes <= partitions * INLINED_BYTES;
  }

  /** The planner itself is asked, about a copy of the exchange. */
  #mergeOf(reader: PlanNode): MergeLayout | undefined {
    const { operation, inputs } = reader;
    if (operation.kind === "shuffle") return operation.merge?.level === "second" ? operation.merge : undefined;
    const { partitions, estimatedBytes } = this.#sizeOf(reader);
    const copy = { ...reader, inputs: [{ ...inputs[0], size: this.#sizeOf(inputs[0]) }] };
    lowerExchange(copy, { by: "hash", partitions }, estimatedBytes, this.#economy);
    return (copy.inputs[0].operation as Shuffle).merge;
  }
}
