// Records are often extended as in `{ ...row, total }`. Such literals are rewritten so that a worker can choose the
// quicker of V8's two ways to spread. The result is the same either way.
import type { AnyNode } from "acorn";
import { SPREAD_HOOK } from "../../plan/shipped-graph.ts";
import type { Edit } from "../classes/class-source.ts";
import { keyOf } from "./syntax-tree.ts";

type Literal = AnyNode & { type: "ObjectExpression" };

const PLAIN_NAME = /^[\p{ID_Continue}$ -]+$/u;

export function extendsSpread(node: AnyNode): node is Literal {
  return node.type === "ObjectExpression" && node.properties.length > 1 && node.properties[0].type === "SpreadElement";
}

/** Turns `{ ...row, total }` into `{ ...$hibanaSpread.cloned(row,"total"),...$hibanaSpread.copied(), total }`. */
export function spreadEdits(literals: readonly AnyNode[]): Edit[] {
  return literals.filter(extendsSpread).flatMap(({ properties: [{ start, end }, ...later] }) => {
    const names = later.map((part) => (part.type === "Property" ? keyOf(part.key, part.computed) : undefined));
    const areKnown = names.every((name) => name !== undefined && name !== "__proto__" && PLAIN_NAME.test(name));
    const known = areKnown ? `,"${names.join()}"` : "";
    return [
      { start, end: start + "...".length, text: `...${SPREAD_HOOK}.cloned(` },
      { start: end, end, text: `${known}),...${SPREAD_HOOK}.copied()` },
    ];
  });
}
