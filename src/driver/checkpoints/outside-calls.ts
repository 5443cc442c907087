import { lineageOf, narrowLineageOf } from "../../plan/lineage.ts";
import type { PlanNode } from "../../plan/plan-node.ts";
import type { Stage } from "../../scheduler/stage.ts";

/** Remembers the nodes whose functions turned out to return promises: their records may come from anywhere. */
export class OutsideCalls {
  readonly #callers = new WeakSet<PlanNode>();

  /** A task of the stage made calls. Unless it names the nodes that did, any may have. */
  note(stage: Stage, nodeIds?: readonly number[]): void {
    const nodes = narrowLineageOf(stage.node);
    const isAsync = ({ operation }: PlanNode): boolean => "fn" in operation && operation.fn.isAsync;
    const named = nodeIds ? nodes.filter((node) => nodeIds.includes(node.id) || isAsync(node)) : [];
    for (const node of named.length > 0 ? named : nodes) this.#callers.add(node);
  }

  lieBehind(node: PlanNode): boolean {
    return lineageOf(node).some((behind) => this.#callers.has(behind));
  }

  /** The node's lineage is about to be cut. */
  carryOver(node: PlanNode): void {
    if (this.lieBehind(node)) this.#callers.add(node);
  }
}
