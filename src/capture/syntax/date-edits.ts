// Filters often compare a field with a captured date. V8 looks up and calls two methods to turn each side into a number,
// which costs more than reading the record. Such comparisons are rewritten to take a date's time directly.
import { types } from "node:util";
import type { AnyNode } from "acorn";
import { DATE_HOOK } from "../../plan/shipped-graph.ts";
import type { Edit } from "../classes/class-source.ts";
import { splitPath } from "./syntax-tree.ts";

type Comparison = AnyNode & { type: "BinaryExpression" };

const ORDER_OPERATORS = new Set(["<", "<=", ">", ">="]);

/** Whether the node compares the order of two variables or their fields. */
export function comparesOrder(node: AnyNode): node is Comparison {
  if (node.type !== "BinaryExpression" || !ORDER_OPERATORS.has(node.operator)) return false;
  return [node.left, node.right].every((side) => splitPath(side).root.type === "Identifier");
}

/** Turns `row.at >= from` into `$hibanaDate(row.at) >= $hibanaDate(from)`, if the captured `from` is a date. */
export function dateEdits(nodes: readonly AnyNode[], capturedValueOf: (name: string) => unknown): Edit[] {
  const isDate = (side: AnyNode): boolean => side.type === "Identifier" && types.isDate(capturedValueOf(side.name));
  return nodes
    .filter(comparesOrder)
    .map(({ left, right }) => [left, right])
    .filter((sides) => sides.some(isDate))
    .flat()
    .flatMap(({ start, end }) => [
      { start, end: start, text: ` ${DATE_HOOK}(` },
      { start: end, end, text: ")" },
    ]);
}
