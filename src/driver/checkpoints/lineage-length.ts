import { narrowLineageOf } from "../../plan/lineage.ts";
import type { PlanNode } from "../../plan/plan-node.ts";

/** A lineage is cut once it is this many shuffles, joins and persisted RDDs deep. */
const MAX_DEPTH = 32;
/** Or once a task would run each of its operators this many times, as when a loop joins an RDD with itself. */
const MAX_REPEATS = 4;

interface Length {
  readonly depth: number;
  /** The operators that one task runs to get here, each as often as the lineage reaches it. */
  readonly runs: number;
}

const NONE: Length = { depth: 0, runs: 1 };

/** Tells where a lineage has grown long enough for an automatic checkpoint. */
export class LineageLength {
  readonly #lengths = new WeakMap<PlanNode, Length>();

  /** Measures a prepared node, whose inputs have been measured. */
  isTooLong(node: PlanNode): boolean {
    const behind = node.inputs.map((input) => this.#lengthOf(input));
    const depth = behind.reduce((most, each) => Math.max(most, each.depth), 0);
    const runs = 1 + runsBehind(node, behind);
    const mayCut = isLandmark(node);
    this.#lengths.set(node, { depth: depth + Number(mayCut), runs: node.persistence && !node.internal ? 1 : runs });
    if (!mayCut) return false;
    return depth >= MAX_DEPTH || (runs > MAX_REPEATS && runs > MAX_REPEATS * narrowLineageOf(node).length);
  }

  /** Counts from this node anew. */
  restartAt(node: PlanNode): void {
    this.#lengths.set(node, NONE);
  }

  /** A shuffle is put behind its exchange after that one's input has been measured, so it is looked through. */
  #lengthOf(node: PlanNode): Length {
    if (node.operation.kind !== "shuffle") return this.#lengths.get(node) ?? NONE;
    return { depth: this.#lengthOf(node.inputs[0]).depth, runs: 1 };
  }
}

/** Each task of a plain union reads one input, so a chain of them costs nothing that a copy of all would save. */
function isPlainUnion({ operation }: PlanNode): boolean {
  return operation.kind === "concat" && operation.type === "union";
}

function isLandmark(node: PlanNode): boolean {
  if (node.internal || node.inputs.length === 0) return false;
  const joins = node.inputs.length > 1 && !isPlainUnion(node);
  return joins || node.persistence !== undefined || node.dependencies.some(({ kind }) => kind === "shuffle");
}

function runsBehind(node: PlanNode, behind: readonly Length[]): number {
  return behind.reduce((total, { runs }) => (isPlainUnion(node) ? Math.max(total, runs) : total + runs), 0);
}
