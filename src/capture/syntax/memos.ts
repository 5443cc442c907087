// Proves from a function's text that something it fills is a memo: a hit and a miss give the same result.
import type { AnyNode } from "acorn";
import { MemoEntry } from "./memo-entry.ts";
import { declaredIn, MemoKey, rootOf } from "./memo-key.ts";
import { contains, descendants, isFunction, mentionsOf, type SyntaxTree, type Variable } from "./syntax-tree.ts";
import { RESULT, type Step, type Use } from "./uses.ts";

/** The code that fills an entry when it is missing. */
interface Fill {
  /** The whole `if`, `??=` or the like. The entry is present after it. */
  readonly guard: AnyNode;
  readonly test?: AnyNode;
  readonly onHit?: AnyNode;
  /** What only a miss runs, without a last `return` that a hit shares. */
  readonly onMiss: readonly AnyNode[];
  readonly lastReturn?: AnyNode;
}

export interface Memo extends Fill {
  readonly entry: MemoEntry;
  /** The names from outside the function that go into the value. */
  readonly inputs: readonly AnyNode[];
  /** The value is computed from the parts of a key such as `${a}:${b}`, and not from the key alone. */
  readonly usesPartsOfKey: boolean;
}

const known = new WeakMap<readonly Use[], Memo[]>();

/** The memos among the uses of one value. A table counts only if every mention of it belongs to its memo. */
export function memosIn(tree: SyntaxTree, uses: readonly Use[]): Memo[] {
  let memos = known.get(uses);
  if (!memos) {
    const candidates = uses.flatMap((use) => proveFill(tree, use) ?? []);
    memos = candidates.filter(({ entry }) => {
      const siblings = candidates.filter(
        (other) => isSamePath(other.entry.path, entry.path) && !other.entry.key === !entry.key,
      );
      return areAlike(tree, siblings) && isOnlyUsedBy(tree, siblings, uses);
    });
    known.set(uses, memos);
  }
  return memos;
}

export function startsWith(path: readonly Step[], prefix: readonly Step[]): boolean {
  return path.length >= prefix.length && prefix.every((step, index) => path[index] === step);
}

function isSamePath(a: readonly Step[], b: readonly Step[]): boolean {
  return a.length === b.length && startsWith(a, b);
}

/** Whether the use stores the memo's value, or helps to build it during a miss. */
export function isPartOfFill(tree: SyntaxTree, { entry, onMiss }: Memo, { node, path }: Use): boolean {
  if (tree.parentOf(node) === entry.store) return true;
  return startsWith(path, entry.path) && onMiss.some((part) => contains(part, node));
}

function proveFill(tree: SyntaxTree, use: Use): Memo | undefined {
  const entry = use.path.includes(RESULT) ? undefined : MemoEntry.filledBy(tree, use);
  const fill = entry && findFill(tree, entry);
  if (!entry || !fill || !keepsKey(tree, entry, fill) || waitsWhileBuilding(tree, entry, fill)) return undefined;

  const isDeclaredInMiss = declaredIn(fill.onMiss);
  const isOwn = (variable: Variable): boolean =>
    isDeclaredInMiss(variable) || isResultVariable(tree, entry, fill, variable);
  const key = new MemoKey(tree, keysOf(entry), isOwn);
  if (!fill.onMiss.every((node) => key.determines(node))) return undefined;
  const wholeKey = new MemoKey(tree, keysOf(entry), isOwn, () => []);
  const usesPartsOfKey = !fill.onMiss.every((node) => wholeKey.determines(node));
  return { ...fill, entry, inputs: key.freeMentions, usesPartsOfKey };
}

/** Whether a miss stores a collection and then waits before it has filled it, so that other calls find it half built. */
function waitsWhileBuilding(tree: SyntaxTree, { value, store }: MemoEntry, { onMiss }: Fill): boolean {
  const writes = tree.variableOf(value)?.references.filter((reference) => reference.isWrite()) ?? [];
  const made = (writes.at(-1)?.writeExpr as AnyNode | undefined) ?? value;
  const stored = made.type === "AssignmentExpression" ? made.right : made;
  if (!/^(\[\s*\]|\{\s*\}|new (Map|Set)(\(\))?)$/.test(tree.textOf(stored))) return false;
  const scope = [...tree.ancestorsOf(store)].find(isFunction);
  return onMiss
    .flatMap((part) => [...descendants(part)])
    .filter((node) => node.type === "AwaitExpression" || (node.type === "ForOfStatement" && node.await))
    .some((node) => node.start >= store.end && [...tree.ancestorsOf(node)].find(isFunction) === scope);
}

/** The object that holds a memo belongs to its key, as do the computed steps that lead to it. */
export function keysOf({ key, target }: MemoEntry): AnyNode[] {
  const keys = key ? [key] : [];
  for (let node = target; node.type === "MemberExpression"; node = node.object) {
    if (node.computed) keys.push(node.property);
  }
  return [...keys, rootOf(target)];
}

/** Whether the key is the same at the look-up, at the store and at the reads that follow. */
function keepsKey(tree: SyntaxTree, { key }: MemoEntry, { guard }: Fill): boolean {
  const block = blockOf(tree, guard);
  return [...(key ? descendants(key) : [])].every((node) => {
    if (/^(Update|Assignment)Expression$/.test(node.type)) return false;
    const writes = tree.variableOf(node)?.references.filter((reference) => reference.isWrite()) ?? [];
    return writes.every(
      ({ identifier }) => (identifier as AnyNode).end <= guard.start || !contains(block, identifier as AnyNode),
    );
  });
}

function findFill(tree: SyntaxTree, entry: MemoEntry): Fill | undefined {
  const { store, value } = entry;
  if (store.type === "AssignmentExpression" && store.operator !== "=") return { guard: store, onMiss: [value] };
  const fallback = fallbackOf(tree, entry);
  if (fallback) return fallback;

  let inner = store;
  for (const outer of tree.ancestorsOf(store)) {
    if (isFunction(outer)) return undefined;
    const fill = fillInExpression(tree, entry, outer, inner) ?? fillInStatement(tree, entry, outer, inner);
    if (fill) return fill;
    inner = outer;
  }
  return undefined;
}

/** Finds `x = x ?? make()`, and `const value = memo.get(key) ?? make(); memo.set(key, value)`. */
function fallbackOf(tree: SyntaxTree, entry: MemoEntry): Fill | undefined {
  const writes = tree.variableOf(entry.value)?.references.filter((reference) => reference.isWrite());
  const value = writes?.length === 1 ? (writes[0].writeExpr as AnyNode | null) : entry.value;
  if (value?.type !== "LogicalExpression" || value.operator === "&&" || !entry.isRead(value.left)) return undefined;
  return { guard: entry.store, test: value.left, onMiss: [value.right] };
}

function fillInExpression(tree: SyntaxTree, entry: MemoEntry, guard: AnyNode, inner: AnyNode): Fill | undefined {
  let test: AnyNode;
  let onHit: AnyNode;
  if (guard.type === "LogicalExpression" && guard.right === inner) {
    [test, onHit] = [guard.left, guard.left];
    if (entry.meaningOf(test) !== (guard.operator === "&&" ? "miss" : "hit")) return undefined;
  } else if (guard.type === "ConditionalExpression" && guard.test !== inner) {
    [test, onHit] = [guard.test, guard.consequent === inner ? guard.alternate : guard.consequent];
    if (entry.meaningOf(test) !== (guard.consequent === inner ? "miss" : "hit")) return undefined;
  } else return undefined;
  const isAlike = isDiscarded(tree, guard) || giveTheSame(tree, entry, onHit, inner);
  return isAlike ? { guard, test, onHit, onMiss: [inner] } : undefined;
}

function isDiscarded(tree: SyntaxTree, node: AnyNode): boolean {
  const parent = tree.parentOf(node);
  if (parent.type !== "SequenceExpression") return parent.type === "ExpressionStatement";
  return parent.expressions.at(-1) !== node || isDiscarded(tree, parent);
}

function fillInStatement(tree: SyntaxTree, entry: MemoEntry, outer: AnyNode, inner: AnyNode): Fill | undefined {
  if (outer.type === "IfStatement" && outer.test !== inner) {
    const isConsequent = outer.consequent === inner;
    if (entry.meaningOf(outer.test) !== (isConsequent ? "miss" : "hit")) return undefined;
    const missed = statementsOf(inner);
    const siblings = statementsOf(tree.parentOf(outer));
    const next = missed.at(-1)?.type === "ReturnStatement" ? siblings[siblings.indexOf(outer) + 1] : undefined;
    return compareBranches(tree, entry, outer, (isConsequent ? outer.alternate : outer.consequent) ?? next, missed);
  }
  if (outer.type !== "BlockStatement") return undefined;
  const statements = statementsOf(outer);
  for (const [index, guard] of statements.slice(0, statements.indexOf(inner)).entries()) {
    if (guard.type !== "IfStatement" || guard.alternate || entry.meaningOf(guard.test) !== "hit") continue;
    if (statementsOf(guard.consequent)[0]?.type !== "ReturnStatement") return undefined;
    return compareBranches(tree, entry, guard, guard.consequent, statements.slice(index + 1));
  }
  return undefined;
}

/** A hit may only return the value, or put it in a variable. A miss must end in the same way. */
function compareBranches(
  tree: SyntaxTree,
  entry: MemoEntry,
  guard: AnyNode & { type: "IfStatement" },
  hitBranch: AnyNode | undefined,
  missed: AnyNode[],
): Fill | undefined {
  const [onHit, ...more] = hitBranch ? statementsOf(hitBranch) : [];
  const last = missed.at(-1);
  if (more.length > 0) return undefined;
  const exits = missed.flatMap((statement) => exitsOf(tree, statement)).filter(({ end }) => end >= entry.store.end);
  if (onHit?.type !== "ReturnStatement") {
    const copied = onHit?.type === "ExpressionStatement" ? onHit.expression : undefined;
    const isCopy = copied?.type === "AssignmentExpression" && entry.isRead(copied.right);
    if (onHit && !(isCopy && entry.copies.includes(tree.variableOf(copied.left) as Variable))) return undefined;
    return exits.length === 0 ? { guard, test: guard.test, onHit, onMiss: missed } : undefined;
  }
  const isSameReturn = (exit: AnyNode): boolean =>
    exit.type === "ReturnStatement" && giveTheSame(tree, entry, onHit.argument, exit.argument);
  if (!exits.every(isSameReturn)) return undefined;
  if (last?.type !== "ReturnStatement") {
    const endsFunction = !onHit.argument && isFunction(tree.parentOf(tree.parentOf(guard)));
    return endsFunction ? { guard, test: guard.test, onHit, onMiss: missed } : undefined;
  }
  const stored = contains(last, entry.store) ? [last.argument?.type === "SequenceExpression" ? last : entry.store] : [];
  return { guard, test: guard.test, onHit, onMiss: [...missed.slice(0, -1), ...stored], lastReturn: last };
}

function giveTheSame(tree: SyntaxTree, entry: MemoEntry, hit?: AnyNode | null, miss?: AnyNode | null): boolean {
  const lookedUp = [...(hit ? descendants(hit) : [])]
    .map((node) => tree.variableOf(node))
    .filter((variable) => entry.isRead(entry.lookUpOf(variable) ?? tree.program));
  const stored = entry.copies.filter((variable) => !isWrittenAfter(variable, entry.store));
  return entry.resultOf(hit, lookedUp) === entry.resultOf(miss, stored);
}

function isWrittenAfter({ references }: Variable, store: AnyNode): boolean {
  return references.some((reference) => reference.isWrite() && (reference.identifier as AnyNode).start >= store.end);
}

function statementsOf(node: AnyNode): AnyNode[] {
  return node.type === "BlockStatement" ? node.body.filter(({ type }) => type !== "EmptyStatement") : [node];
}

/** The statements and yields inside `root` that take control, or a value, out of it. */
function exitsOf(tree: SyntaxTree, root: AnyNode): AnyNode[] {
  return [...descendants(root)].filter((node) => {
    const isJump = /^(Break|Continue)Statement$/.test(node.type);
    if (!isJump && !/^(ReturnStatement|YieldExpression|ThrowStatement)$/.test(node.type)) return false;
    const within = [...tree.ancestorsOf(node)].filter((above) => contains(root, above));
    return !within.some((above) => isFunction(above) || (isJump && /^(For|While|DoWhile|Switch)/.test(above.type)));
  });
}

/** Whether a variable from outside the miss holds only the memo's value, as `let found = memo.get(key)` does. */
function isResultVariable(tree: SyntaxTree, entry: MemoEntry, fill: Fill, variable: Variable): boolean {
  if (variable.defs[0]?.type !== "Variable" || !entry.copies.includes(variable)) return false;
  return variable.references.every((reference) => {
    const name = reference.identifier as AnyNode;
    if (!reference.isWrite()) return true;
    if (fill.onMiss.some((part) => contains(part, name))) return name.start < entry.store.end;
    const value = reference.writeExpr as AnyNode | null;
    const isEmpty = reference.init && /^(null|undefined|void 0)$/.test(tree.textOf(value ?? name));
    return isEmpty || (!!value && entry.isRead(value));
  });
}

/** Two places may fill one table only with the same code. */
function areAlike(tree: SyntaxTree, memos: readonly Memo[]): boolean {
  const codeOf = ({ entry, onMiss }: Memo): string =>
    [entry.readingCode, ...onMiss.map((node) => tree.textOf(node))].join();
  const [first] = memos;
  const hasLocals = [...descendants(first.entry.value)].some((node) => {
    return tree.variableOf(node)?.defs[0]?.type === "Variable";
  });
  return memos.every((memo) => memo.guard === first.guard || (!hasLocals && codeOf(memo) === codeOf(first)));
}

function isOnlyUsedBy(tree: SyntaxTree, memos: readonly Memo[], uses: readonly Use[]): boolean {
  const { path, key, target } = memos[0].entry;
  const mentions = uses.flatMap((use) => {
    let node: AnyNode | undefined = startsWith(use.path, path) ? use.node : undefined;
    for (let depth = use.path.length; node && depth > path.length; depth--) {
      node = node.type === "MemberExpression" ? node.object : undefined;
    }
    if (!node || !/^(Identifier|MemberExpression|ThisExpression)$/.test(node.type)) return [];
    // A copy of a lazy variable holds its value. A copy of a table is the table, and its own uses are listed.
    if (!key) return use.isIndirect && tree.textOf(node) !== tree.textOf(target) ? [] : [node];
    const isTraced = use.node === node && (use.isFollowed || use.kind === "write");
    return isTraced ? [] : [node];
  });
  const isAccountedFor = (mention: AnyNode): boolean => memos.some((memo) => belongsTo(tree, memo, mention));
  const isSeenWhole = uses.some(
    (use) => use.path.length < path.length && startsWith(path, use.path) && lists(tree, use),
  );
  return !isSeenWhole && mentions.every(isAccountedFor) && memos.every((memo) => isValueUsed(tree, memo, mentions));
}

/** Whether the use lists an object's properties. */
function lists(tree: SyntaxTree, { node }: Use): boolean {
  const parent = tree.parentOf(node);
  if (parent.type === "CallExpression" && parent.callee !== node)
    return /^(Object|JSON)\./.test(tree.textOf(parent.callee));
  return (
    /^(SpreadElement|ForInStatement)$/.test(parent.type) ||
    (parent.type === "BinaryExpression" && parent.operator === "in")
  );
}

/** What is filled and never read is meant for the driver, or records what was seen for the sake of a miss's effects. */
function isValueUsed(tree: SyntaxTree, memo: Memo, mentions: readonly AnyNode[]): boolean {
  const { entry, guard, onMiss, lastReturn } = memo;
  const { value, key, target } = entry;
  const isMark = /^(Literal|UnaryExpression)$/.test(value.type) && !Reflect.get(value, "regex");
  const isKey = key !== undefined && tree.textOf(key) === tree.textOf(value);
  if ((isMark || isKey) && onMiss.length > 1) return false;
  // One method may fill a field for the others.
  if (!key && !isMark && rootOf(target).type === "ThisExpression") return true;
  if (guard.type !== "IfStatement" && !isDiscarded(tree, guard)) return true;
  if (lastReturn?.type === "ReturnStatement" && lastReturn.argument) return true;
  return [...mentions, ...entry.copies.flatMap(mentionsOf)].some((mention) => isSureToFollow(tree, guard, mention));
}

function belongsTo(tree: SyntaxTree, memo: Memo, mention: AnyNode): boolean {
  const { entry, test, onHit, onMiss, lastReturn } = memo;
  if (mention === entry.target || (test && contains(test, mention))) return true;
  const nearby = [mention, ...tree.ancestorsOf(mention)].slice(0, 3);
  const access = nearby.find((node) => entry.isRead(node) || entry.isPresenceTest(node));
  if (!access) return false;
  if ([onHit, lastReturn, ...onMiss].some((part) => part && contains(part, access))) return true;
  if (isSureToFollow(tree, memo.guard, access)) return true;

  const parent = tree.parentOf(access);
  const name = parent.type === "VariableDeclarator" ? parent.id : parent.type === "AssignmentExpression" && parent.left;
  const variable = name ? tree.variableOf(name) : undefined;
  if (!variable || entry.lookUpOf(variable) !== access) return false;
  return mentionsOf(variable).every((use) => {
    if (use === name || [test, onHit, lastReturn, ...onMiss].some((part) => part && contains(part, use))) return true;
    return entry.copies.includes(variable) && isSureToFollow(tree, memo.guard, use);
  });
}

/** Whether `later` can only run after `earlier` has. */
export function isSureToFollow(tree: SyntaxTree, earlier: AnyNode, later: AnyNode): boolean {
  return later.start >= earlier.end && contains(blockOf(tree, earlier), later);
}

/** The largest piece of code that cannot run to its end without `node`. */
function blockOf(tree: SyntaxTree, node: AnyNode): AnyNode {
  let inner = node;
  for (const outer of tree.ancestorsOf(node)) {
    if (outer.type === "BlockStatement") return outer;
    const isFirst = Reflect.get(outer, "test") === inner || Reflect.get(outer, "left") === inner;
    if (isFunction(outer) || (/^(If|Conditional|Logical|Switch|For|While)/.test(outer.type) && !isFirst)) return inner;
    inner = outer;
  }
  return inner;
}
