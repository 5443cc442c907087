import type { AnyNode } from "acorn";
import type { Located } from "../runtime/closure.ts";
import { pathOfUrl } from "../runtime/scripts.ts";
import { stackFrames } from "../runtime/stack-frames.ts";

const FRAME_LIMIT = 64;
const NEVER_UNDEFINED = /^(Literal|TemplateLiteral|(Object|Array|Function|ArrowFunction|Class|New|Binary)Expression)$/;

/** Whether a variable that reads as `undefined` has not reached its declaration. Node 20 shows no difference. */
export function isUninitialized(code: Located, name: string): boolean {
  const variable = code.variable(name);
  const definition = variable?.defs[0];
  if (!variable || !definition) return false;
  if (definition.type === "ClassName") return true;
  if (definition.type !== "Variable" || definition.parent.kind === "var") return false;
  const declarator = definition.node as AnyNode & { type: "VariableDeclarator" };
  const isSimpleConstant = definition.parent.kind === "const" && declarator.id.type === "Identifier";
  if (isSimpleConstant && NEVER_UNDEFINED.test(declarator.init?.type ?? "")) return true;

  // Otherwise it depends on how far the function that declares it has run.
  const { script } = code;
  return stackFrames(FRAME_LIMIT).some((frame) => {
    const file = frame.getFileName() ?? "";
    if (file !== script.info.url && pathOfUrl(file) !== (script.path ?? "")) return false;
    const offset = script.offsetOf({
      lineNumber: (frame.getLineNumber() ?? 1) - 1,
      columnNumber: (frame.getColumnNumber() ?? 1) - 1,
    });
    const isInScope = (variable.scope.block as AnyNode).start <= offset && offset < declarator.end;
    return isInScope && script.tree.scopeAt(offset).variableScope === variable.scope.variableScope;
  });
}
