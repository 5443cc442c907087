// A library object is made again from its inputs as they are now. Another file may have changed one since it was first made.
import { callsOf, enclosingFunction } from "../packages/package-set-up.ts";
import { MUTATOR, type Step, type Use } from "../syntax/uses.ts";
import { type Declaration, mayChange } from "./declarations.ts";
import { distantUsesOf, type Found } from "./distant-changes.ts";

/** A change to the `read` part of the input that the program makes after the declaration of `made`. */
export function findLaterInputChange(input: Declaration, read: readonly Step[], made: Declaration): Found | undefined {
  const isRead = (changed: readonly Step[]): boolean =>
    read.every((key, index) => !key || !changed[index] || key === changed[index]);
  for (const { script, use } of distantUsesOf(input, { all: true })) {
    const changed = use.kind === "call" ? use.path.slice(0, -1) : use.path;
    const change = { script, node: use.node };
    const isChange = changesData(use) && mayChange(script.tree, use, use.path.length > 0);
    if (isChange && isRead(changed) && runsAfter(change, made)) return change;
  }
  return undefined;
}

function changesData({ kind, path }: Use): boolean {
  return kind !== "call" || MUTATOR.test(path.at(-1) ?? "");
}

/** Whether the code, or a call that leads to it, follows the declaration, or stands in a file that imports it. */
function runsAfter(code: Found, { script: home, initializer, aliases }: Declaration): boolean {
  const declarer = enclosingFunction(home.tree, initializer);
  const waiting = new Map([[code.node, code.script]]);
  for (const [node, script] of waiting) {
    const within = enclosingFunction(script.tree, node);
    if (within === declarer) {
      const isImporter = aliases.some((alias) => alias.script === script);
      if (script === home ? node.start >= initializer.end : isImporter) return true;
    } else if (within) {
      for (const call of callsOf(script, within)) waiting.set(call.node, call.script);
    }
  }
  return false;
}
