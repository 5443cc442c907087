import type { Checkpoint } from "../../plan/persistence.ts";
import type { PlanNode } from "../../plan/plan-node.ts";

/** A checkpoint is "in-progress" while anyone writes it, and "marked" again if they all stop short of a commit. */
export class CheckpointProgress {
  readonly #writers = new WeakMap<PlanNode, Set<object>>();

  begin(node: PlanNode, writer: object): void {
    this.#writers.set(node, (this.#writers.get(node) ?? new Set<object>()).add(writer));
    (node.checkpoint as Checkpoint).state = "in-progress";
  }

  end(node: PlanNode, writer: object): void {
    const [writers, checkpoint] = [this.#writers.get(node), node.checkpoint as Checkpoint];
    writers?.delete(writer);
    if (writers?.size === 0 && checkpoint.state === "in-progress") checkpoint.state = "marked";
  }

  wasBegun(node: PlanNode): boolean {
    return this.#writers.has(node);
  }
}
