import type { SchemaTree } from "hyparquet";

/** The leaves below a node, in the order of a row group's columns. */
export function leavesOf(node: SchemaTree): SchemaTree[] {
  return node.children.length === 0 ? [node] : node.children.flatMap(leavesOf);
}

export function groupKind({ children, element }: SchemaTree): "list" | "map" | "struct" {
  if (children.length !== 1 || children[0].element.repetition_type !== "REPEATED") return "struct";
  const annotation = element.logical_type?.type ?? element.converted_type;
  if (annotation === "LIST") return "list";
  return annotation === "MAP" || annotation === "MAP_KEY_VALUE" ? "map" : "struct";
}

/** In lists from older writers the repeated field is itself the element. These are the format's rules for telling. */
export function isElementWrapper({ children, element }: SchemaTree, list: SchemaTree): boolean {
  if (children.length !== 1 || children[0].element.repetition_type === "REPEATED") return false;
  return element.name !== "array" && element.name !== `${list.element.name}_tuple`;
}
