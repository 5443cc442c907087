import { types } from "node:util";
import { LRUCache } from "lru-cache";
import type { ClassCodec, ClassRegistry } from "../core/class-registry.ts";
import { HibanaError } from "../core/errors.ts";
import type { SharedHandle } from "../core/shared-handle.ts";
import { debugging } from "../plan/debugging.ts";
import { combineEffects, type Effects, mayVary, NO_EFFECTS } from "../plan/effects.ts";
import type { ShippedClass, ShippedValue } from "../plan/shipped-value.ts";
import { callSite } from "./call-site.ts";
import { refuseIndexArgument } from "./checks/index-argument.ts";
import { ClassTable, type UserClass } from "./classes/class-table.ts";
import { dataflowOf } from "./dataflow/argument-flow.ts";
import { conditionOf } from "./dataflow/filter-condition.ts";
import { returnsPairLiterals } from "./dataflow/fresh-pairs.ts";
import { isReadOnly } from "./dataflow/read-only.ts";
import { ShippedCode, type Snapshot } from "./dataflow/shipped-code.ts";
import { constructorOfPrototype, isUsersChain } from "./graph/encode-object.ts";
import type { Shipment } from "./graph/graph-builder.ts";
import { snapshotClasses, snapshotValue } from "./graph/snapshot.ts";
import { Refusal } from "./refusal.ts";
import { ownerOf } from "./runtime/closure.ts";
import { mapFrames } from "./runtime/source-maps.ts";
import { stackFrames } from "./runtime/stack-frames.ts";
import { factsOf, isNative, textOf } from "./syntax/function-facts.ts";

const REPEATS_REMEMBERED = 256;

/** Turns a context's functions, with all that they capture, into data for workers. */
export class Shipper {
  readonly #env: Readonly<Record<string, string>>;
  readonly #table = new ClassTable();
  readonly #setUpByWorkerInit = new Set<string>();
  readonly #repeats = new LRUCache<string, ShippedValue>({ max: REPEATS_REMEMBERED });
  /** These classes were looked at since the last ship, in this turn of the event loop. `codecOf` may be asked for every record. */
  readonly #recentCodecs = new Map<object, ClassCodec | undefined>();
  /** What any function may do without capturing it: through its records' methods, or what `workerInit` left. */
  #sharedEffects = NO_EFFECTS;
  /** The same for the functions that merge accumulators, which `add` runs. */
  #mergeEffects = NO_EFFECTS;

  /** `codecOf` registers one of the user's classes on first sight, and throws if the class cannot be shipped. */
  readonly classes: ClassRegistry = {
    codecOf: (prototype) => this.#codecOf(prototype),
    resolve: (id, name) => this.#table.resolve(id, name),
  };

  constructor(options: { env: Readonly<Record<string, string>> }) {
    this.#env = options.env;
  }

  /** A snapshot of `value` as it is now. `onHandle` gets each shared variable that it captures. */
  ship(value: unknown, operator: string, onHandle?: (handle: SharedHandle, object: object) => void): ShippedValue {
    this.#recentCodecs.clear();
    const ship = (): ShippedValue => {
      const subject = `the ${typeof value === "function" ? "function" : "value"} given to ${operator}`;
      const { shipped, builder } = refusing(subject, () => snapshotValue(this.#shipment(operator), value));
      refuseIndexArgument(value, operator);
      const { findings, graph, origins } = builder;
      refusing(subject, () => this.#recheckClasses(findings.propertyNames, shipped));
      for (const [object, handle] of findings.handles) onHandle?.(handle, object);
      const isLax = [...origins.values()].some((code) => code.facts.dependsOnStrictness && !code.isStrict);
      const mayIgnoreFreezing = isLax || shipped.packages.length > 0;
      return { ...shipped, mayIgnoreFreezing, ...analyse(value, { graph, origins }, operator) };
    };
    const key = repeatKey(value);
    const shipped = (key === undefined ? undefined : this.#repeats.get(key)) ?? ship();
    if (key !== undefined) this.#repeats.set(key, shipped);
    if (operator === "workerInit") this.#share(shipped.effects);
    if (operator === "accumulator") this.#mergeEffects = combineEffects(this.#mergeEffects, possible(shipped.effects));
    for (const id of shipped.classIds) this.#share(this.#table.byId(id)?.snapshot?.value.effects);
    return this.#withSharedEffects(shipped);
  }

  isClassMember(name: string): boolean {
    return this.#table.anyHas(name);
  }

  /** These classes, with those that they need. */
  shippedClasses(ids: Iterable<string>): ShippedClass[] {
    const wanted = new Set(ids);
    const classes: ShippedClass[] = [];
    for (const id of wanted) {
      const userClass = this.#table.byId(id);
      if (!userClass?.snapshot) throw new HibanaError("CANNOT_SHIP", `The class ${id} belongs to another context.`);
      classes.push({ id, value: userClass.snapshot.value });
      for (const needed of userClass.snapshot.value.classIds) wanted.add(needed);
    }
    return classes;
  }

  /** A worker's stack, with the frames of shipped code pointing into the user's source files. */
  mapStack(stack: string): string {
    return mapFrames(stack);
  }

  #share(effects = NO_EFFECTS): void {
    this.#sharedEffects = combineEffects(this.#sharedEffects, possible(effects));
  }

  #withSharedEffects(shipped: ShippedValue): ShippedValue {
    const adds = shipped.handles.some(({ kind }) => kind === "accumulator");
    const effects = [shipped.effects, this.#sharedEffects, adds ? this.#mergeEffects : NO_EFFECTS].reduce(
      combineEffects,
    );
    return effects === shipped.effects ? shipped : { ...shipped, effects };
  }

  #shipment(operator: string): Shipment {
    return {
      env: this.#env,
      classes: this.#table,
      isWorkerInit: operator === "workerInit",
      setUpByWorkerInit: this.#setUpByWorkerInit,
      toRebuild: new Map(),
      toEmpty: new Set(),
    };
  }

  #codecOf(prototype: object): ClassCodec | undefined {
    if (this.#recentCodecs.has(prototype)) return this.#recentCodecs.get(prototype);
    const type = constructorOfPrototype(prototype);
    const userClass = type && ownerOf(type) === "user" && isUsersChain(prototype) ? this.#table.admit(type) : undefined;
    if (userClass) refusing("a record", () => this.#snapshot([userClass]));
    if (this.#recentCodecs.size === 0) setImmediate(() => this.#recentCodecs.clear()).unref();
    this.#recentCodecs.set(prototype, userClass?.codec);
    return userClass?.codec;
  }

  #snapshot(classes: readonly UserClass[]): void {
    const walked = snapshotClasses(
      this.#shipment("a record"),
      new Map(classes.map((userClass) => [userClass, { label: userClass.codec.name }])),
    );
    for (const { userClass } of walked) this.#share(userClass.snapshot?.value.effects);
  }

  /** `(p) => p.scaled()` captures no class, yet expects today's statics of whichever class its records have. */
  #recheckClasses(propertyNames: Iterable<string>, { classIds }: ShippedValue): void {
    const named = new Set([...propertyNames].flatMap((name) => this.#table.withMember(name)));
    this.#snapshot([...named].filter(({ id, snapshot }) => snapshot && !classIds.includes(id)));
  }
}

/** What a function's text proves about its use of records. */
function analyse(value: unknown, snapshot: Snapshot, operator: string): Partial<ShippedValue> {
  const code = ShippedCode.of(snapshot, snapshot.graph.nodes[snapshot.graph.root]);
  if (!code) return { isReadOnly: typeof value !== "function" && typeof value !== "object" };
  const condition = operator === "filter" ? conditionOf(code) : undefined;
  // Someone at a breakpoint may look at any field.
  const dataflow = debugging() ? undefined : dataflowOf(code);
  return { isReadOnly: isReadOnly(code), returnsPairLiterals: returnsPairLiterals(code), dataflow, condition };
}

/** The effects on a function of code that it may or may not call. Reuse looks at what such code reads by itself. */
function possible(effects: Effects): Effects {
  const [mayWrite, mayReachVaryingCode] = [effects.mayWrite, mayVary(effects)];
  return mayWrite || mayReachVaryingCode ? { ...NO_EFFECTS, mayWrite, mayReachVaryingCode } : NO_EFFECTS;
}

function refusing<T>(subject: string, run: () => T): T {
  try {
    return run();
  } catch (error) {
    if (error instanceof Refusal) throw error.toError(subject, callSite());
    // The parser does not know the code's syntax, or a module's export has not been initialized.
    if (!(error instanceof SyntaxError || error instanceof ReferenceError)) throw error;
    const remedy = "Compile newer syntax down to ES2022, and import only modules that have finished loading.";
    throw new HibanaError("CANNOT_SHIP", `Cannot ship ${subject}: ${error.message}. ${remedy}`, { cause: error });
  }
}

const SHORT_CHARACTERS = 200;
const FRAME_LIMIT = 8;

/**
 * The key is equal for functions that are sure to ship alike, such as `(x) => x + 1` in a loop: the same text, which refers to
 * nothing outside itself, given from the same place. Any other value has no key.
 */
function repeatKey(value: unknown): string | undefined {
  if (typeof value !== "function" || types.isProxy(value) || Reflect.ownKeys(value).length !== 2) return undefined;
  const text = textOf(value);
  if (text.length > SHORT_CHARACTERS || isNative(value)) return undefined;
  if (text.includes("new.target")) return undefined;
  const { isArrow, free, thisUses, propertyNames, dynamicImports, dependsOnStrictness } = factsOf(text);
  if (!isArrow || dependsOnStrictness || free.size + thisUses.length + dynamicImports.length > 0) return undefined;
  // A named property may be a class's method, or a patch to a built-in, and either may have changed.
  if ([...propertyNames].some((name) => /^\D/.test(name))) return undefined;
  const callers = stackFrames(FRAME_LIMIT).map((frame) => `${frame.getFileName()}:${frame.getPosition()}`);
  return `${value.name} ${text} ${callers.join()}`;
}
