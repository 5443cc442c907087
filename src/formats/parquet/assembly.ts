import type { SchemaTree } from "hyparquet";
import { rowMaker } from "../read/row-maker.ts";
import type { LeafCursor } from "./leaf.ts";

/** Takes one field's next value from its leaves. */
export type FieldReader = () => unknown;

/** The optional and repeated fields on the way down to a node, and the repeated ones among them. */
interface Levels {
  readonly definition: number;
  readonly repetition: number;
}

type Cursors = ReadonlyMap<SchemaTree, LeafCursor>;

/** The way from `above`, through `node`, to each leaf below it, in the order of a row group's columns. */
export function leafPaths(node: SchemaTree, above: readonly SchemaTree[]): SchemaTree[][] {
  const path = [...above, node];
  return node.children.length === 0 ? [path] : node.children.flatMap((child) => leafPaths(child, path));
}

/** A list becomes an array, a map a `Map`, and any other group an object. */
export function fieldReader(
  node: SchemaTree,
  cursors: Cursors,
  above: Levels = { definition: 0, repetition: 0 },
  contentOf: typeof contentReader = contentReader,
): FieldReader {
  const kind = node.element.repetition_type;
  if (kind === "REQUIRED") return contentOf(node, cursors, above);
  const definition = above.definition + 1;
  const repetition = above.repetition + (kind === "REPEATED" ? 1 : 0);
  const readContent = contentOf(node, cursors, { definition, repetition });
  const leaves = leafPaths(node, []).map((path) => cursors.get(path[path.length - 1]) as LeafCursor);
  const [first] = leaves;
  const absent = <T>(value: T): T => {
    for (const leaf of leaves) leaf.skip();
    return value;
  };
  if (kind !== "REPEATED") return () => (first.definitionLevel < definition ? absent(null) : readContent());
  return () => {
    if (first.definitionLevel < definition) return absent([]);
    const items = [readContent()];
    while (first.repetitionLevel === repetition) items.push(readContent());
    return items;
  };
}

function contentReader(node: SchemaTree, cursors: Cursors, levels: Levels): FieldReader {
  const cursor = cursors.get(node);
  if (cursor) return () => cursor.take();
  const { children } = node;
  const [inner] = children;
  const kind = groupKind(node);
  if (kind === "list") {
    return fieldReader(inner, cursors, levels, isElementWrapper(inner, node) ? onlyChildReader : contentReader);
  }
  if (kind === "map") {
    const readEntries = fieldReader(inner, cursors, levels, childrenReader);
    return () => new Map(readEntries() as [unknown, unknown][]);
  }
  const readChildren = childrenReader(node, cursors, levels);
  const makeObject = rowMaker(children.map((child) => child.element.name));
  return () => makeObject(readChildren() as unknown[]);
}

export function groupKind({ children, element }: SchemaTree): "list" | "map" | "struct" {
  if (children.length !== 1 || children[0].element.repetition_type !== "REPEATED") return "struct";
  const annotation = element.logical_type?.type ?? element.converted_type;
  if (annotation === "LIST") return "list";
  return annotation === "MAP" || annotation === "MAP_KEY_VALUE" ? "map" : "struct";
}

function childrenReader(node: SchemaTree, cursors: Cursors, levels: Levels): FieldReader {
  const readers = node.children.map((child) => fieldReader(child, cursors, levels));
  return () => readers.map((read) => read());
}

function onlyChildReader(node: SchemaTree, cursors: Cursors, levels: Levels): FieldReader {
  return fieldReader(node.children[0], cursors, levels);
}

/** In lists from older writers the repeated field is itself the element. These are the format's rules for telling. */
export function isElementWrapper({ children, element }: SchemaTree, list: SchemaTree): boolean {
  if (children.length !== 1 || children[0].element.repetition_type === "REPEATED") return false;
  return element.name !== "array" && element.name !== `${list.element.name}_tuple`;
}
