// Lists the user's own objects in a revived graph. Packages, library objects and shared variables are not among them.
import { types } from "node:util";
import { isObject, typeOfPrototype } from "../../core/value-kind.ts";
import type { Code, GraphNode, Members, Ref } from "../../plan/shipped-graph.ts";
import { labelOfKey } from "../../plan/shipped-names.ts";
import { FIELDS, type Reader, readersOf } from "./contents.ts";
import type { Revival } from "./revival.ts";

/** An object, and how the function reaches it. */
export interface Captured {
  readonly object: object;
  readonly holder: Captured | undefined;
  /** The field that holds it, if it has a name. */
  readonly name: string | undefined;
  /** Messages show the label. It is empty inside plain data, whose keys may be secrets. */
  readonly label: string;
}

/** What one reader saw of an object, such as its fields or its entries, before any task could change it. */
export interface Baseline {
  readonly captured: Captured;
  readonly reader: Reader;
  contents: readonly unknown[];
}

interface Edge {
  readonly ref: Ref;
  readonly name?: string;
  readonly label: string;
  /** The code takes only primitives out of what this edge leads to. */
  readonly isOnlyRead?: boolean;
}

/** Lists every object that code could change, nearest first. Plain data that is only read is left out. */
export function* baselinesOf(revival: Revival): Generator<Baseline> {
  const { nodes, root } = revival.graph;
  const waiting = new Map<object, [Captured, GraphNode | undefined]>();
  const follow = ({ ref, name, label, isOnlyRead }: Edge, holder?: Captured): void => {
    const node = nodes[ref];
    if (isOnlyRead && isPlainData(node, nodes)) return;
    const object = /^(data|buffer|object|function|bound|classDefinition)$/.test(node.kind) && revival.get(ref);
    if (isObject(object) && !waiting.has(object)) waiting.set(object, [{ object, holder, name, label }, node]);
  };
  follow({ ref: root, label: rootLabel(nodes[root]) });

  for (const [captured, node] of waiting.values()) {
    const isData = node === undefined || node.kind === "data";
    if (!isData) revival.realm.memoHolders.add(captured.object);
    const hidden = node && privateReader(node, captured.object, revival);
    // An array has getters for a library's objects, which differ from task to task.
    const readers = !isData && Array.isArray(captured.object) ? [FIELDS] : readersOf(captured.object, isData);
    if (hidden) readers.push(hidden);
    for (const reader of readers) {
      const baseline = { captured, reader, contents: reader.read(captured.object as never) };
      yield baseline;
      if (!isData) continue;
      for (const inner of objectsIn(baseline)) {
        if (!waiting.has(inner.object)) waiting.set(inner.object, [inner, undefined]);
      }
    }
    if (node) for (const edge of edgesOf(node)) follow(edge, captured);
  }
}

/** Lists the user's objects in a value that was made on the worker. */
export function* baselinesOfValue(
  root: Captured,
  revival: Revival,
  seen: WeakSet<object>,
  onLibraryObject?: () => void,
): Generator<Baseline> {
  const waiting = [root];
  for (const captured of waiting) {
    const { object } = captured;
    if (seen.has(object) || types.isProxy(object)) continue;
    seen.add(object);
    if (typeof object === "function") {
      if (isLibraryFunction(object, revival)) onLibraryObject?.();
      continue;
    }
    const prototype = Object.getPrototypeOf(object) ?? Object.prototype;
    const codec = revival.realm.classes.codecOf(prototype);
    const { isInstance, kind } = typeOfPrototype(prototype);
    if (!codec && isInstance) onLibraryObject?.();
    if (!codec && (isInstance || kind === "opaque")) continue;

    const fields = codec?.privateFields;
    const readers = readersOf(object, false);
    if (fields) readers.push({ read: () => fields.read(object), isPrivate: true });
    const baselines = readers.map((reader) => ({ captured, reader, contents: reader.read(object as never) }));
    if (!codec && baselines[0].contents.some((value) => isLibraryFunction(value, revival))) {
      onLibraryObject?.();
      continue;
    }
    yield* baselines;
    for (const baseline of baselines) for (const inner of objectsIn(baseline)) waiting.push(inner);
  }
}

/** A plain object with a library's methods is that library's, as a client is, and may keep state of its own. */
function isLibraryFunction(value: unknown, { graph }: Revival): boolean {
  if (typeof value !== "function") return false;
  const text = Function.prototype.toString.call(value);
  return !graph.nodes.some((node) => "code" in node && node.code.source.includes(text));
}

function objectsIn({ captured, reader, contents }: Baseline): Captured[] {
  const objects: Captured[] = [];
  for (let index = 0; index < contents.length; index++) {
    const object = contents[index];
    const name = reader.isNamed ? contents[index - 1] : undefined;
    if (!isObject(object)) continue;
    objects.push({ object, holder: captured, name: typeof name === "string" ? name : undefined, label: "" });
  }
  return objects;
}

/** Whether the node holds no code, such as a getter, that could change it when it is read. */
function isPlainData(node: GraphNode, nodes: readonly GraphNode[]): boolean {
  const waiting = new Set([node]);
  for (const inner of waiting) {
    if (inner.kind === "data" || inner.kind === "buffer") continue;
    if (inner.kind !== "object") return false;
    for (const { ref } of edgesOf(inner)) waiting.add(nodes[ref]);
  }
  return true;
}

function rootLabel(node: GraphNode): string {
  if (node.kind === "classDefinition") return node.name;
  return node.kind === "function" || node.kind === "bound" ? "" : "this";
}

function privateReader(node: GraphNode, object: object, { realm }: Revival): Reader | undefined {
  const isClass = node.kind === "classDefinition";
  const instance = node.kind === "object" ? node.privateFields : undefined;
  const names = isClass ? node.privateStatics.names : instance?.names;
  const fields = isClass
    ? realm.classes.staticsOf(object)
    : instance && realm.classes.resolve(instance.classId, "")?.privateFields;
  if (!names || !fields) return undefined;
  return { isNamed: true, read: () => fields.read(object).flatMap((value, index) => [names[index], value]) };
}

function edgesOf(node: GraphNode): Edge[] {
  const variables = "code" in node ? variablesOf(node.code, node.bindings) : [];
  switch (node.kind) {
    case "function":
      return [...variables, ...edgeTo(node.thisValue, "this"), ...propertiesOf(node)];
    case "classDefinition": {
      const members = [...propertiesOf(node), ...propertiesOf(node.prototypeMembers)];
      return [...variables, ...members, ...node.privateStatics.values.map(fieldIn(node.privateStatics.names))];
    }
    case "object": {
      const hidden = node.privateFields?.values.map(fieldIn(node.privateFields.names)) ?? [];
      const entries = (node.entries ?? []).flatMap((ref) => edgeTo(ref, "[…]"));
      return [...propertiesOf(node), ...hidden, ...entries, ...edgeTo(node.prototype, "")];
    }
    case "bound": {
      const args = node.with.flatMap((ref, index) => edgeTo(ref, `bound argument ${index + 1}`));
      return [...edgeTo(node.target, ""), ...edgeTo(node.thisValue, "this"), ...args];
    }
    default:
      return [];
  }
}

function variablesOf({ names, readOnlyNames }: Code, bindings: readonly Ref[]): Edge[] {
  return names.map((label, index) => ({ ref: bindings[index], label, isOnlyRead: readOnlyNames.includes(label) }));
}

function edgeTo(ref: Ref | undefined, label: string): Edge[] {
  return ref === undefined ? [] : [{ ref, label }];
}

function fieldIn(names: readonly string[]): (ref: Ref, index: number) => Edge {
  return (ref, index) => ({ ref, name: names[index], label: labelOfKey(names[index]) });
}

function propertiesOf({ properties }: Members): Edge[] {
  return properties.flatMap(({ key, value, get, set }) => {
    const name = typeof key === "string" ? key : undefined;
    const refs = [value, get, set].filter((ref) => ref !== undefined);
    return refs.map((ref) => ({ ref, name, label: labelOfKey(name ?? "") }));
  });
}
