// Lists the user's own objects in a revived graph. Packages, library objects and shared variables are not among them.
import type { GraphNode, Members, Ref } from "../../plan/shipped-graph.ts";
import { labelOfKey } from "../../plan/shipped-names.ts";
import { type Reader, readersOf } from "./contents.ts";
import type { Revival } from "./revival.ts";

/** An object, and how the function reaches it. */
export interface Captured {
  readonly object: object;
  readonly holder: Captured | undefined;
  /** The variable or field that holds it, if it has a name. */
  readonly name: string | undefined;
  /** For messages. Empty inside plain data, whose keys may be secrets. */
  readonly label: string;
}

/** One side of an object, such as its fields or its entries, as it was revived. */
export interface Sighting {
  readonly captured: Captured;
  readonly reader: Reader;
  contents: readonly unknown[];
}

interface Edge {
  readonly ref: Ref;
  readonly name?: string;
  readonly label: string;
}

/** Nearest first: what the function names comes before what lies deep inside it. */
export function* sightingsIn(revival: Revival): Generator<Sighting> {
  const { nodes, root } = revival.graph;
  const waiting = new Map<object, [Captured, GraphNode | undefined]>();
  const follow = ({ ref, name, label }: Edge, holder?: Captured): void => {
    const node = nodes[ref];
    const object = /^(data|buffer|object|function|bound|classDefinition)$/.test(node.kind) && revival.get(ref);
    if (isObject(object) && !waiting.has(object)) waiting.set(object, [{ object, holder, name, label }, node]);
  };
  follow({ ref: root, label: rootLabel(nodes[root]) });

  for (const [captured, node] of waiting.values()) {
    const isPlainData = node === undefined || node.kind === "data";
    const hidden = node && privateReader(node, captured.object, revival);
    const readers = readersOf(captured.object, isPlainData);
    if (hidden) readers.push(hidden);
    for (const reader of readers) {
      const contents = reader.read(captured.object as never);
      yield { captured, reader, contents };
      for (let index = 0; isPlainData && index < contents.length; index++) {
        const object = contents[index];
        if (!isObject(object) || waiting.has(object)) continue;
        const name = reader.isNamed ? (contents[index - 1] as string) : undefined;
        waiting.set(object, [{ object, holder: captured, name, label: "" }, undefined]);
      }
    }
    if (node) for (const edge of edgesOf(node)) follow(edge, captured);
  }
}

function isObject(value: unknown): value is object {
  return typeof value === "function" || (typeof value === "object" && value !== null);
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
  const variable = (ref: Ref, name: string): Edge => ({ ref, name, label: name });
  const variables = "code" in node ? node.bindings.map((ref, index) => variable(ref, node.code.names[index])) : [];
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
