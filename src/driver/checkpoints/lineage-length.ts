import type { PlanNode } from "../../plan/plan-node.ts";

/** A lineage is cut once it is this many shuffles, joins and persisted RDDs deep. */
const MAX_DEPTH = 32;

/** Tells where a lineage has grown long enough for an automatic checkpoint. */
export class LineageLength {
  readonly #depths = new WeakMap<PlanNode, number>();

  /** Measures a prepared node, whose inputs have been measured. */
  isTooLong(node: PlanNode): boolean {
    const deepest = node.inputs.reduce((most, input) => Math.max(most, this.#depthOf(input)), 0);
    const mayCut = isLandmark(node);
    this.#depths.set(node, deepest + Number(mayCut));
    return mayCut && deepest >= MAX_DEPTH;
  }

  /** Counts from this node anew. */
  restartAt(node: PlanNode): void {
    this.#depths.set(node, 0);
  }

  /** A shuffle is put behind its exchange after that one's input has been measured, so it is looked through. */
  #depthOf(node: PlanNode): number {
    return node.operation.kind === "shuffle" ? this.#depthOf(node.inputs[0]) : (this.#depths.get(node) ?? 0);
  }
}

function isLandmark({ internal, inputs, operation, persistence, dependencies }: PlanNode): boolean {
  if (internal || inputs.length === 0) return false;
  // Each task of a plain union reads one input, so a chain of them costs nothing that a copy of all would save.
  const joins = inputs.length > 1 && !(operation.kind === "concat" && operation.type === "union");
  return joins || persistence !== undefined || dependencies.some(({ kind }) => kind === "shuffle");
}
