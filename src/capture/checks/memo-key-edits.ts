// A table takes `1` and `"1"` for one key, and `${a}:${b}` may be the same text for other parts. Only a worker can tell,
// so such keys pass through its hook, which gives each its own entry.
import type { AnyNode } from "acorn";
import { MEMO_HOOK } from "../../plan/shipped-graph.ts";
import type { Edit } from "../classes/class-source.ts";
import { partsOfKey, rootOf } from "../syntax/memo-key.ts";
import { keysOf, type Memo } from "../syntax/memos.ts";
import {
  childrenOf,
  descendants,
  isFunction,
  isReassigned,
  mentionsOf,
  type SyntaxTree,
  splitPath,
  stringOf,
} from "../syntax/syntax-tree.ts";

/** A memo, with the code for the object that holds it if that may be a record. A record's fields are no memo. */
export interface HeldMemo {
  readonly memo: Memo;
  readonly holder?: string;
}

/** A call of the hook around a key. The other arguments are code, which may hold other keys. */
interface Wrapping {
  readonly method: "joined" | "property";
  readonly rest: () => readonly (string | undefined)[];
}

/** The calls of the hook around the keys of one piece of code. */
export class MemoKeyEdits {
  readonly #tree: SyntaxTree;
  /** Each key's calls, innermost first. */
  readonly #wrappings = new Map<AnyNode, Wrapping[]>();

  constructor(tree: SyntaxTree) {
    this.#tree = tree;
  }

  addMemos(memos: readonly HeldMemo[]): void {
    const tree = this.#tree;
    const scopeOf = ({ guard }: Memo): AnyNode => [...tree.ancestorsOf(guard)].find(isFunction) ?? guard;
    const accesses = memos.map(({ memo }) => memo.entry.keyMentionsIn(scopeOf(memo)));
    const accessKeys = new Set(accesses.flat());
    for (const [index, { memo, holder }] of memos.entries()) {
      const { key, target, isProperty } = memo.entry;
      const name = tree.textOf(rootOf(target));
      for (const joined of memo.usesPartsOfKey ? joinedKeysBehind(tree, keysOf(memo.entry)) : []) {
        // A look-up may spell the key out again.
        const spellings = [...descendants(scopeOf(memo))].filter((node) => {
          const isSame = node.type === joined.type && tree.textOf(node) === tree.textOf(joined);
          return isSame && tree.parentOf(node).type !== "TaggedTemplateExpression";
        });
        const mayRename = spellings.every((node) => isOnlyKey(tree, node, accessKeys));
        for (const node of spellings) this.addJoined(node, name, mayRename, holder);
      }
      if (!key || !isProperty || isText(tree, key)) continue;
      for (const node of accesses[index]) {
        this.#add(node, { method: "property", rest: () => [this.codeOf(target), holder] });
      }
    }
  }

  /** Does nothing unless the key is made by joining parts. With `mayRename`, only the memo's table sees the key. */
  addJoined(key: AnyNode, memoName: string, mayRename: boolean, holder?: string): void {
    const parts = codeOfParts(this.#tree, key);
    if (parts)
      this.#add(key, { method: "joined", rest: () => [parts, JSON.stringify(memoName), `${mayRename}`, holder] });
  }

  /** The node's text on one line, with its keys wrapped. */
  codeOf(node: AnyNode): string {
    return onOneLine(this.#tree, node, (inner, text) => this.#openingOf(inner) + text + this.#closingOf(inner));
  }

  /** The edits, ordered so that the `outer` ones go around the calls. */
  within(outer: readonly Edit[]): Edit[] {
    const outermostFirst = [...this.#wrappings.keys()].sort((a, b) => a.start - b.start || b.end - a.end);
    const openings = outermostFirst.map((node) => insertion(node.start, this.#openingOf(node)));
    const closings = outermostFirst.toReversed().map((node) => insertion(node.end, this.#closingOf(node)));
    return [...closings, ...outer, ...openings];
  }

  #add(node: AnyNode, wrapping: Wrapping): void {
    const known = this.#wrappings.get(node) ?? [];
    if (!known.some(({ method }) => method === wrapping.method)) this.#wrappings.set(node, [...known, wrapping]);
  }

  #openingOf(node: AnyNode): string {
    const wrappings = this.#wrappings.get(node) ?? [];
    return wrappings.reduce((inner, { method }) => ` ${MEMO_HOOK}.${method}((${inner}`, "");
  }

  #closingOf(node: AnyNode): string {
    const wrappings = this.#wrappings.get(node) ?? [];
    return wrappings.map(({ rest }) => `),${rest().filter(Boolean).join()})`).join("");
  }
}

export function insertion(at: number, text: string): Edit {
  return { start: at, end: at, text };
}

/** The joined keys among these keys, the variables that hold them, and their parts. */
function joinedKeysBehind(tree: SyntaxTree, keys: readonly AnyNode[]): AnyNode[] {
  const reached = new Set(keys);
  for (const key of reached) {
    const value = valueOfConstant(tree, key);
    if (value) reached.add(value);
    for (const part of partsOfKey(key)) reached.add(part);
  }
  return [...reached].filter((key) => codeOfParts(tree, key) !== undefined);
}

function valueOfConstant(tree: SyntaxTree, node: AnyNode): AnyNode | undefined {
  const variable = tree.variableOf(node);
  const declared = variable?.defs[0]?.node as AnyNode | undefined;
  if (!variable || isReassigned(variable) || declared?.type !== "VariableDeclarator") return undefined;
  return declared.id.type === "Identifier" ? (declared.init ?? undefined) : undefined;
}

function isText(tree: SyntaxTree, key: AnyNode): boolean {
  const value = valueOfConstant(tree, key) ?? key;
  return value.type === "TemplateLiteral" || codeOfParts(tree, value) !== undefined;
}

/** Whether the expression's value goes nowhere but into look-ups and stores. */
function isOnlyKey(tree: SyntaxTree, node: AnyNode, accessKeys: ReadonlySet<AnyNode>): boolean {
  const parent = tree.parentOf(node);
  const variable = parent.type === "VariableDeclarator" ? tree.variableOf(parent.id) : undefined;
  if (!variable) return accessKeys.has(node);
  return mentionsOf(variable).every((mention) => accessKeys.has(mention) || tree.parentOf(mention) === parent);
}

/** Code for an array of the parts that the key turns into text. They are evaluated a second time. */
function codeOfParts(tree: SyntaxTree, key: AnyNode): string | undefined {
  if (key.type === "ArrayExpression" || key.type === "ObjectExpression") return undefined;
  const parts = partsOfKey(key).filter((term) => stringOf(term) === undefined);
  const cannotRepeat = [...descendants(key)].some((node) => {
    // Statements may end at their line's end.
    if (node.type === "BlockStatement") return tree.textOf(node).includes("\n");
    return node.type === "AwaitExpression" || node.type === "YieldExpression";
  });
  if (parts.length === 0 || cannotRepeat) return undefined;
  const code = parts.map((part) => onOneLine(tree, part)).join();
  const isList = key.type === "CallExpression" && splitPath(key.callee).path.at(-1) === "join";
  return isList || (parts.length === 1 && parts[0].type === "ArrayExpression") ? code : `[${code}]`;
}

/** An expression's code without line breaks, so that the lines after an edit keep their numbers. */
function onOneLine(tree: SyntaxTree, node: AnyNode, wrap = (_node: AnyNode, text: string): string => text): string {
  if (node.type === "Literal" || node.type === "TemplateElement") {
    return wrap(
      node,
      tree.textOf(node).replace(/\\?\r?\n/g, (lineEnd) => (lineEnd.startsWith("\\") ? "" : "\\n")),
    );
  }
  const between = (start: number, end: number): string =>
    tree.source.slice(start, end).replace(/\/\*[\s\S]*?\*\/|\/\/.*|[\r\n]/g, " ");
  let [text, copied] = ["", node.start];
  for (const child of childrenOf(node).sort((a, b) => a.start - b.start)) {
    // A shorthand property has two nodes in one place.
    if (child.start < copied) continue;
    text += between(copied, child.start) + onOneLine(tree, child, wrap);
    copied = child.end;
  }
  return wrap(node, text + between(copied, node.end));
}
