import { LRUCache } from "lru-cache";
import type { GraphNode, RebuiltNode, ShippedGraph } from "../../plan/shipped-graph.ts";
import type { Watch } from "./watch.ts";

const KEPT_LIMIT = 1024;

export interface LibraryObject {
  readonly value: unknown;
  /** It watches the values that the object remembers. */
  readonly watch: Watch;
}

/**
 * The objects that a realm has made from declarations. Nothing can see the state inside one, so each task gets new
 * ones, and its answer cannot depend on the tasks before it. Only an object that is kept serves later tasks too.
 */
export class LibraryObjects {
  /** This rises whenever objects are dropped. */
  generation = 0;
  readonly #made = new LRUCache<string, LibraryObject>({ max: KEPT_LIMIT });
  readonly #keptIds = new Set<string>();

  get watches(): Watch[] {
    return [...this.#made.values()].map(({ watch }) => watch);
  }

  get(id: string, make: () => LibraryObject): unknown {
    const object = this.#made.get(id) ?? make();
    this.#made.set(id, object);
    return object.value;
  }

  /** Keeps an object, with those that it is made from, so that all code agrees on which object is which. */
  keep({ id, graph }: RebuiltNode): void {
    if (this.#keptIds.has(id)) return;
    this.#keptIds.add(id);
    for (const node of graph.nodes) if (node.kind === "rebuilt") this.keep(node);
  }

  dropAfterTask(): void {
    if (this.#made.size === 0) return;
    const dropped = [...this.#made.entries()].filter(([id, { watch }]) => !this.#keptIds.has(id) || watch.holdsFailure);
    for (const [id] of dropped) this.#made.delete(id);
    if (dropped.length > 0) this.generation++;
  }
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
