// A process's locale is fixed when it starts, and a warm Lambda function serves many drivers. So where the driver's
// locale is not the workers', code that uses the default locale is rewritten to use stand-ins in its own scope.
import type { AnyNode } from "acorn";
import { LOCALE_METHODS, localeToShip } from "../../plan/environment.ts";
import { localeStandInsCode } from "../../plan/locale-stand-ins.ts";
import { descendants, keyOf, parseScript, type SyntaxTree } from "./syntax-tree.ts";

interface Edit {
  readonly start: number;
  readonly end: number;
  readonly text: string;
}

type Member = AnyNode & { type: "MemberExpression" };

/** The name under which rewritten code finds the worker's `LocaleStandIns`. */
export const LOCALE_STAND_INS = "$hibanaLocale";
const MAKE_STAND_INS = "$hibanaMakeLocale";

const MENTIONS_LOCALE = new RegExp(`\\b(Intl|${[...LOCALE_METHODS.keys()].join("|")})\\b`);
/** What may stand between an object and the dot or bracket after it. */
const GAP = /(?:[\s)]|\/\/.*|\/\*[\s\S]*?\*\/)*/y;

/** Whether the node reads a method such as `toLocaleString`, or `globalThis.Intl`. */
export function readsLocaleMember(tree: SyntaxTree, node: AnyNode): node is Member {
  if (node.type !== "MemberExpression" || node.object.type === "Super") return false;
  const name = keyOf(node.property, node.computed) ?? "";
  const isWanted = name === "Intl" ? /^global(This)?$/.test(tree.textOf(node.object)) : LOCALE_METHODS.has(name);
  const parent = tree.parentOf(node);
  return isWanted && !(parent.type === "AssignmentExpression" && parent.left === node);
}

/** Turns `x.toLocaleString` into `$hibanaLocale.on(x, "toLocaleString").toLocaleString`. */
export function localeEdits(tree: SyntaxTree, members: readonly Member[]): Edit[] {
  if (members.length === 0 || !localeToShip()) return [];
  return members.flatMap((member) => {
    const { start, object } = member;
    const name = keyOf(member.property, member.computed);
    if (name === "Intl") return [{ start: object.start, end: object.end, text: LOCALE_STAND_INS }];
    GAP.lastIndex = object.end;
    const end = object.end + (GAP.exec(tree.source)?.[0].length ?? 0);
    // The new parentheses end an optional chain, so it has to be taken up again after them.
    const resumption = member.optional || !isOptionalChain(object) ? "" : member.computed ? "?." : "?";
    return [
      { start, end: start, text: ` ${LOCALE_STAND_INS}.on(` },
      { start: end, end, text: `,"${name}")${resumption}` },
    ];
  });
}

/** A bundle of packages, rewritten in the same way. A worker gives it `localeStandIns`. */
export function withDriverLocale(bundle: string): string {
  const locale = MENTIONS_LOCALE.test(bundle) && localeToShip();
  if (!locale) return bundle;
  const tree = parseScript(bundle, false);
  const standIns = `const ${LOCALE_STAND_INS}=localeStandIns(${JSON.stringify(locale)}),{Intl}=${LOCALE_STAND_INS};`;
  return `${standIns}(()=>{${edited(bundle, editsOfAll(tree))}\n})()`;
}

/** One file of a package, rewritten in the same way. It makes its own stand-ins, and keeps its line numbers. */
export function fileWithDriverLocale(source: string): string {
  const locale = MENTIONS_LOCALE.test(source) && localeToShip();
  const tree = locale && (tryParse(source, true) ?? tryParse(source, false));
  if (!locale || !tree) return source;
  const edits = editsOfAll(tree);
  const usesIntl = tree.freeIdentifiers.some(({ name }) => name === "Intl");
  if (edits.length === 0 && !usesIntl) return source;
  // A directive, such as "use strict", counts only before the first statement.
  const { start } = tree.program.body.find((statement) => !("directive" in statement)) as AnyNode;
  const text = `;let ${LOCALE_STAND_INS}=${MAKE_STAND_INS}()${usesIntl ? `,{Intl}=${LOCALE_STAND_INS}` : ""};`;
  const maker = `function ${MAKE_STAND_INS}(){return ${localeStandInsCode(locale)}}`;
  return `${edited(source, [{ start, end: start, text }, ...edits])}\n${maker}\n`;
}

/** A package may hold files that Node could not run, such as its sources in JSX. */
function tryParse(source: string, isModule: boolean): SyntaxTree | undefined {
  try {
    return parseScript(source, isModule);
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

function editsOfAll(tree: SyntaxTree): Edit[] {
  const members = [...descendants(tree.program)].filter((node) => readsLocaleMember(tree, node));
  return localeEdits(tree, members);
}

function edited(source: string, edits: readonly Edit[]): string {
  let code = "";
  let copied = 0;
  for (const { start, end, text } of edits.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    code += source.slice(copied, start) + text;
    copied = end;
  }
  return code + source.slice(copied);
}

function isOptionalChain(node: AnyNode): boolean {
  if (node.type === "MemberExpression") return node.optional || isOptionalChain(node.object);
  return node.type === "CallExpression" && (node.optional || isOptionalChain(node.callee));
}
