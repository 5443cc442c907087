// Edits the code of memos, so that a worker can check what their text cannot show.
import type { AnyNode } from "acorn";
import { MEMO_HOOK } from "../../plan/shipped-graph.ts";
import type { Edit } from "../classes/class-source.ts";
import { declaredIn } from "../syntax/memo-key.ts";
import { type Memo, startsWith } from "../syntax/memos.ts";
import { mentionsOf, type SyntaxTree, splitPath, type Variable } from "../syntax/syntax-tree.ts";
import { type HeldMemo, insertion, MemoKeyEdits } from "./memo-key-edits.ts";

/** Each group has the memos of one value. */
export function memoEdits(tree: SyntaxTree, groups: readonly (readonly HeldMemo[])[]): Edit[] {
  const memos = groups.flat();
  const keys = new MemoKeyEdits(tree);
  keys.addMemos(memos);
  const watched = groups.flatMap((group) => group.filter(({ memo }) => !holdsMemo(memo, group)));
  const undoing = memos.map((held) => undoEdits(tree, held, keys));
  return keys.within([
    ...undoing.flatMap(([opening]) => opening ?? []),
    ...watched.flatMap((held) => watchEdits(held, keys)),
    ...undoing.flatMap(([, closing]) => closing ?? []),
  ]);
}

function holdsMemo({ entry }: Memo, others: readonly HeldMemo[]): boolean {
  return others.some(({ memo: { entry: other } }) => {
    return startsWith(other.path, entry.path) && (other.path.length > entry.path.length || (other.key && !entry.key));
  });
}

/** Shows each memoized value to the worker, which then watches it for changes. */
function watchEdits({ memo, holder }: HeldMemo, keys: MemoKeyEdits): Edit[] {
  const { entry, onMiss } = memo;
  const { root, path } = splitPath(entry.target);
  const name = JSON.stringify([root.type === "Identifier" ? root.name : "this", ...path].join("."));
  const rest = holder ? `,${name},${holder})` : `,${name})`;
  const last = onMiss.at(-1) as AnyNode;
  if (last.start < entry.store.end || !isStatementOrDeclaration(last)) {
    return [insertion(entry.value.start, ` ${MEMO_HOOK}((`), insertion(entry.value.end, `)${rest}`)];
  }
  // The miss goes on building the value after it has stored it.
  return [insertion(last.end, `;${MEMO_HOOK}(${accessCode(memo, keys).read}${rest};`)];
}

/** A miss that throws after its store takes the value out again, or the next call would find it half built. */
function undoEdits(tree: SyntaxTree, { memo, holder }: HeldMemo, keys: MemoKeyEdits): Edit[] {
  const { entry, onMiss, lastReturn } = memo;
  const last = onMiss.at(-1) as AnyNode;
  const goesOn = /[^\s;)]/.test(tree.source.slice(entry.store.end, last.end));
  if (!goesOn || !isStatementOrDeclaration(last)) return [];
  const [start, end] = [onMiss[0].start, (lastReturn ?? last).end];
  // A block would hide such a variable from the code around it.
  const isNamedOutside = tree.variables
    .filter((variable) => declaredIn(onMiss)(variable) && !isVar(variable))
    .some((variable) => mentionsOf(variable).some((mention) => mention.start < start || mention.end > end));
  if (isNamedOutside) return [];
  const { read, restore } = accessCode(memo, keys);
  const undo = `${MEMO_HOOK}.undoer(()=>${read},($hibanaWas)=>${restore}${holder ? `,${holder}` : ""})`;
  return [
    insertion(start, `{const $hibanaUndo=${undo};try{`),
    insertion(end, "}catch($hibanaError){$hibanaUndo();throw $hibanaError}}"),
  ];
}

/** Code that reads the entry, and code that gives it back the value `$hibanaWas`. */
function accessCode({ entry }: Memo, keys: MemoKeyEdits): { read: string; restore: string } {
  const target = keys.codeOf(entry.target);
  if (!entry.key) return { read: target, restore: `${target}=$hibanaWas` };
  const key = keys.codeOf(entry.key);
  if (!entry.isProperty) return { read: `${target}.get(${key})`, restore: `${target}.delete(${key})` };
  const read = `${target}[${key}]`;
  return { read, restore: `$hibanaWas===void 0?delete ${read}:${read}=$hibanaWas` };
}

function isVar({ defs }: Variable): boolean {
  return defs[0]?.parent?.type === "VariableDeclaration" && defs[0].parent.kind === "var";
}

function isStatementOrDeclaration({ type }: AnyNode): boolean {
  return /(Statement|Declaration)$/.test(type);
}
