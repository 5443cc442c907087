import type { LogicalNode } from "../../plan/logical-node.ts";
import type { PhysicalNode } from "../../plan/physical-node.ts";

/** A lineage is cut once it is this many shuffles, joins and persisted RDDs deep. */
const MAX_DEPTH = 32;

/** Tells where a lineage has grown long enough for an automatic checkpoint. */
export class LineageLength {
  readonly #depths = new WeakMap<PhysicalNode, number>();
  readonly #unstorable = new WeakSet<object>();

  /** Measures a planned node, whose inputs have been measured. */
  isTooLong(node: LogicalNode, planned: PhysicalNode): boolean {
    const deepest = planned.inputs.reduce((most, input) => Math.max(most, this.#depthOf(input)), 0);
    const mayCut = isLandmark(node, planned) && !this.#unstorable.has(node);
    this.#depths.set(planned, deepest + Number(mayCut));
    return mayCut && deepest >= MAX_DEPTH;
  }

  /** The node's records cannot be stored, so the count starts anew from it. */
  giveUpOn(node: LogicalNode): void {
    this.#unstorable.add(node);
  }

  /** A shuffle has no logical node of its own, so it is never measured, and is looked through. */
  #depthOf(node: PhysicalNode): number {
    if (node.operation.kind === "shuffle") return this.#depthOf(node.inputs[0]);
    return this.#unstorable.has(node.dataset) ? 0 : (this.#depths.get(node) ?? 0);
  }
}

function isLandmark(node: LogicalNode, { internal, inputs, operation, persistence, isPartial }: PhysicalNode): boolean {
  if (internal || isPartial || inputs.length === 0) return false;
  // Each task of a plain union reads one input, so a chain of them costs nothing that a copy of all would save.
  const joins = inputs.length > 1 && !(operation.kind === "concat" && operation.type === "union");
  return joins || persistence !== undefined || node.dependencies.some(({ kind }) => kind === "shuffle");
}
