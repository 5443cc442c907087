// Checks the captured variables that have no value yet: those filled on first use, and those not yet declared.

import type { AnyNode } from "acorn";
import { isObject } from "../../core/value-kind.ts";
import { linksOf, Refusal, type Trail, USE_PER_WORKER } from "../refusal.ts";
import type { Located } from "../runtime/closure.ts";
import { pathOfUrl } from "../runtime/scripts.ts";
import { stackFrames } from "../runtime/stack-frames.ts";
import { contains } from "../syntax/syntax-tree.ts";

interface CapturedVariable {
  readonly code: Located;
  readonly name: string;
  readonly trail: Trail;
}

/** Variables such as `client` in `client ??= connect()`. On a worker, each function has its own. */
export class LazyVariables {
  readonly #filled: CapturedVariable[] = [];
  readonly #readEmpty: CapturedVariable[] = [];

  note(variable: CapturedVariable, fillsIt: boolean): void {
    if (fillsIt) this.#filled.push(variable);
    else if (variable.trail.value === undefined || variable.trail.value === null) this.#readEmpty.push(variable);
  }

  /** A function that only reads the variable would never see what another one put there. */
  finish(): void {
    for (const { code, name } of this.#filled) {
      const reader = this.#readEmpty.find((other) => {
        return (
          other.name === name && other.code.script === code.script && other.code.variable(name) === code.variable(name)
        );
      });
      if (reader) throw new Refusal(reader.trail, "is set by one function and read by another", USE_PER_WORKER);
    }
  }

  /** When a refused value sits in a lazy cache, has the next attempt send that cache empty. */
  emptyOneOn(trail: Trail, toEmpty: Set<unknown>): boolean {
    for (const link of linksOf(trail)) {
      const variable = this.#filled.find((candidate) => candidate.trail === link);
      if (!variable || !isObject(link.value) || toEmpty.has(link.value) || !isOnlyFilledThere(variable)) continue;
      toEmpty.add(link.value);
      return true;
    }
    return false;
  }
}

function isOnlyFilledThere({ code, name }: CapturedVariable): boolean {
  const { tree } = code.script;
  const extent = { start: code.start, end: code.start + code.facts.text.length };
  const writes = code.variable(name)?.references.filter((reference) => reference.isWrite());
  return (writes ?? []).every(({ identifier, init, writeExpr }) => {
    if (init) return /^(null|undefined|void 0)$/.test(tree.textOf(writeExpr as never));
    return contains(extent, identifier as never);
  });
}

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
