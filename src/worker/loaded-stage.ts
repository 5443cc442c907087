import { LRUCache } from "lru-cache";
import { isBareArray, symbolKeyOf } from "../codec/own-properties.ts";
import type { ClassRegistry } from "../core/class-registry.ts";
import { type Copy, copierFor, isPlainArray } from "../kernels/record-copy.ts";
import type { StageNode, StagePlan } from "../plan/invocation.ts";
import { shippedIn } from "../plan/operation.ts";
import type { ShippedValue } from "../plan/shipped-value.ts";
import type { Recipe, Task } from "../plan/task.ts";
import type { Realm } from "./revive/realm.ts";
import type { HandleResolver } from "./shared-variables.ts";

export type UserFunction = (...args: unknown[]) => unknown;

/** A stage's plan with its functions revived. It outlives a task, so the next one finds them already optimized. */
export class LoadedStage {
  readonly plan: StagePlan;
  readonly classes: ClassRegistry;
  readonly hasAccumulators: boolean;
  /** The nodes whose plain functions turned out to return promises. */
  readonly promiseMakers = new Set<number>();
  readonly #realm: Realm;
  readonly #warm: WarmFunctions;
  readonly #handles: HandleResolver;
  readonly #nodes: ReadonlyMap<number, StageNode>;
  readonly #revived = new Map<ShippedValue, Revived>();
  /** Those of them that the running task uses. */
  readonly #inUse = new Map<ShippedValue, Revived>();

  constructor(plan: StagePlan, realm: Realm, handles: HandleResolver, warm: WarmFunctions) {
    this.plan = plan;
    this.#warm = warm;
    this.classes = realm.classes;
    this.hasAccumulators = plan.variables.some((variable) => variable.kind === "accumulator");
    this.#realm = realm;
    this.#handles = handles;
    this.#nodes = new Map(plan.nodes.map((node) => [node.id, node]));
  }

  get isSpoiled(): boolean {
    return this.#handles.isSpoiled();
  }

  beginTask(): void {
    this.#inUse.clear();
    this.#realm.beginTask(this.plan);
  }

  /** Throws if the task has changed what the stage's functions captured. */
  refuseChangedCaptures(): void {
    this.#realm.refuseChanges([...this.#inUse.values()].map(({ shipped }) => shipped));
  }

  node(id: number): StageNode {
    return this.#nodes.get(id) as StageNode;
  }

  /** Whether a function may change a record, in this recipe or later in the task. If none may, records need no copies. */
  mayChangeRecords({ recipes }: Task, from: Recipe): boolean {
    const operations = recipes.slice(recipes.indexOf(from)).map(({ node }) => this.node(node).operation);
    const functions = [...operations, this.plan.sink].flatMap(shippedIn);
    // Any method or getter of a user's class may change its instance.
    return functions.some(({ isReadOnly }) => !isReadOnly || this.plan.classes.length > 0);
  }

  /** Names who is credited with a function's accumulator updates: its node, or else the stage's sink. */
  ownerOf(node?: StageNode): string {
    return node ? `node ${node.id}` : `stage ${this.plan.id}`;
  }

  revive<T = UserFunction>(shipped: ShippedValue, node?: StageNode): T {
    let revived = this.#inUse.get(shipped);
    if (!revived) {
      const known = this.#revived.get(shipped) ?? this.#warm.get(shipped);
      revived = known && this.#realm.reuse(known.shipped) ? known : this.#reviveWatched(shipped, node);
      this.#revived.set(shipped, revived);
      this.#inUse.set(shipped, revived);
    }
    return revived.value as T;
  }

  /** Gives a new copy of the value at each call. */
  copier(shipped: ShippedValue, node?: StageNode): () => unknown {
    const value = this.revive<unknown>(shipped, node);
    return quickCopier(value) ?? (() => this.#reviveAnew(shipped, node));
  }

  /** A broadcast's objects are frozen, and a later function that got one in a record might ignore a failed write. */
  #mustThawResults({ handles }: ShippedValue, node: StageNode): boolean {
    const { operation } = node;
    const makesRecords = "fn" in operation && operation.type !== "filter" && operation.type !== "foreach";
    if (!makesRecords || !handles.some(({ kind }) => kind === "broadcast")) return false;
    const { nodes, sink } = this.plan;
    const later = nodes.slice(nodes.indexOf(node) + 1).map((each) => each.operation);
    return [...later, sink].flatMap(shippedIn).some((fn) => fn.mayIgnoreFreezing && !fn.isReadOnly);
  }

  #reviveWatched(original: ShippedValue, node?: StageNode): Revived {
    // The realm knows a copy by this object, and other stages may still hold an earlier copy.
    const shipped = { ...original };
    const value = this.#realm.reviveWatched(shipped, this.#handles.for(this.ownerOf(node)));
    const mustThaw = node && typeof value === "function" && this.#mustThawResults(shipped, node);
    const revived = {
      shipped,
      value: mustThaw ? withCopiedResults(value as UserFunction, copierFor(this.classes)) : value,
    };
    this.#warm.add(revived);
    return revived;
  }

  #reviveAnew(shipped: ShippedValue, node?: StageNode): unknown {
    return this.#realm.revive(shipped, this.#handles.for(this.ownerOf(node)));
  }
}

function withCopiedResults(fn: UserFunction, copy: Copy): UserFunction {
  // An array of records may hold one object many times, and each record needs its own.
  const copyResult: Copy = (result) =>
    Array.isArray(result) && isPlainArray(result) ? result.map((each) => copy(each)) : copy(result);
  return (...args) => {
    const result = fn(...args);
    return result instanceof Promise ? result.then(copyResult) : copyResult(result);
  };
}

/** Reviving a zero for every key would take longer than the rest of its aggregation, so the usual ones are spared it. */
function quickCopier(value: unknown): (() => unknown) | undefined {
  if (typeof value !== "object" || value === null) return () => value;
  const prototype = Object.getPrototypeOf(value);
  if (prototype === Set.prototype) {
    return (value as Set<unknown>).size === 0 && Reflect.ownKeys(value).length === 0 ? () => new Set() : undefined;
  }
  if (prototype === Array.prototype) {
    const items = value as unknown[];
    const isFlat = isBareArray(items) && symbolKeyOf(items) === undefined && items.every(isPrimitive);
    return isFlat ? () => items.slice() : undefined;
  }
  const isFlat = prototype === Object.prototype && Reflect.ownKeys(value).every((key) => isFlatField(value, key));
  return isFlat ? () => ({ ...value }) : undefined;
}

/** Spreading would turn a getter into its first value, and leave out a field that is not enumerable. */
function isFlatField(object: object, key: PropertyKey): boolean {
  const field = Object.getOwnPropertyDescriptor(object, key) as PropertyDescriptor;
  return "value" in field && field.enumerable === true && isPrimitive(field.value);
}

function isPrimitive(value: unknown): boolean {
  return typeof value !== "object" || value === null;
}

const MAX_FUNCTIONS = 256;
/** A larger capture would outlast its stage in memory. */
const MAX_SHARED_PAYLOAD_BYTES = 16 * 1024;

export interface Revived {
  readonly shipped: ShippedValue;
  readonly value: unknown;
}

/**
 * Revived functions, for later stages that ship the very same. Each iteration of a program's loop is a new stage,
 * and would otherwise lose the code that was compiled around them.
 */
export class WarmFunctions {
  readonly #functions = new LRUCache<string, Revived>({ max: MAX_FUNCTIONS });

  get(shipped: ShippedValue): Revived | undefined {
    const key = warmKeyOf(shipped);
    return key === undefined ? undefined : this.#functions.get(key);
  }

  add(revived: Revived): void {
    const key = warmKeyOf(revived.shipped);
    if (key !== undefined) this.#functions.set(key, revived);
  }
}

function warmKeyOf({ payload, handles, hash }: ShippedValue): string | undefined {
  // Shared variables are bound to one stage.
  if (handles.length > 0 || payload.length > MAX_SHARED_PAYLOAD_BYTES) return undefined;
  // Unlike the hash, the payload holds the function's place in the source.
  return hash + Buffer.from(payload).toString("latin1");
}
