// `<` turns each date into a number, which has too few digits for nanoseconds. V8 also looks up and calls two methods to
// do that, which costs more than reading the record. So a comparison that may be of dates is rewritten.
import type { AnyNode } from "acorn";
import { DATE_HOOK } from "../../plan/shipped-graph.ts";
import type { Edit } from "../classes/class-source.ts";
import { isFunction, type SyntaxTree, tokenAfter } from "./syntax-tree.ts";

type Binary = AnyNode & { type: "BinaryExpression" };

const ORDER_OPERATORS = new Set(["<", "<=", ">", ">="]);
const ALWAYS_PRIMITIVE = /^(Literal|TemplateLiteral|(Unary|Update|Binary)Expression)$/;
const PASS_SIGN = new Set([...ORDER_OPERATORS, "-", "*", "||", "&&", "??"]);
const ASSIGNS_AS_IS = new Set(["=", "&&=", "||=", "??="]);

/** Whether the node orders two values that may be dates: by `<` and its kin, or as in `(a, b) => a.at - b.at`. */
export function mayCompareDates(tree: SyntaxTree, node: AnyNode): node is Binary {
  if (node.type !== "BinaryExpression") return false;
  const { operator, left, right } = node;
  if (operator === "-" ? !isComparatorResult(tree, node) : !ORDER_OPERATORS.has(operator)) return false;
  return [left, right].every((side) => !ALWAYS_PRIMITIVE.test(side.type) && !isCounter(tree, side));
}

/**
 * Turns `a.at < b.at` into a call of `$hibanaDate0(a.at , b.at)`, and gives that function's declaration. Each comparison has a
 * function of its own, so that V8 compiles it for the types that it sees there, as it would the bare operator.
 */
export function dateEdits(
  tree: SyntaxTree,
  nodes: readonly AnyNode[],
  isCapturedPrimitive: (name: string) => boolean,
): { edits: Edit[]; declarations: string[] } {
  const isPrimitive = (side: AnyNode): boolean =>
    side.type === "Identifier" && !tree.variableOf(side) && isCapturedPrimitive(side.name);
  const comparisons = nodes
    .filter((node) => mayCompareDates(tree, node))
    .filter(({ left, right }) => !isPrimitive(left) && !isPrimitive(right));
  const edits = comparisons.flatMap(({ start, end, left, operator }, index) => {
    const at = tokenAfter(tree, left);
    const name = `${DATE_HOOK}${index}`;
    // After a line with no semicolon, a parenthesis would begin a call, and `!` does not. No difference starts a statement.
    const guard = operator === "-" ? "" : "!!";
    // A program may send a function's text elsewhere, as to a browser, where the name is unknown. V8 drops a branch with a
    // call that it has never seen made, which lets it inline the other. With a bare function there, a tight loop runs six
    // times as slowly.
    const opening = ` ${guard}(typeof ${name}==="function"?${name}:(()=>(a,b)=>a${operator}b)())(`;
    return [
      { start, end: start, text: opening },
      { start: at, end: at + operator.length, text: "," },
      { start: end, end, text: ")" },
    ];
  });
  const declarations = comparisons.map(({ operator }, index) => {
    const ofObjects =
      operator === "-"
        ? `${DATE_HOOK}.differenceOf(a,b)`
        : `${DATE_HOOK}.rankOf(a,b)${operator}${DATE_HOOK}.rankOf(b,a)`;
    return `const ${DATE_HOOK}${index}=(a,b)=>typeof a==="object"||typeof b==="object"?${ofObjects}:a${operator}b;`;
  });
  return { edits, declarations };
}

/** Whether a function of two parameters returns this value or goes by its sign, perhaps as one of several choices. */
function isComparatorResult(tree: SyntaxTree, node: AnyNode): boolean {
  let parent = tree.parentOf(node);
  const passesSign = "operator" in parent && PASS_SIGN.has(parent.operator);
  if (passesSign || parent.type === "ConditionalExpression") return isComparatorResult(tree, parent);
  if (parent.type === "ReturnStatement") while (!isFunction(parent)) parent = tree.parentOf(parent);
  return isFunction(parent) && parent.params.length === 2;
}

/** Whether this is a local variable that is only ever given primitives, as a loop's index is. */
function isCounter(tree: SyntaxTree, node: AnyNode): boolean {
  const variable = tree.variableOf(node);
  if (variable === undefined || variable.defs.length === 0) return false;
  if (variable.defs.some(({ type }) => type !== "Variable")) return false;
  const writes = variable.references.filter((reference) => reference.isWrite());
  return writes.every(({ identifier }) => {
    const write = tree.parentOf(identifier as AnyNode);
    if (write.type === "VariableDeclarator") return ALWAYS_PRIMITIVE.test(write.init?.type ?? "");
    if (write.type !== "AssignmentExpression") return write.type === "UpdateExpression";
    return !ASSIGNS_AS_IS.has(write.operator) || ALWAYS_PRIMITIVE.test(write.right.type);
  });
}
