import { Serializer } from "node:v8";
import { isObject } from "../../core/value-kind.ts";
import { combineEffects, type Effects, unreadCode } from "../../plan/effects.ts";
import { localeToShip } from "../../plan/environment.ts";
import type { GraphNode, Ref, ShippedGraph } from "../../plan/shipped-graph.ts";
import type { ShippedValue } from "../../plan/shipped-value.ts";
import type { UserClass } from "../classes/class-table.ts";
import { constructsInIsolation } from "../classes/construction.ts";
import { encodeClass } from "../classes/encode-class.ts";
import { mayRead } from "../packages/known-effects.ts";
import { Refusal, type Trail } from "../refusal.ts";
import { Closure, ownerOf } from "../runtime/closure.ts";
import { findProperty } from "../runtime/members.ts";
import { refuseChanges } from "./bindings.ts";
import type { Findings } from "./findings.ts";
import { digest, fingerprint } from "./fingerprint.ts";
import { buildGraph, type GraphBuilder, type Shipment } from "./graph-builder.ts";

type AddRoot = (builder: GraphBuilder) => Ref;

interface Walked {
  readonly userClass: UserClass;
  readonly addRoot: AddRoot;
  readonly builder: GraphBuilder;
  readonly stateHash: string;
}

/** A class with more objects than this lends only some of them to the functions that capture them too. */
const HELD_OBJECTS_LIMIT = 10_000;

export function snapshotValue(shipment: Shipment, value: unknown): { shipped: ShippedValue; builder: GraphBuilder } {
  const addRoot: AddRoot = (builder) => {
    refuseChangingMethods(value, builder.findings.caches);
    return builder.ref(value, { label: "", value });
  };
  const first = buildGraph(shipment, addRoot);
  const classes = snapshotClasses(shipment, first.findings.classes);
  const lenders = classes.map(({ userClass }) => userClass);
  const builder = sharingWith(lenders, first, addRoot);

  const { findings } = builder;
  for (const walked of classes) findings.absorb(walked.builder.findings);
  // Any package may use the locale.
  const locale = (findings.packages.size > 0 && localeToShip()) || [];
  const hash = digest([fingerprint(builder.graph), classes.map(({ stateHash }) => stateHash), locale].flat().join());
  return { shipped: toShipped(builder, hash, lenders, isAsyncFunction(value)), builder };
}

/** Walks these classes and those that they need. A new one gets its snapshot; a known one must still match it. */
export function snapshotClasses(shipment: Shipment, roots: ReadonlyMap<UserClass, Trail>): Walked[] {
  const waiting = new Map(roots);
  const walked: Walked[] = [];
  for (const [userClass, trail] of waiting) {
    const addRoot: AddRoot = (builder) => builder.add(encodeClass(builder, userClass.type, trail));
    const builder = buildGraph(shipment, addRoot);
    const stateHash = digest(fingerprint(builder.graph));
    if (userClass.snapshot && userClass.snapshot.stateHash !== stateHash) throw changedClass(trail);
    for (const [needed, neededTrail] of builder.findings.classes)
      if (!waiting.has(needed)) waiting.set(needed, neededTrail);
    walked.push({ userClass, addRoot, builder, stateHash });
  }

  const isInert = walked.every(({ builder }) => hasNoEffects(builder.findings));
  for (const entry of walked.toReversed()) {
    const { userClass } = entry;
    if (userClass.snapshot) continue;
    const lenders = walked.map((other) => other.userClass).filter(({ snapshot }) => snapshot);
    keepSnapshot(entry, sharingWith(lenders, entry.builder, entry.addRoot));
    if (userClass.privateAccess)
      userClass.privateAccess.mayConstruct = isInert || constructsInIsolation(userClass.type);
  }
  return walked;
}

function hasNoEffects({ effects, handles }: Findings): boolean {
  return !effects.makesCalls && [...handles.values()].every(({ kind }) => kind === "broadcast");
}

/** Workers call these methods of a partitioner or a source, each worker on a copy of its own. */
function refuseChangingMethods(value: unknown, caches: Set<object>): void {
  for (const name of isObject(value) ? ["getPartition", "read"] : []) {
    const method: unknown = findProperty(value as object, name)?.value;
    if (typeof method !== "function" || ownerOf(method) !== "user") continue;
    const closure = new Closure(method);
    if (!closure.facts.isArrow) refuseChanges(closure, closure.facts.thisUses, { label: "this", value }, caches);
  }
}

function changedClass(trail: Trail): Refusal {
  const reason =
    "is a class whose statics, or the variables that its methods capture, changed after it was first shipped";
  return new Refusal(
    trail,
    reason,
    "Workers keep one version of a class. Pass what changes as an argument or a field.",
  );
}

function keepSnapshot({ userClass, stateHash }: Walked, builder: GraphBuilder): void {
  const heldObjects = new WeakMap<object, Ref>();
  heldObjects.set(userClass.type.prototype, builder.add({ kind: "member", of: builder.graph.root, key: "prototype" }));
  let count = 0;
  for (const object of builder.objects()) {
    if (++count > HELD_OBJECTS_LIMIT) break;
    heldObjects.set(object, builder.refOfCopy(object));
  }
  const value = toShipped(builder, stateHash, [...builder.findings.classes.keys()], false);
  userClass.snapshot = { stateHash, value, heldObjects };
}

/** Walks again if an object is also held by one of these classes, so that `color === Color.RED` stays true. */
function sharingWith(lenders: readonly UserClass[], first: GraphBuilder, addRoot: AddRoot): GraphBuilder {
  const lenderOf = (object: object): UserClass | undefined =>
    lenders.find(({ snapshot }) => snapshot?.heldObjects.has(object));
  if (lenders.length === 0 || ![...first.objects()].some(lenderOf)) return first;

  const used = new Set<UserClass>();
  const borrow = (object: object): GraphNode | undefined => {
    const lender = lenderOf(object);
    if (lender) used.add(lender);
    return lender && { kind: "ofClass", classId: lender.id, node: lender.snapshot?.heldObjects.get(object) };
  };
  const builder = buildGraph(first.shipment, addRoot, { borrow });
  for (const lender of used) builder.findings.classes.set(lender, { label: lender.codec.name });
  return builder;
}

function toShipped(
  { graph, findings }: GraphBuilder,
  hash: string,
  classes: UserClass[],
  isAsync: boolean,
): ShippedValue {
  return {
    hash,
    payload: serialize(graph),
    packages: [...findings.packages.values()],
    handles: [...findings.handles.values()],
    classIds: classes.map(({ id }) => id),
    isAsync,
    effects: effectsIn(findings, isAsync),
  };
}

function effectsIn({ effects, handles, catchesErrors }: Findings, isAsync: boolean): Effects {
  const all = [effects];
  if (isAsync) all.push({ ...mayRead("an async function"), makesCalls: true });
  if ([...handles.values()].some(({ kind }) => kind === "perWorker")) all.push(unreadCode("a perWorker value"));
  if (effects.mayWrite && catchesErrors) all.push(mayRead("a write whose failure it may catch"));
  return all.reduce(combineEffects);
}

/** The plain `Serializer`, unlike `v8.serialize`, gives each revived typed array memory of its own. */
function serialize(graph: ShippedGraph): Uint8Array {
  const writer = new Serializer();
  writer.writeHeader();
  writer.writeValue(graph);
  return writer.releaseBuffer();
}

/** The test reads the function's tag, which a bound function inherits too. */
function isAsyncFunction(value: unknown): boolean {
  return typeof value === "function" && Object.prototype.toString.call(value).startsWith("[object Async");
}
