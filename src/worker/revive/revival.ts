import { cloneValue } from "../../codec/value.ts";
import { HibanaError } from "../../core/errors.ts";
import type { SharedHandle } from "../../core/shared-handle.ts";
import type { StateCheck } from "../../plan/library-state.ts";
import { localeStandIns } from "../../plan/locale-stand-ins.ts";
import type { GraphNode, RebuiltNode, Ref, SetUpStep, ShippedGraph } from "../../plan/shipped-graph.ts";
import { HIBANA_EXPORTS } from "../../plan/shipped-instance.ts";
import { DRIVER_ONLY_REMEDY } from "../../plan/shipped-names.ts";
import type { ShippedValue } from "../../plan/shipped-value.ts";
import { quickNumber } from "../quick-number.ts";
import { freshGraph } from "./fresh-graph.ts";
import { hasMemos, isWatchable, mayHoldResources } from "./library-objects.ts";
import { memoHookOf } from "./memo-hook.ts";
import type { RealmState } from "./realm-state.ts";
import { guardDraw, rebuild } from "./rebuilding.ts";
import { defineProperty, reviveClass, reviveFunction, reviveObject } from "./revive-nodes.ts";
import type { Watch } from "./watch.ts";

type Callable = (...args: unknown[]) => unknown;

/** One copy of one graph. A node comes to life when it is first asked for. */
export class Revival {
  readonly realm: RealmState;
  readonly graph: ShippedGraph;
  /** The watch on this copy, if it serves many tasks. */
  watch: Watch | undefined;
  readonly memoHook: unknown = memoHookOf(this);
  readonly #handleAt: (position: number) => unknown;
  readonly #classId: string;
  readonly #values = new Map<Ref, unknown>();
  readonly #renewals: (() => void)[] = [];
  /** The library objects that it holds where `renew` cannot replace them, as in a `Map` or a `#field`. */
  readonly #fixedObjects = new Map<RebuiltNode, unknown>();
  #generation: number;
  #makesLibraryObject = false;
  /** This copy serves many tasks, and `renew` gives it each task's library objects. */
  isRenewed = false;

  constructor(graph: ShippedGraph, realm: RealmState, handleAt: (position: number) => unknown, classId = "") {
    this.graph = graph;
    this.realm = realm;
    this.#handleAt = handleAt;
    this.#classId = classId;
    this.#generation = realm.libraryObjects.generation;
  }

  static of(
    shipped: ShippedValue,
    realm: RealmState,
    resolveHandle: (handle: SharedHandle) => unknown,
    classId?: string,
  ): Revival {
    return new Revival(
      freshGraph(shipped.payload),
      realm,
      (position) => resolveHandle(shipped.handles[position]),
      classId,
    );
  }

  revive(): unknown {
    for (const step of this.graph.setUp) this.realm.completed(() => this.#perform(step));
    const value = this.realm.completed(() => this.get(this.graph.root));
    for (const check of this.graph.checks) this.#check(check);
    return value;
  }

  /** The node's value, which may still be waiting to be filled. */
  get(ref: Ref): unknown {
    if (!this.#values.has(ref)) {
      const value = this.#make(this.graph.nodes[ref]);
      const broadcast = this.graph.watchedBroadcasts.find((watched) => watched.ref === ref);
      this.#values.set(ref, broadcast ? this.#watchedBroadcast(value as { value: unknown }, broadcast.name) : value);
    }
    return this.#values.get(ref);
  }

  /** If the node is a library's object, of which each task may have its own, this gives the way to read the current one. */
  renewing(ref: Ref): (() => unknown) | undefined {
    const node = this.graph.nodes[ref];
    return this.isRenewed && node.kind === "rebuilt" ? () => this.#libraryObject(node) : undefined;
  }

  onRenewal(renewal: () => void): void {
    this.#renewals.push(renewal);
  }

  /** Whether it holds an earlier task's library object, which `renew` cannot replace. */
  get isOutdated(): boolean {
    return [...this.#fixedObjects].some(([node, object]) => this.#libraryObject(node) !== object);
  }

  /** Puts the current library objects into the code's variables. */
  renew(): void {
    const { generation } = this.realm.libraryObjects;
    if (generation === this.#generation) return;
    for (const renewal of this.#renewals) renewal();
    this.#generation = generation;
  }

  all(refs: readonly Ref[]): unknown[] {
    return refs.map((ref) => this.get(ref));
  }

  key(key: string | Ref): PropertyKey {
    return typeof key === "string" ? key : (this.get(key) as symbol);
  }

  #make(node: GraphNode): unknown {
    switch (node.kind) {
      case "data":
        return node.value;
      case "buffer":
        return Buffer.from(node.bytes.buffer, node.bytes.byteOffset, node.bytes.byteLength);
      case "symbol":
        return this.#symbol(node.description, node.serial);
      case "object":
        return reviveObject(node, this);
      case "function":
        return reviveFunction(node, this);
      case "classDefinition":
        return reviveClass(this.#classId, node, this);
      case "global":
        return globalThis;
      case "quickNumber":
        return quickNumber;
      case "locale":
        return localeStandIns(node.locale);
      case "hibana":
        return HIBANA_EXPORTS[node.name];
      case "builtIn":
        return this.realm.modules.builtIn(node.specifier, node.interop);
      case "package":
        return this.realm.modules.package(node.key, node.interop);
      case "member":
        return Reflect.get(this.get(node.of) as object, this.key(node.key));
      case "loader": {
        const modules = new Map(node.modules);
        const load = (specifier: string): unknown => this.get(modules.get(specifier) as Ref);
        return node.isAsync ? async (specifier: string) => load(specifier) : load;
      }
      case "bound":
        return (this.get(node.target) as Callable).bind(this.get(node.thisValue), ...this.all(node.with));
      case "handle":
        return this.#handleAt(node.position);
      case "driverOnly":
        return driverOnly(node.name, node.what);
      case "ofClass":
        return this.#ofClass(node.classId, node.node);
      case "rebuilt":
        return this.#rebuilt(node);
      case "drawGuard":
        return guardDraw;
    }
  }

  /** A handle whose value is a copy that is not frozen, so that a write succeeds and the watch finds it. */
  #watchedBroadcast(handle: { readonly value: unknown }, name: string): object {
    let copy: object | undefined;
    const read = (): unknown => {
      if (copy || !this.watch || typeof handle.value !== "object" || handle.value === null) return copy ?? handle.value;
      copy = cloneValue(handle.value, this.realm.classes);
      this.watch.addBroadcast(copy, name);
      return copy;
    };
    return Object.defineProperty({}, "value", { get: read, enumerable: true });
  }

  /**
   * Whatever holds the object this way cannot be given a new one. A function is copied again instead, and so is a library
   * object that is made from it. Any other holder, such as a class, keeps the object.
   */
  #rebuilt(node: RebuiltNode): unknown {
    const isCopiedAgain = this.#makesLibraryObject || (this.isRenewed && !this.#classId);
    if (!isCopiedAgain) this.realm.libraryObjects.keep(node);
    const object = this.#libraryObject(node);
    this.#fixedObjects.set(node, object);
    return object;
  }

  #libraryObject(node: RebuiltNode): unknown {
    const { realm } = this;
    return realm.libraryObjects.get(node.id, () => {
      if (mayHoldResources(node.graph, realm)) realm.libraryObjects.keep(node);
      // The new object may change what it is made from.
      const maker = new Revival(structuredClone(node.graph), realm, this.#handleAt);
      maker.#makesLibraryObject = true;
      const make = maker.revive() as Callable;
      maker.watch = realm.watch(maker, { captured: false });
      return {
        make: () => rebuild(node, make, realm.comparedDeclarations),
        memos: maker.watch,
        inputs: isWatchable(node.graph) ? realm.watch(maker, { captured: true }) : undefined,
        hasMemos: hasMemos(node.graph),
      };
    });
  }

  #symbol(description: string | undefined, serial: number | undefined): symbol {
    if (serial === undefined) return Symbol.for(description as string);
    const symbol = this.realm.symbols.get(serial) ?? Symbol(description);
    this.realm.symbols.set(serial, symbol);
    return symbol;
  }

  #ofClass(classId: string, node: Ref | undefined): unknown {
    const owner = this.realm.classGraphs.get(classId);
    if (!owner) throw new HibanaError("CANNOT_SHIP", `The task lacks the class ${classId}. Please report this.`);
    return owner.get(node ?? owner.graph.root);
  }

  #check(check: StateCheck): void {
    const { root } = check;
    const { stateChecks, modules } = this.realm;
    if ("key" in root) stateChecks.perform(check, root.key, modules.package(root.key, "none"));
    else {
      const node = this.graph.nodes[root.ref] as RebuiltNode;
      stateChecks.perform(check, node.id, this.#libraryObject(node));
    }
  }

  #perform(step: SetUpStep): void {
    if (step.kind === "load") {
      this.get(step.module);
    } else if (step.kind === "patch") {
      defineProperty(this.get(step.target) as object, step.property, this);
    } else if (!this.realm.setUpDone.has(step.id)) {
      (this.get(step.target) as Record<string, Callable>)[step.method](...this.all(step.with));
      this.realm.setUpDone.add(step.id);
    }
  }
}

function driverOnly(name: string, what: string): object {
  const refuse = (): never => {
    const message = `A method uses \`${name}\`, which is ${what}, and works on the driver only. ${DRIVER_ONLY_REMEDY}`;
    throw new HibanaError("CANNOT_SHIP", message);
  };
  return new Proxy({}, { get: refuse, set: refuse, has: refuse, ownKeys: refuse, getPrototypeOf: refuse });
}
