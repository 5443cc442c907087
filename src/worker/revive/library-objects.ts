import { LRUCache } from "lru-cache";
import { type GraphNode, MEMO_HOOK, type RebuiltNode, type ShippedGraph } from "../../plan/shipped-graph.ts";
import type { Watch } from "./watch.ts";

const KEPT_LIMIT = 1024;

/** A revived declaration. */
export interface Maker {
  /** Evaluates the declaration. */
  readonly make: () => unknown;
  /** It watches the values that the object remembers. */
  readonly memos: Watch;
  /** It watches all that the declaration and its callbacks capture. There is none if a watch could not see all of that. */
  readonly inputs?: Watch;
  /** Its own functions may remember values. */
  readonly hasMemos: boolean;
}

interface LibraryObject {
  readonly value: unknown;
  readonly maker: Maker;
}

/**
 * The objects that a realm has made from declarations. Nothing can see the state inside one, so each task gets new
 * ones, and its answer cannot depend on the tasks before it. Only an object that is kept, or a true memo, serves later
 * tasks too.
 */
export class LibraryObjects {
  /** This rises whenever objects are dropped. */
  generation = 0;
  readonly #made = new LRUCache<string, LibraryObject>({ max: KEPT_LIMIT });
  /** A declaration may capture a large table, which takes far longer to copy than to check. */
  readonly #makers = new LRUCache<string, Maker>({ max: KEPT_LIMIT });
  readonly #keptIds = new Set<string>();

  get watches(): Watch[] {
    return [...this.#made.values()].map(({ maker }) => maker.memos);
  }

  get(id: string, newMaker: () => Maker): unknown {
    const known = this.#made.get(id);
    if (known) return known.value;
    const earlier = this.#makers.get(id);
    const maker = earlier && !earlier.hasMemos && isUnchanged(earlier) ? earlier : newMaker();
    if (maker.inputs) this.#makers.set(id, maker);
    const value = maker.make();
    this.#made.set(id, { value, maker });
    return value;
  }

  /** Keeps an object, with those that it is made from, so that all code agrees on which object is which. */
  keep({ id, graph }: RebuiltNode): void {
    if (this.#keptIds.has(id)) return;
    this.#keptIds.add(id);
    for (const node of graph.nodes) if (node.kind === "rebuilt") this.keep(node);
  }

  /** A memo is checked after every task, so it goes when a task of another stage comes. */
  dropAfterTask({ keepsMemos }: { keepsMemos: boolean }): void {
    if (this.#made.size === 0) return;
    const lasts = (id: string, maker: Maker): boolean =>
      !maker.memos.holdsFailure && (this.#keptIds.has(id) || (keepsMemos && isTrueMemo(maker)));
    const dropped = [...this.#made.entries()].filter(([id, { maker }]) => !lasts(id, maker));
    for (const [id] of dropped) this.#made.delete(id);
    if (dropped.length > 0) this.generation++;
  }
}

function isUnchanged({ inputs, memos }: Maker): boolean {
  return inputs !== undefined && !inputs.findChange() && !memos.findChange();
}

/** Whether all of the object's state is remembered values that are known to be as they were computed. */
function isTrueMemo(maker: Maker): boolean {
  const { isWholeMemo, holdsLibraryObject, holdsHiddenState } = maker.memos;
  return isWholeMemo && !holdsLibraryObject && !holdsHiddenState && isUnchanged(maker);
}

/** A watch cannot see into library objects or shared variables, nor into what a class's methods make lazily. */
export function isWatchable({ nodes }: ShippedGraph): boolean {
  return nodes.every(({ kind }) => kind !== "rebuilt" && kind !== "handle" && kind !== "ofClass");
}

export function hasMemos({ nodes }: ShippedGraph): boolean {
  return nodes.some((node) => "code" in node && node.code.source.includes(MEMO_HOOK));
}

interface Surroundings {
  readonly modules: { mayHoldResources(packageKey: string): boolean };
  readonly classGraphs: ReadonlyMap<string, { readonly graph: ShippedGraph }>;
}

/** Whether the graph's code can reach a package that opens connections, files or programs, which must not pile up. */
export function mayHoldResources(root: ShippedGraph, { modules, classGraphs }: Surroundings): boolean {
  const graphOf = (node: GraphNode): ShippedGraph | undefined =>
    node.kind === "rebuilt" ? node.graph : node.kind === "ofClass" ? classGraphs.get(node.classId)?.graph : undefined;
  const graphs = new Set([root]);
  for (const { nodes } of graphs) {
    for (const node of nodes) {
      if (node.kind === "package" && modules.mayHoldResources(node.key)) return true;
      const inner = graphOf(node);
      if (inner) graphs.add(inner);
    }
  }
  return false;
}
