import { HibanaError } from "../../core/errors.ts";
import { Closure } from "../runtime/closure.ts";
import { descendants, isFunction, memberNameOf } from "../syntax/syntax-tree.ts";
import { isUsers } from "./captured-values.ts";

const GIVE_ONLY_RECORD = /^(map|filter|flatMap|tryMap|keyBy|groupBy|mapValues|flatMapValues|mapBatches|foreach)$/;

/**
 * An array's methods pass an index and an RDD's do not, so `filter((row, i) => i > 0)` would keep nothing. Only a function
 * that is written in the call is refused, since a helper's second parameter may be optional.
 */
export function refuseIndexArgument(fn: unknown, operator: string): void {
  if (typeof fn !== "function" || fn.length < 2 || !GIVE_ONLY_RECORD.test(operator) || !isUsers(fn)) return;
  const closure = new Closure(fn);
  const uses = closure.facts.parameterUses(1);
  if (uses.length === 0 || uses.some(({ kind }) => kind === "write")) return;
  const isWrittenInCall = [...descendants(closure.script.tree.program)].some((node) => {
    if (node.type !== "CallExpression" || memberNameOf(node.callee) !== operator) return false;
    return isFunction(node.arguments[0]) && node.arguments[0].start === closure.start;
  });
  if (!isWrittenInCall) return;
  const message = `${operator} gives its function one argument, and no index. Number the records with zipWithIndex() first.`;
  throw new HibanaError("BAD_ARGUMENT", message);
}
