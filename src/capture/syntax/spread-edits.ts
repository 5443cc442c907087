// Records are often extended as in `{ ...row, total }`. Such literals are rewritten so that a worker can make them in a
// quicker way than V8's. The result is the same.
import type { AnyNode } from "acorn";
import { SPREAD_HOOK } from "../../plan/shipped-graph.ts";
import type { Edit } from "../classes/class-source.ts";
import { keyOf, type SyntaxTree, tokenAfter } from "./syntax-tree.ts";

type Literal = AnyNode & { type: "ObjectExpression" };

const PLAIN_NAME = /^[\p{ID_Continue}$ -]+$/u;

export function extendsSpread(node: AnyNode): node is Literal {
  return node.type === "ObjectExpression" && node.properties.length > 1 && node.properties[0].type === "SpreadElement";
}

export function spreadEdits(tree: SyntaxTree, literals: readonly AnyNode[]): Edit[] {
  return literals.filter(extendsSpread).flatMap((literal) => {
    const names = literal.properties.slice(1).map(plainFieldOf);
    return names.includes(undefined) ? copyingEdits(literal) : extendingEdits(tree, literal, names.join());
  });
}

/** The name of a field that an assignment would give an object just as the literal does. */
function plainFieldOf(part: Literal["properties"][number]): string | undefined {
  if (part.type !== "Property" || part.kind !== "init" || part.method) return undefined;
  const name = keyOf(part.key, part.computed);
  return name !== undefined && PLAIN_NAME.test(name) && !(name in Object.prototype) ? name : undefined;
}

/** Turns `{ ...row, total }` into `extension.set(extension.copy(row), { total })`. */
function extendingEdits(tree: SyntaxTree, { start, end, properties: [spread] }: Literal, names: string): Edit[] {
  const extension = `${SPREAD_HOOK}.adding("${names}")`;
  const comma = tokenAfter(tree, spread);
  return [
    { start, end: start + 1, text: ` ${extension}.set(` },
    { start: spread.start, end: spread.start + "...".length, text: `${extension}.copy(` },
    { start: comma, end: comma + 1, text: "),{" },
    { start: end - 1, end, text: "})" },
  ];
}

/** Turns `{ ...row, ...more }` into `{ ...$hibanaSpread.cloned(row),...$hibanaSpread.copied(), ...more }`. */
function copyingEdits({ properties: [{ start, end }] }: Literal): Edit[] {
  return [
    { start, end: start + "...".length, text: `...${SPREAD_HOOK}.cloned(` },
    { start: end, end, text: `),...${SPREAD_HOOK}.copied()` },
  ];
}
