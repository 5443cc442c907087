// Recognizes the ways in which code stores, reads and asks for one entry of a memo.
import type { AnyNode } from "acorn";
import { childrenOf, descendants, keyOf, type SyntaxTree, type Variable } from "./syntax-tree.ts";
import type { Step, Use } from "./uses.ts";

const NOTHING = /^(undefined|null|void0|["']u(ndefined)?["'])$/;
const OWN_KEY_TEST = /^(Object\.hasOwn|Reflect\.has|.*\.hasOwnProperty\.call)$/;

/** One place that code fills: `memo.get(key)`, `memo[key]`, a variable or a field. */
export class MemoEntry {
  /** The assignment, or the call of `set`. */
  readonly store: AnyNode;
  readonly value: AnyNode;
  /** The table, or the variable or field itself when there is no key. */
  readonly target: AnyNode;
  readonly key: AnyNode | undefined;
  /** The steps from the captured value to `target`. */
  readonly path: readonly Step[];
  /** An expression that reads the entry. */
  readonly readingCode: string;
  readonly #tree: SyntaxTree;

  private constructor(tree: SyntaxTree, use: Use, value: AnyNode, key: AnyNode | undefined) {
    const { node, path, kind } = use;
    this.#tree = tree;
    this.store = tree.parentOf(node);
    this.value = value;
    this.key = key;
    this.target = key && node.type === "MemberExpression" ? node.object : node;
    this.path = key ? path.slice(0, -1) : path;
    this.readingCode =
      key && kind === "call" ? `${tree.textOf(this.target)}.get(${tree.textOf(key)})` : tree.textOf(node);
  }

  /** The entry that this use fills, if it fills one. */
  static filledBy(tree: SyntaxTree, use: Use): MemoEntry | undefined {
    const { node, kind, path } = use;
    const store = tree.parentOf(node);
    if (kind === "call" && path.at(-1) === "set" && store.type === "CallExpression" && store.arguments.length === 2) {
      return new MemoEntry(tree, use, store.arguments[1], store.arguments[0]);
    }
    if (kind !== "write" || store.type !== "AssignmentExpression" || !/^(\?\?|\|\|)?=$/.test(store.operator)) {
      return undefined;
    }
    const key = node.type === "MemberExpression" && path.at(-1) === undefined ? node.property : undefined;
    return new MemoEntry(tree, use, store.right, key);
  }

  /** Whether the table holds its entries as properties. */
  get isProperty(): boolean {
    return this.store.type === "AssignmentExpression";
  }

  /** The key in the store, and in each read and presence test inside `scope`. */
  keyMentionsIn(scope: AnyNode): AnyNode[] {
    const accesses = [...descendants(scope)].filter(
      (node) => node === this.store || this.isRead(node) || this.isPresenceTest(node),
    );
    return accesses.flatMap((access) => {
      if (access.type === "MemberExpression") return this.#isKey(access.property) ? access.property : [];
      if (access.type === "BinaryExpression") return access.left;
      return (access.type === "CallExpression" && access.arguments.find((argument) => this.#isKey(argument))) || [];
    });
  }

  /** Whether the expression gives what the entry holds. */
  isRead(node: AnyNode): boolean {
    if (compact(this.#tree.textOf(node)) === compact(this.readingCode)) return true;
    // This is `memo.set(key, value).get(key)`.
    if (node.type !== "CallExpression" || node.callee.type !== "MemberExpression") return false;
    return node.callee.object === this.store && methodOf(node) === "get" && this.#isKey(node.arguments[0]);
  }

  /** Whether the expression asks if the table has the key. */
  isPresenceTest(node: AnyNode): boolean {
    if (node.type === "BinaryExpression") {
      return node.operator === "in" && this.#isKey(node.left) && this.#isTarget(node.right);
    }
    if (node.type !== "CallExpression" || node.callee.type !== "MemberExpression") return false;
    const [first, second] = node.arguments;
    if (OWN_KEY_TEST.test(this.#tree.textOf(node.callee))) return this.#isTarget(first) && this.#isKey(second);
    return /^has(OwnProperty)?$/.test(methodOf(node)) && this.#isTarget(node.callee.object) && this.#isKey(first);
  }

  /** Whether a true `test` means a hit or a miss. The result is undefined when it asks anything else. */
  meaningOf(test: AnyNode): "hit" | "miss" | undefined {
    const opposite = (inner: AnyNode) =>
      (({ hit: "miss", miss: "hit", none: undefined }) as const)[this.meaningOf(inner) ?? "none"];
    if (this.isRead(test) || this.isPresenceTest(test)) return "hit";
    switch (test.type) {
      case "Identifier": {
        const lookUp = this.lookUpOf(this.#tree.variableOf(test));
        return lookUp && this.meaningOf(lookUp);
      }
      case "AssignmentExpression":
        return test.operator === "=" && this.isRead(test.right) ? "hit" : undefined;
      case "UnaryExpression":
        if (test.operator === "typeof") return this.meaningOf(test.argument);
        return test.operator === "!" ? opposite(test.argument) : undefined;
      case "LogicalExpression":
        return this.meaningOf(test.left) === this.meaningOf(test.right) ? this.meaningOf(test.left) : undefined;
      case "BinaryExpression": {
        const isNothing = (side: AnyNode): boolean => NOTHING.test(compact(this.#tree.textOf(side)));
        const asked = isNothing(test.right) ? test.left : isNothing(test.left) ? test.right : undefined;
        if (!asked || !/^([!=]==?|[<>])$/.test(test.operator)) return undefined;
        // A minifier writes `typeof x > "u"` for `typeof x === "undefined"`.
        return /^[=>]/.test(test.operator) ? opposite(asked) : this.meaningOf(asked);
      }
      default:
        return undefined;
    }
  }

  /** The look-up that first sets a local variable, as in `let found = memo.get(key)`. */
  lookUpOf(variable: Variable | undefined): AnyNode | undefined {
    const first = variable?.references.find((reference) => reference.isWrite())?.writeExpr as AnyNode | undefined;
    const isLookUp = first && first.end <= this.store.start && (this.isRead(first) || this.isPresenceTest(first));
    return isLookUp ? first : undefined;
  }

  /** The local variables that hold the stored value once the store has run. */
  get copies(): Variable[] {
    const tree = this.#tree;
    const outer = tree.parentOf(this.store);
    const names = [this.value.type === "AssignmentExpression" ? this.value.left : this.value];
    if (this.store.type === "AssignmentExpression") {
      if (outer.type === "AssignmentExpression" && outer.operator === "=") names.push(outer.left);
      if (outer.type === "VariableDeclarator") names.push(outer.id);
    }
    return names.flatMap((name) => tree.variableOf(name) ?? []);
  }

  /** The expression's text, with one mark for all that stands for the stored value. A hit's must equal a miss's. */
  resultOf(node: AnyNode | null | undefined, holders: readonly (Variable | undefined)[]): string {
    if (!node) return "";
    const variable = this.#tree.variableOf(node);
    const isStore = node === this.store && node.type === "AssignmentExpression";
    if (isStore || this.isRead(node) || (variable && holders.includes(variable))) return "\0";
    if (node.type === "SequenceExpression") return this.resultOf(node.expressions.at(-1), holders);
    let [text, copied] = ["", node.start];
    for (const child of childrenOf(node).sort((a, b) => a.start - b.start)) {
      text += this.#tree.source.slice(copied, child.start) + this.resultOf(child, holders);
      copied = child.end;
    }
    return compact(text + this.#tree.source.slice(copied, node.end));
  }

  #isKey(node: AnyNode | undefined): boolean {
    return !!node && !!this.key && compact(this.#tree.textOf(node)) === compact(this.#tree.textOf(this.key));
  }

  #isTarget(node: AnyNode | undefined): boolean {
    return !!node && this.#tree.textOf(node) === this.#tree.textOf(this.target);
  }
}

function methodOf({ callee }: AnyNode & { type: "CallExpression" }): string {
  return (callee.type === "MemberExpression" && keyOf(callee.property, callee.computed)) || "";
}

/** Drops the spaces outside strings, and the `?` of an optional chain. */
function compact(text: string): string {
  return text.replace(/(["'`]).*?\1|\s+|\?(?=\.)/g, (match, quote) => (quote ? match : ""));
}
