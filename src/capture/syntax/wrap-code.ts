import { isPrimitive } from "../../plan/pure-calls.ts";
import { CLASS_HOOKS, type Code, DATE_HOOK, MEMO_HOOK, SPLIT_HOOK, SPREAD_HOOK } from "../../plan/shipped-graph.ts";
import type { Edit } from "../classes/class-source.ts";
import type { Located } from "../runtime/closure.ts";
import { advance } from "../runtime/scripts.ts";
import { frameName, type Shift } from "../runtime/source-maps.ts";
import { dateEdits } from "./date-edits.ts";
import { localeEdits } from "./locale-edits.ts";
import { splitEdits } from "./split-edits.ts";
import { spreadEdits } from "./spread-edits.ts";

/** Takes the place of the keyword in `import(...)`, and is as long. */
export const IMPORT_STAND_IN = "$imp0r";

const VALUES = "$hibanaValues";
/** The parameters of the generator. It declares none after the last that it uses. */
export const HOOKS: readonly string[] = [CLASS_HOOKS, MEMO_HOOK, SPLIT_HOOK, SPREAD_HOOK, DATE_HOOK];

type Wrapped = Omit<Code, "readOnlyNames">;

/** Puts the user's code in a generator that declares `names`. Every line keeps its number. */
export function wrapCode(
  code: Located,
  names: readonly string[],
  edits: readonly Edit[],
  renewedNames: readonly string[],
  isUsualNumber: boolean,
): Wrapped {
  const needed = [...edits, ...commonEdits(code)];
  const plain = wrapEdited(code, names, needed, renewedNames);
  // A node inside a part that is replaced goes with that part.
  const nodes = code.facts.rewritable.filter(
    (node) => !needed.some(({ start, end }) => start < node.end && node.start < end),
  );
  const isCapturedPrimitive = (name: string): boolean => {
    const found = names.includes(name) && !isWritten(code, name) ? code.lookUp(name) : undefined;
    return typeof found === "object" && isPrimitive(found.value);
  };
  const dates = dateEdits(code.facts.tree, nodes, isCapturedPrimitive);
  // Where two edits meet, the comparison is outside a call and inside a spread.
  const rewrites = [
    ...dates.edits,
    ...splitEdits(code.facts.tree, nodes, names, isUsualNumber),
    ...spreadEdits(code.facts.tree, nodes),
  ];
  if (rewrites.length === 0) return plain;
  const rewritten = wrapEdited(code, names, [...needed, ...rewrites], renewedNames, dates.declarations);
  return { ...rewritten, plainSource: plain.source };
}

function isWritten({ facts }: Located, name: string): boolean {
  return facts.free.get(name)?.some(({ kind, path }) => kind === "write" && path.length === 0) ?? false;
}

function wrapEdited(
  code: Located,
  names: readonly string[],
  edits: readonly Edit[],
  renewedNames: readonly string[],
  helpers: readonly string[] = [],
): Wrapped {
  const { facts, position } = code;
  const { text, shifts } = applyEdits(code, edits);

  const declarations = names.map((name, index) => {
    return `${isWritten(code, name) || renewedNames.includes(name) ? "let" : "const"} ${name}=${VALUES}[${index}];`;
  });
  declarations.push(...helpers);
  if (renewedNames.length > 0) declarations.push(`for(;;)[${renewedNames}]=yield`);
  const [open, close] = facts.isMethod ? ["({", "})"] : ["(", ")"];
  const hooks = HOOKS.slice(0, 1 + HOOKS.findLastIndex((hook) => hook === CLASS_HOOKS || text.includes(hook))).join();
  // Two yields, because V8 names an anonymous function after a variable that its statement declares.
  const prefix = `(function*(${hooks}){${code.isStrict ? '"use strict";' : ""}yield${open}`;
  return {
    source: `${prefix}${text}${close};const ${VALUES}=yield;${declarations.join("")}})`,
    names,
    renewedNames,
    site: {
      filename: frameName(code.scriptId, shifts),
      lineOffset: position.line,
      columnOffset: position.column - prefix.length,
    },
  };
}

/** The offsets between which wrapped source holds the user's code. */
export function wrappedSpan(source: string): { start: number; end: number } {
  return { start: source.indexOf("yield(") + "yield(".length, end: source.lastIndexOf(`);const ${VALUES}=`) };
}

function commonEdits({ facts }: Located): Edit[] {
  const edits = facts.dynamicImports.map(({ start }) => ({
    start,
    end: start + "import".length,
    text: IMPORT_STAND_IN,
  }));
  for (const { start, end } of facts.coverageCounters) edits.push({ start, end, text: "0" });
  edits.push(...localeEdits(facts.tree, facts.localeMembers));
  const method = facts.tree.parentOf(facts.node);
  // The property's real key travels with the object that holds it.
  if (method.type === "Property" && method.computed)
    edits.push({ start: method.key.start, end: method.key.end, text: "0" });
  return edits;
}

/** The edits' offsets are those of the code's syntax tree. */
export function applyEdits({ facts, position }: Located, edits: readonly Edit[]): { text: string; shifts: Shift[] } {
  const original = facts.text;
  const ownEdits = edits.map(({ text, start, end }) => ({ text, start: start - facts.start, end: end - facts.start }));
  const shifts: Shift[] = [];
  let text = "";
  let copied = 0;
  for (const edit of ownEdits.sort((a, b) => a.start - b.start || a.end - b.end)) {
    const [firstLine, ...otherLines] = original.slice(edit.start, edit.end).replace(/[^\n]/g, " ").split("\n");
    text += original.slice(copied, edit.start) + [edit.text.padEnd(firstLine.length), ...otherLines].join("\n");
    copied = edit.end;
    const length = edit.text.length - firstLine.length;
    if (length > 0 && otherLines.length === 0) shifts.push({ ...advance(position, original, edit.end), length });
  }
  return { text: text + original.slice(copied), shifts };
}
