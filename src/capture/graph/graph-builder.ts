import { types } from "node:util";
import { DRIVER_ONLY, SHARED_HANDLE, type SharedHandle } from "../../core/shared-handle.ts";
import { isObject } from "../../core/value-kind.ts";
import type { StateCheck } from "../../plan/library-state.ts";
import type { Code, GraphNode, Ref, SetUpStep, ShippedGraph } from "../../plan/shipped-graph.ts";
import { HIBANA_EXPORTS } from "../../plan/shipped-instance.ts";
import { DRIVER_ONLY_REMEDY } from "../../plan/shipped-names.ts";
import type { WatchedBroadcast } from "../checks/broadcast-writes.ts";
import { EnvironmentCheck } from "../checks/environment.ts";
import { checksOfObject, checksOfPackage } from "../checks/library-state.ts";
import { MemoCheck } from "../checks/memos.ts";
import { LazyVariables } from "../checks/unset-variables.ts";
import type { ClassTable } from "../classes/class-table.ts";
import { encodeBuiltIn } from "../packages/encode-import.ts";
import { Refusal, type Trail } from "../refusal.ts";
import { builtInName } from "../runtime/built-ins.ts";
import type { Located } from "../runtime/closure.ts";
import type { Declaration } from "../runtime/declarations.ts";
import { isDriverOnly, isMarked } from "../runtime/members.ts";
import { encodeFunction } from "./encode-function.ts";
import { encodeObject } from "./encode-object.ts";
import { Findings } from "./findings.ts";
import { PlainData } from "./plain-data.ts";
import { encodeRebuilt, findRebuildable } from "./rebuild.ts";

/** A shipment is one call of `ship`. All of its graphs share this state. */
export interface Shipment {
  readonly env: Readonly<Record<string, string>>;
  readonly classes: ClassTable;
  readonly isWorkerInit: boolean;
  /** The packages that the context's `workerInit` uses. */
  readonly setUpByWorkerInit: Set<string>;
  /** Library objects that could not be copied, and how to make each again. */
  readonly toRebuild: Map<unknown, Declaration>;
  /** Lazy caches that the driver has filled with something that cannot travel. */
  readonly toEmpty: Set<unknown>;
}

export interface GraphOptions {
  /** The node in a class's graph for an object that the class holds too, so that it stays one object. */
  readonly borrow?: (object: object) => GraphNode | undefined;
  /** The declarations that are being rebuilt, outermost first, when this graph is the last one's initializer. */
  readonly rebuilding?: readonly Declaration[];
}

const RETRY_LIMIT = 256;
const HIBANA_NAMES = new Map(Object.entries(HIBANA_EXPORTS).map(([name, value]) => [value, name]));

const symbolSerials = new WeakMap<WeakKey, number>();
let symbolCount = 0;

/** Walks from `addRoot` to all that it needs. Where a library's object blocks the way, it starts over without it. */
export function buildGraph(
  shipment: Shipment,
  addRoot: (builder: GraphBuilder) => Ref,
  options: GraphOptions = {},
): GraphBuilder {
  for (let retries = 0; ; retries++) {
    const builder = new GraphBuilder(shipment, options);
    try {
      builder.walk(addRoot);
      return builder;
    } catch (error) {
      if (!(error instanceof Refusal) || retries === RETRY_LIMIT) throw error;
      if (!builder.lazyVariables.emptyOneOn(error.trail, shipment.toEmpty)) findRebuildable(error, shipment);
    }
  }
}

/** Turns live values into nodes, one node for each object, so identity and cycles are kept. */
export class GraphBuilder {
  readonly shipment: Shipment;
  readonly options: GraphOptions;
  readonly findings: Findings = new Findings();
  readonly environment: EnvironmentCheck;
  readonly lazyVariables: LazyVariables = new LazyVariables();
  readonly memos: MemoCheck = new MemoCheck();
  /** The broadcasts that reach code which could ignore their being frozen, with their names. */
  readonly watchedBroadcasts: WatchedBroadcast[] = [];
  /** Where each piece of the graph's code came from. */
  readonly origins: Map<Code, Located> = new Map();
  readonly setUp: SetUpStep[] = [];
  readonly packageNames: Set<string> = new Set();
  readonly patchedNames: Set<string> = new Set();
  /** A comparison of a record with a captured object, which is refused unless a class shares that object. */
  identityTest: Refusal | undefined;
  readonly #nodes: GraphNode[] = [];
  readonly #refs = new Map<unknown, Ref>();
  readonly #waiting: [Ref, object, Trail][] = [];
  readonly #plain: PlainData;
  #checks: StateCheck[] = [];
  #root: Ref = 0;
  #caches: Ref[] = [];
  #memoFields: ReturnType<MemoCheck["fieldNames"]> = { fields: [], tables: [] };

  constructor(shipment: Shipment, options: GraphOptions) {
    this.shipment = shipment;
    this.options = options;
    this.environment = new EnvironmentCheck(shipment.env);
    this.#plain = new PlainData((object) => shipment.toRebuild.has(object) || options.borrow?.(object) !== undefined);
  }

  get graph(): ShippedGraph {
    const caches = { objects: this.#caches, ...this.#memoFields };
    const watchedBroadcasts = this.watchedBroadcasts.flatMap(({ handle, name, needsWatch }) => {
      const ref = this.#refs.get(handle);
      return ref === undefined || !needsWatch(this.packageNames.size > 0) ? [] : { ref, name };
    });
    return { nodes: this.#nodes, root: this.#root, setUp: this.setUp, caches, watchedBroadcasts, checks: this.#checks };
  }

  /** The objects that were copied. */
  *objects(): Generator<object> {
    for (const [value, ref] of this.#refs) {
      if (isObject(value) && /^(object|function|buffer|bound)$/.test(this.#nodes[ref].kind)) yield value;
    }
    yield* this.#plain.objects;
  }

  walk(addRoot: (builder: GraphBuilder) => Ref): void {
    this.#root = addRoot(this);
    for (const [ref, object, trail] of this.#waiting) this.#nodes[ref] = this.#encode(object, trail);
    const isCopied = (object: object): boolean => this.#refs.has(object) || this.#plain.objects.has(object);
    this.#caches = [...this.findings.caches].filter(isCopied).map((object) => this.refOfCopy(object));
    this.environment.noteWords(this.#strings());
    this.environment.finish();
    this.lazyVariables.finish();
    if (this.identityTest && this.findings.classes.size === 0) throw this.identityTest;
    this.memos.followArguments(this.findings.caches);
    this.#memoFields = this.memos.fieldNames();
    this.memos.refuseOtherReaders(this.shipment, this.findings.caches);
    this.#checks = [...this.#objectChecks(), ...this.#packageChecks()];
  }

  add(node: GraphNode): Ref {
    return this.#nodes.push(node) - 1;
  }

  ref(value: unknown, trail: Trail): Ref {
    // A Map takes -0 for 0.
    if (typeof value === "number") return this.add({ kind: "data", value });
    let ref = this.#refs.get(value);
    if (ref !== undefined) return ref;
    ref = this.add({ kind: "data", value: isObject(value) ? undefined : value });
    this.#refs.set(value, ref);
    if (isObject(value)) this.#waiting.push([ref, value, trail]);
    else if (typeof value === "symbol") this.#nodes[ref] = this.#symbol(value);
    return ref;
  }

  /** A class has methods for the driver too. A context or an RDD that it holds is refused only if a worker uses it. */
  refInClass(value: unknown, trail: Trail): Ref {
    if (!isDriverOnly(value)) return this.ref(value, trail);
    return this.add({ kind: "driverOnly", name: trail.label.replace(/^\./, ""), what: String(value[DRIVER_ONLY]) });
  }

  /** The node that was made for an object that `objects` gave. */
  refOfCopy(object: object): Ref {
    return this.#refs.get(object) ?? this.add({ kind: "data", value: object });
  }

  nodeAt(ref: Ref): GraphNode {
    return this.#nodes[ref];
  }

  #encode(object: object, trail: Trail): GraphNode {
    if (isMarked(object)) return this.#marked(object, trail);
    const name = HIBANA_NAMES.get(object);
    if (name) return { kind: "hibana", name };
    const borrowed = this.options.borrow?.(object);
    if (borrowed) return borrowed;
    const declaration = this.shipment.toRebuild.get(object);
    if (declaration) return encodeRebuilt(this, declaration, trail);
    if (types.isProxy(object)) throw new Refusal(trail, "is a Proxy", "Capture the plain data behind it.");
    if (typeof object === "function") return encodeFunction(this, object, trail);

    const builtIn = builtInName(object);
    if (object === process.env) this.environment.noteComputedRead(trail);
    if (builtIn) return this.nodeAt(encodeBuiltIn(this, builtIn));
    return this.#plain.includes(object) ? { kind: "data", value: object } : encodeObject(this, object, trail);
  }

  #objectChecks(): StateCheck[] {
    return [...this.shipment.toRebuild].flatMap(([object, declaration]) => {
      const waited = this.#refs.has(object) ? this.#waiting.find(([, value]) => value === object) : undefined;
      if (!waited || this.#nodes[waited[0]].kind !== "rebuilt") return [];
      return checksOfObject(this.findings, { ref: waited[0], object: waited[1], trail: waited[2], declaration });
    });
  }

  /** The outermost graph checks the packages of the declarations inside it too. */
  #packageChecks(): StateCheck[] {
    if (this.options.rebuilding) return [];
    return [...this.findings.libraries]
      .filter(([name]) => !this.shipment.setUpByWorkerInit.has(name))
      .flatMap(([name, trail]) => checksOfPackage(this.findings, name, trail));
  }

  #marked(object: object, trail: Trail): GraphNode {
    if (DRIVER_ONLY in object) {
      throw new Refusal(trail, `is ${object[DRIVER_ONLY]}, and works on the driver only`, DRIVER_ONLY_REMEDY);
    }
    const { handles } = this.findings;
    const { kind, id } = Reflect.get(object, SHARED_HANDLE) as SharedHandle;
    if (!handles.has(object)) handles.set(object, { kind, id });
    return { kind: "handle", position: [...handles.keys()].indexOf(object) };
  }

  #symbol(symbol: symbol): GraphNode {
    const registered = Symbol.keyFor(symbol);
    if (registered !== undefined) return { kind: "symbol", description: registered };
    const name = symbol.description?.replace(/^(Symbol|nodejs)\./, "") ?? "";
    if (Reflect.get(Symbol, name) === symbol) return this.nodeAt(encodeBuiltIn(this, { path: ["Symbol", name] }));
    if (!symbolSerials.has(symbol)) symbolSerials.set(symbol, symbolCount++);
    return { kind: "symbol", description: symbol.description, serial: symbolSerials.get(symbol) };
  }

  *#strings(): Generator<string> {
    for (const value of this.#refs.keys()) if (typeof value === "string") yield value;
    for (const object of this.#plain.objects) {
      if (!ArrayBuffer.isView(object)) yield* Object.values(object).filter((value) => typeof value === "string");
    }
  }
}
