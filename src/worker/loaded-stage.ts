import type { ClassRegistry } from "../core/class-registry.ts";
import type { StageNode, StagePlan } from "../plan/invocation.ts";
import type { ShippedValue } from "../plan/shipped-value.ts";
import type { Realm } from "./revive/realm.ts";
import type { FusedLoop } from "./run/fused-loop.ts";
import type { HandleResolver } from "./shared-variables.ts";

export type UserFunction = (...args: unknown[]) => unknown;

/** A stage's plan with its functions revived. It outlives a task, so the next one finds them already optimized. */
export class LoadedStage {
  readonly plan: StagePlan;
  readonly classes: ClassRegistry;
  readonly hasAccumulators: boolean;
  /** By the ids of their first and last node. */
  readonly loops = new Map<string, FusedLoop>();
  /** The nodes whose plain functions turned out to return promises. */
  readonly promiseMakers = new Set<number>();
  readonly #realm: Realm;
  readonly #handles: HandleResolver;
  readonly #nodes: ReadonlyMap<number, StageNode>;
  readonly #revived = new Map<ShippedValue, unknown>();

  constructor(plan: StagePlan, realm: Realm, handles: HandleResolver) {
    this.plan = plan;
    this.classes = realm.classes;
    this.hasAccumulators = plan.variables.some((variable) => variable.kind === "accumulator");
    this.#realm = realm;
    this.#handles = handles;
    this.#nodes = new Map(plan.nodes.map((node) => [node.id, node]));
  }

  get isSpoiled(): boolean {
    return this.#handles.isSpoiled();
  }

  node(id: number): StageNode {
    return this.#nodes.get(id) as StageNode;
  }

  /** Who is credited with a function's accumulator updates: its node, or else the stage's sink. */
  ownerOf(node?: StageNode): string {
    return node ? `node ${node.id}` : `stage ${this.plan.id}`;
  }

  revive<T = UserFunction>(shipped: ShippedValue, node?: StageNode): T {
    if (!this.#revived.has(shipped)) this.#revived.set(shipped, this.#reviveAnew(shipped, node));
    return this.#revived.get(shipped) as T;
  }

  /** Gives a new copy of the value at each call. */
  copier(shipped: ShippedValue, node?: StageNode): () => unknown {
    const value = this.revive<unknown>(shipped, node);
    return quickCopier(value) ?? (() => this.#reviveAnew(shipped, node));
  }

  #reviveAnew(shipped: ShippedValue, node?: StageNode): unknown {
    return this.#realm.revive(shipped, this.#handles.for(this.ownerOf(node)));
  }
}

/** Reviving a zero for every key would take longer than the rest of its aggregation, so the usual ones are spared it. */
function quickCopier(value: unknown): (() => unknown) | undefined {
  if (typeof value !== "object" || value === null) return () => value;
  const prototype = Object.getPrototypeOf(value);
  if (prototype === Set.prototype && (value as Set<unknown>).size === 0) return () => new Set();
  const isFlat = Object.values(value).every((field) => typeof field !== "object" || field === null);
  if (isFlat && prototype === Array.prototype) return () => (value as unknown[]).slice();
  return isFlat && prototype === Object.prototype ? () => ({ ...value }) : undefined;
}
