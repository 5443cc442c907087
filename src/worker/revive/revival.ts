import { cloneValue } from "../../codec/value.ts";
import { HibanaError } from "../../core/errors.ts";
import type { SharedHandle } from "../../core/shared-handle.ts";
import type { GraphNode, Ref, SetUpStep, ShippedGraph } from "../../plan/shipped-graph.ts";
import { HIBANA_EXPORTS } from "../../plan/shipped-instance.ts";
import { DRIVER_ONLY_REMEDY } from "../../plan/shipped-names.ts";
import type { ShippedValue } from "../../plan/shipped-value.ts";
import { localeStandIns } from "../locale-stand-ins.ts";
import { quickNumber } from "../quick-number.ts";
import { freshGraph } from "./fresh-graph.ts";
import { JoinedKeys } from "./joined-keys.ts";
import type { RealmState } from "./realm-state.ts";
import { defineProperty, reviveClass, reviveFunction, reviveObject } from "./revive-nodes.ts";

type Callable = (...args: unknown[]) => unknown;

interface Watch {
  addMemoized(value: object, name: string, holder: unknown): void;
  addBroadcast(value: object, name: string): void;
}

/** One copy of one graph. A node comes to life when it is first asked for. */
export class Revival {
  readonly realm: RealmState;
  readonly graph: ShippedGraph;
  /** The watch on this copy, if it serves many tasks. */
  watch: Watch | undefined;
  /** Shipped code passes each value that it memoizes through this function. */
  readonly onMemoized = (value: unknown, name: string, holder?: unknown): unknown => {
    if (typeof value === "object" && value !== null) this.watch?.addMemoized(value, name, holder);
    return value;
  };
  readonly joinedKeys: JoinedKeys = new JoinedKeys();
  /** Shipped code knows this as `MEMO_HOOK`. It passes each joined key of a memo through `key`. */
  readonly memoHook: unknown = Object.assign(this.onMemoized, {
    key: (key: unknown, parts: unknown, table: string, separators: string | null): unknown => {
      if (this.watch) this.joinedKeys.note(key, parts, table, separators);
      return key;
    },
  });
  readonly #handleAt: (position: number) => unknown;
  readonly #classId: string;
  readonly #values = new Map<Ref, unknown>();

  constructor(graph: ShippedGraph, realm: RealmState, handleAt: (position: number) => unknown, classId = "") {
    this.graph = graph;
    this.realm = realm;
    this.#handleAt = handleAt;
    this.#classId = classId;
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
    return this.realm.completed(() => this.get(this.graph.root));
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
        return this.#rebuilt(node.id, node.graph);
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

  #rebuilt(id: string, graph: ShippedGraph): unknown {
    const known = this.realm.rebuilt.get(id);
    if (known) return known.value;
    const make = new Revival(graph, this.realm, this.#handleAt).revive() as Callable;
    const value = make();
    this.realm.rebuilt.set(id, { value });
    return value;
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
