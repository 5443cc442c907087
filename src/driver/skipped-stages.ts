import { isDeepStrictEqual } from "node:util";
import type { Dataset } from "../plan/logical-node.ts";
import { type PhysicalNode, partitionCount } from "../plan/physical-node.ts";
import { parentStagesOf, type Stage } from "../plan/stage.ts";
import type { StoredOutputs } from "../scheduler/protocol.ts";
import type { JobReport, SkippedStage, SkipReason } from "./job-report.ts";
import { outlineOf, stageNodes } from "./stage-outline.ts";

/** Each job of a loop skips all the stages of those before. With no limit, its reports would grow as a square. */
const MAX_STAGES_BEHIND = 200;

/** Jobs that skip a stage in the same way share one description of it. */
const lastDescriptions = new WeakMap<Dataset, SkippedStage>();

/** Keeps a job's list of the stages that lie behind those that it ran. */
export class SkippedStages {
  readonly #report: JobReport;
  readonly #stored: StoredOutputs;
  /** The ids of the stages that have run, are listed, or are counted as omitted. */
  readonly #seen = new Set<number>();
  readonly #omitted = new Set<number>();
  #listedBehind = 0;

  constructor(report: JobReport, stored: StoredOutputs) {
    this.#report = report;
    this.#stored = stored;
  }

  began(stage: Stage): void {
    // A stage that was skipped at first runs after all when its output is lost.
    this.#unlist(stage);
    this.#seen.add(stage.id);
    const parents = parentStagesOf(stage).filter((parent) => !this.#seen.has(parent.id) || this.#unlist(parent));
    if (parents.length > 0) this.#listParents(stage, parents);
    this.#report.skippedStagesOmitted = this.#omitted.size;
  }

  #listParents(reader: Stage, parents: readonly Stage[]): void {
    const { needed } = stageNodes(reader.node, this.#stored);
    for (const parent of parents) this.#list(parent, this.#reasonFor(parent, needed));
    // The walk is breadth first, so the limit leaves out the farthest stages.
    const queue = [...parents];
    for (const skipped of queue) {
      for (const behind of parentStagesOf(skipped)) {
        if (this.#seen.has(behind.id)) continue;
        queue.push(behind);
        if (this.#listedBehind++ < MAX_STAGES_BEHIND) this.#list(behind, "readersSkipped");
        else this.#omit(behind);
      }
    }
  }

  #reasonFor({ shuffle, node }: Stage, needed: ReadonlySet<PhysicalNode>): SkipReason {
    if (!needed.has(shuffle as PhysicalNode)) return "cached";
    const outputs = this.#stored.mapOutputCount(shuffle as PhysicalNode);
    return outputs > 0 && outputs === partitionCount(node) ? "alreadyComputed" : "notNeeded";
  }

  #list(stage: Stage, reason: SkipReason): void {
    const { dataset } = stage.shuffle as PhysicalNode;
    const fresh = { ...outlineOf(stage, this.#stored), reason };
    if (!isDeepStrictEqual(lastDescriptions.get(dataset), fresh)) lastDescriptions.set(dataset, fresh);
    this.#seen.add(stage.id);
    this.#report.skippedStages.push(lastDescriptions.get(dataset) as SkippedStage);
  }

  #omit({ id }: Stage): void {
    this.#seen.add(id);
    this.#omitted.add(id);
  }

  /** Gives whether the stage was taken to be skipped. */
  #unlist({ id }: Stage): boolean {
    const { skippedStages } = this.#report;
    const position = skippedStages.findIndex((skipped) => skipped.id === id);
    if (position >= 0) skippedStages.splice(position, 1);
    return position >= 0 || this.#omitted.delete(id);
  }
}
