// A key such as `${a}:${b}` stands for its parts only while no other parts give the same text. Only a worker can tell.
import type { AnyNode } from "acorn";
import { MEMO_HOOK } from "../../plan/shipped-graph.ts";
import type { Edit } from "../classes/class-source.ts";
import { partsOfKey } from "../syntax/memo-key.ts";
import type { Memo } from "../syntax/memos.ts";
import { descendants, isFunction, type SyntaxTree, splitPath, stringOf } from "../syntax/syntax-tree.ts";

interface JoinedKey {
  /** Code for an array of the parts. */
  readonly parts: string;
  /** The text between the parts. It is absent if their number may vary. */
  readonly separators?: string;
}

/** Wraps each joined key of the memos in a call that shows the worker its parts. `outer` edits go around those calls. */
export function withJoinedKeyEdits(tree: SyntaxTree, memos: readonly Memo[], outer: readonly Edit[]): Edit[] {
  const keys = new Map<AnyNode, { table: string; joined: JoinedKey }>();
  for (const { entry, guard } of memos) {
    const scope = [...tree.ancestorsOf(guard)].find(isFunction) ?? guard;
    const reached = new Set(entry.key ? [entry.key] : []);
    for (const key of reached) {
      const declared = tree.variableOf(key)?.defs[0]?.node as AnyNode | undefined;
      if (declared?.type === "VariableDeclarator" && declared.init) reached.add(declared.init);
      for (const part of partsOfKey(key)) reached.add(part);
      const joined = joinedKeyOf(tree, key);
      if (!joined) continue;
      // A look-up may spell the key out again.
      for (const node of descendants(scope)) {
        const isKey = node.type === key.type && tree.textOf(node) === tree.textOf(key);
        if (isKey && tree.parentOf(node).type !== "TaggedTemplateExpression") {
          keys.set(node, { table: tree.textOf(entry.target), joined });
        }
      }
    }
  }
  const insert = (at: number, text: string): Edit => ({ start: at, end: at, text });
  const outermostFirst = [...keys].sort(([a], [b]) => a.start - b.start || b.end - a.end);
  const openings = outermostFirst.map(([{ start }]) => insert(start, ` ${MEMO_HOOK}.key(`));
  const closings = outermostFirst.toReversed().map(([{ end }, { table, joined }]) => {
    return insert(end, `,${joined.parts},${JSON.stringify(table)},${JSON.stringify(joined.separators) ?? "null"})`);
  });
  return [...closings, ...outer, ...openings];
}

function joinedKeyOf(tree: SyntaxTree, key: AnyNode): JoinedKey | undefined {
  const terms = partsOfKey(key);
  const parts = terms.filter((term) => stringOf(term) === undefined);
  const code = parts.map((part) => `(${tree.textOf(part)})`).join();
  // The parts are evaluated a second time, and on the key's last line.
  const pauses = [...descendants(key)].some(({ type }) => type === "AwaitExpression" || type === "YieldExpression");
  if (parts.length === 0 || pauses || code.includes("\n")) return undefined;
  if (key.type === "CallExpression") return splitPath(key.callee).path.at(-1) === "join" ? { parts: code } : undefined;
  if (parts.length < 2) return undefined;
  if (key.type === "TemplateLiteral") {
    const between = key.quasis.slice(1, -1).map(({ value }) => value.cooked);
    return { parts: `[${code}]`, separators: between.join("") };
  }
  if (key.type !== "BinaryExpression") return undefined;
  return { parts: `[${code}]`, separators: terms.map((term) => stringOf(term) ?? "").join("") };
}
