// Checks what one function's text cannot show of a memo: what else reaches it, and what goes into its values.

import type { AnyNode } from "acorn";
import { SHARED_HANDLE, type SharedHandle } from "../../core/shared-handle.ts";
import { isObject } from "../../core/value-kind.ts";
import { MEMO_REMEDY } from "../../plan/shipped-names.ts";
import type { Edit } from "../classes/class-source.ts";
import { Refusal, type Trail } from "../refusal.ts";
import { Closure, type Located } from "../runtime/closure.ts";
import { isMarked } from "../runtime/members.ts";
import { type FunctionFacts, isRandomName } from "../syntax/function-facts.ts";
import { declaredIn, rootOf } from "../syntax/memo-key.ts";
import { isPartOfFill, isSureToFollow, type Memo, memosIn, startsWith } from "../syntax/memos.ts";
import {
  descendants,
  isCall,
  isFunction,
  keyOf,
  mentionsOf,
  type SyntaxTree,
  splitPath,
} from "../syntax/syntax-tree.ts";
import { MUTATOR, RESULT, type Use, usesOf, withoutNameHelper } from "../syntax/uses.ts";
import { isUsers, memberOf, valueOfName } from "./captured-values.ts";
import { memoEdits } from "./memo-edits.ts";
import type { HeldMemo } from "./memo-key-edits.ts";

/** What one piece of code does with one value. */
interface Access {
  readonly code: Located;
  readonly uses: readonly Use[];
  /** The variable, unless the value is `this`. */
  readonly trail?: Trail;
  /** The method, when the code is a class. */
  readonly method?: string;
}

const shipments = new WeakMap<object, { tables: Set<object>; accesses: Access[] }>();

/** The memos in the code of one graph. */
export class MemoCheck {
  readonly #accesses: Access[] = [];

  /** Returns the edits that let a worker check the code's memos. */
  note(code: Located, trail: Trail): Edit[] {
    const { facts } = code;
    const accesses: Access[] = thisUsesOf(facts).map((group) => ({ code, ...group }));
    for (const [label, uses] of facts.free) {
      const found = code.lookUp(label);
      const place = (): string => code.placeOf(uses[0].node);
      if (typeof found === "object") accesses.push({ code, uses, trail: { parent: trail, label, place, ...found } });
    }
    accesses.push({
      code,
      uses: facts.selfUses,
      trail: { ...trail, value: code instanceof Closure ? code.fn : undefined },
    });
    this.#accesses.push(...accesses);

    // What a function fills in a shared variable is that variable's business.
    const own = accesses.filter(({ trail }) => !(isObject(trail?.value) && isMarked(trail.value)));
    const parameters = isFunction(facts.node) ? facts.node.params.map((_, index) => facts.parameterUses(index)) : [];
    const held = (memo: Memo): HeldMemo => ({ memo, holder: facts.tree.textOf(rootOf(memo.entry.target)) });
    return memoEdits(facts.tree, [
      ...own.map(({ uses, trail }) => memosIn(facts.tree, uses).map((memo) => (trail ? { memo } : held(memo)))),
      ...parameters.map((uses) => memosIn(facts.tree, uses).flatMap((memo) => (memo.entry.key ? held(memo) : []))),
    ]);
  }

  /** Adds what helpers do with the captured objects that they are passed, since they may look into a memo too. */
  followArguments(tables: ReadonlySet<object>): void {
    if (tables.size === 0 && this.#accesses.every((access) => memosOf(access).length === 0)) return;
    const followed = new Map<Use, Set<unknown>>();
    for (const { code, uses, trail } of this.#accesses) {
      for (const use of trail ? uses.filter(({ kind }) => kind === "argument") : []) {
        const value = use.path.reduce(
          (holder, key) => (key === undefined ? undefined : memberOf(holder, key)),
          trail?.value,
        );
        const values = followed.get(use) ?? new Set();
        const helper = isObject(value) && !values.has(value) ? helperGiven(code, use) : undefined;
        followed.set(use, values.add(value));
        if (helper) this.#accesses.push({ ...helper, trail: { ...(trail as Trail), value } });
      }
    }
  }

  /** The names of the fields that are filled lazily, and of those that hold a memo's table. */
  fieldNames(): { fields: string[]; tables: string[] } {
    const [fields, tables] = [new Set<string>(), new Set<string>()];
    for (const access of this.#accesses) {
      for (const memo of memosOf(access)) {
        const name = memo.entry.path.at(-1);
        if (name === undefined || !isRepeatable(access.code, memo) || this.#isSeenElsewhere(access, memo)) continue;
        (memo.entry.key ? tables : fields).add(name);
      }
    }
    // Code that minds a pattern's position may leave it anywhere.
    if (this.#accesses.some(({ code }) => code.facts.propertyNames.has("lastIndex"))) fields.add("lastIndex");
    return { fields: [...fields], tables: [...tables] };
  }

  /** Refuses code that looks into a table other than through its memo. A function and its classes share one `shipment`. */
  refuseOtherReaders(shipment: object, newTables: ReadonlySet<object>): void {
    const { tables, accesses } = shipments.get(shipment) ?? { tables: new Set<object>(), accesses: [] };
    shipments.set(shipment, { tables, accesses });
    for (const table of newTables) tables.add(table);
    accesses.push(...this.#accesses);
    for (const access of tables.size > 0 ? accesses : []) {
      const { code, uses, trail } = access;
      for (const use of trail ? uses : []) {
        if (memosOf(access).some(({ entry }) => startsWith(use.path, entry.path))) continue;
        let value = trail?.value;
        for (let depth = 0; isObject(value) && !tables.has(value); depth++) {
          const key = use.path[depth];
          value = key === undefined ? undefined : memberOf(value, key);
        }
        if (!isObject(value) || isReset(code.facts.tree, use) || use.isFollowed || helperGiven(code, use)) continue;
        const reason = "is a memo that other code looks into, and each worker's holds other entries";
        throw new Refusal({ ...(trail as Trail), place: () => code.placeOf(use.node) }, reason, MEMO_REMEDY);
      }
    }
  }

  /** Whether other code could tell if the field has been filled yet. */
  #isSeenElsewhere(owner: Access, memo: Memo): boolean {
    const { path } = memo.entry;
    return this.#accesses.some((other) => {
      const isSameObject = owner.trail ? other.trail?.value === owner.trail.value : !other.trail;
      if (other === owner || !isSameObject) return false;
      const { tree } = other.code.facts;
      const fillCalls = other.uses.filter((use) => use.kind === "call" && use.path.join() === owner.method);
      const sameMemos = memosOf(other).filter((candidate) => candidate.entry.path.join() === path.join());
      const code = (access: Access, { onMiss }: Memo) =>
        onMiss.map((node) => access.code.facts.tree.textOf(node)).join();
      if (sameMemos.length > 0) return sameMemos.some((same) => code(other, same) !== code(owner, memo));
      return other.uses.some((use) => {
        if (!startsWith(use.path, path) || isReset(tree, use) || use.path.includes(RESULT)) return false;
        return !!memo.entry.key || !fillCalls.some(({ node }) => isSureToFollow(tree, node, use.node));
      });
    });
  }
}

function memosOf({ code, uses }: Access): Memo[] {
  return memosIn(code.facts.tree, uses);
}

/** The function of the user's that the use passes its value to, and what that function does with it. */
function helperGiven(code: Located, { kind, node }: Use): Access | undefined {
  const call = code.facts.tree.parentOf(node);
  const callee = kind === "argument" && call.type === "CallExpression" ? valueOfName(code, call.callee) : undefined;
  if (call.type !== "CallExpression" || typeof callee !== "function" || !isUsers(callee)) return undefined;
  const helper = new Closure(callee);
  return { code: helper, uses: helper.facts.parameterUses(call.arguments.indexOf(node as never)) };
}

const thisUses = new WeakMap<FunctionFacts, Pick<Access, "uses" | "method">[]>();

/** A class has one list for each member but the constructor. */
function thisUsesOf(facts: FunctionFacts): Pick<Access, "uses" | "method">[] {
  const { tree, node } = facts;
  if (node.type !== "ClassExpression") return [{ uses: facts.thisUses }];
  const groups =
    thisUses.get(facts) ??
    node.body.body.flatMap((member) => {
      if (member.type !== "MethodDefinition" || member.kind === "constructor") return [];
      const mentions = [...descendants(member)].filter(({ type }) => type === "ThisExpression");
      return { uses: usesOf(tree, mentions), method: keyOf(member.key, member.computed) };
    });
  thisUses.set(facts, groups);
  return groups;
}

/** Emptying a true memo changes no result. */
function isReset(tree: SyntaxTree, { kind, path, node }: Use): boolean {
  const parent = tree.parentOf(node);
  if (kind === "call")
    return /^(clear|delete)$/.test(path.at(-1) ?? "") && tree.parentOf(parent).type === "ExpressionStatement";
  if (kind !== "write" || parent.type !== "AssignmentExpression") return false;
  return /^(undefined|null|void 0|\{\}|\[\]|(\/\*.*\*\/\s*)?new Map(\(\))?)$/.test(tree.textOf(parent.right));
}

/** Whether a miss is free of the clock, random numbers and accumulators, in the functions that it calls too. */
export function isRepeatable(code: Located, { onMiss, inputs }: Memo): boolean {
  const { tree } = code.facts;
  if (onMiss.some((node) => isRandomCode(tree, node) || makesStatefulFunction(tree, node))) return false;
  return inputs.every((mention) => isRepeatableValue(valueOfName(code, mention)));
}

/** Whether the code calls something that is known to differ from call to call. */
export function isRandomCode(tree: SyntaxTree, root: AnyNode): boolean {
  return [...descendants(root)].some((node) => {
    if (!isCall(node)) return false;
    const { root: owner, path } = splitPath(node.callee);
    if (owner.type !== "Identifier" || tree.variableOf(owner)) return false;
    const name = path.at(-1) ?? owner.name;
    if (name === "Date") return node.type === "CallExpression" || node.arguments.length === 0;
    return name === "uniqueId" || isRandomName(name);
  });
}

/** Whether the code hands out a function, such as a counter, that changes one of the code's own variables. */
function makesStatefulFunction(tree: SyntaxTree, root: AnyNode): boolean {
  return tree.variables.filter(declaredIn([root])).some((variable) => {
    const uses = usesOf(tree, mentionsOf(variable));
    const memos = memosIn(tree, uses);
    return uses.some((use) => {
      const changes = use.kind === "write" || (use.kind === "call" && MUTATOR.test(use.path.at(-1) ?? ""));
      if (!changes || memos.some((memo) => isPartOfFill(tree, memo, use))) return false;
      const inner = [...tree.ancestorsOf(use.node)].filter(
        (above) => isFunction(above) && !declaredIn([above])(variable),
      );
      return inner.some((fn) => isHandedOut(tree, fn));
    });
  });
}

/** A callback, and a helper that is only called, end with the code around them. */
function isHandedOut(tree: SyntaxTree, fn: AnyNode): boolean {
  let parent = tree.parentOf(fn);
  if (withoutNameHelper(parent) === fn) parent = tree.parentOf(parent);
  const name = fn.type === "FunctionDeclaration" ? fn.id : parent.type === "VariableDeclarator" ? parent.id : undefined;
  const variable = name && tree.variableOf(name);
  return variable ? mentionsOf(variable).some((mention) => !isCall(tree.parentOf(mention))) : !isCall(parent);
}

export function isRepeatableValue(start: unknown): boolean {
  const reached = new Set([start]);
  for (const value of reached) {
    if (!isObject(value)) continue;
    if (isMarked(value) && (Reflect.get(value, SHARED_HANDLE) as SharedHandle)?.kind === "accumulator") return false;
    if (typeof value !== "function" || !isUsers(value)) continue;
    const closure = new Closure(value);
    // A class, such as a client, may read the clock in methods that a miss never calls.
    if (closure.facts.isClass) continue;
    const { tree, node } = closure.facts;
    if (isRandomCode(tree, node) || makesStatefulFunction(tree, node)) return false;
    for (const uses of closure.facts.free.values()) reached.add(valueOfName(closure, rootOf(uses[0].node)));
  }
  return true;
}
