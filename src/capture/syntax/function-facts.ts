import type { AnyNode, Identifier } from "acorn";
import { LRUCache } from "lru-cache";
import { droppedParts } from "../classes/class-source.ts";
import { mayCompareDates } from "./date-edits.ts";
import { readsLocaleMember } from "./locale-edits.ts";
import { isSplitCall } from "./split-edits.ts";
import { extendsSpread } from "./spread-edits.ts";
import {
  type ClassSyntax,
  contains,
  descendants,
  type FunctionSyntax,
  isCall,
  isFunction,
  keyOf,
  mentionsOf,
  parseScript,
  type SyntaxTree,
  stringOf,
} from "./syntax-tree.ts";
import { type Use, usesOf, usesOfPattern } from "./uses.ts";

export interface Obstacle {
  readonly node: AnyNode;
  readonly reason: string;
  readonly remedy: string;
}

const REMEMBERED_TEXTS = 4096;
const RANDOM_NAME =
  /^(random\w*|getRandomValues|now|hrtime|uptime|uuid\w*|v[147]|nanoid|shuffle|sample(Size)?|ObjectId)$/;
const COVERAGE_NAME = /^cov_[0-9a-z]+$/;
const CALL_THROUGH_OBJECT = "Call it through its object, as in x => object.method(x).";
export const FILES_REMEDY =
  "A worker has none of the driver's files. Read the file on the driver, and capture or broadcast its contents.";

export function isRandomName(name: string): boolean {
  return RANDOM_NAME.test(name);
}

/** All that the text of a function or class says by itself. */
export class FunctionFacts {
  readonly text: string;
  readonly tree: SyntaxTree;
  readonly node: FunctionSyntax | ClassSyntax;
  readonly isMethod: boolean;
  /** Where the text begins in `tree`. */
  readonly start: number;
  /** The names that it takes from outside, and what it does with each. */
  readonly free: Map<string, Use[]> = new Map();
  readonly thisUses: Use[];
  /** What a class or a named function does with its own name. */
  readonly selfUses: Use[];
  readonly propertyNames: Set<string> = new Set();
  readonly strings: Set<string> = new Set();
  readonly dynamicImports: (AnyNode & { type: "ImportExpression" })[] = [];
  /** Where it reads a member that depends on the default locale. */
  readonly localeMembers: (AnyNode & { type: "MemberExpression" })[] = [];
  /** The calls, literals and comparisons that a worker may have a quicker way to run. */
  readonly rewritable: AnyNode[] = [];
  /** What Istanbul adds to measure coverage: `cov_1a2b().s[0]++`. Workers leave them out. */
  readonly coverageCounters: AnyNode[] = [];
  /** Why it cannot be compiled apart from its surroundings. */
  obstacle: Obstacle | undefined;
  dependsOnStrictness = false;
  /** It calls something with a name such as `shuffle` or `now`. That is a hint about code that cannot be read. */
  looksRandom = false;
  hasAsyncCode = false;
  catchesErrors = false;
  /** It calls `format()` with no date, which makes an `Intl.DateTimeFormat` read the clock. */
  formatsNow = false;
  readonly #parameterUses: Use[][] = [];

  constructor(text: string) {
    this.text = text;
    ({ tree: this.tree, isMethod: this.isMethod } = parseAlone(text));
    this.start = this.isMethod ? 2 : 1;
    const nodes = [...descendants(this.tree.program)];
    this.node = nodes.find((node) => isOutermost(this.tree, node, this.isMethod)) as FunctionSyntax | ClassSyntax;

    const dropped = this.node.type === "ClassExpression" ? droppedParts(this.node) : [];
    const isKept = (node: AnyNode): boolean =>
      contains(this.node, node) && !dropped.some((part) => contains(part, node));
    const mentions = new Map<string, Identifier[]>();
    for (const identifier of this.tree.freeIdentifiers.filter(isKept)) {
      if (!mentions.get(identifier.name)?.push(identifier)) mentions.set(identifier.name, [identifier]);
    }
    for (const [name, identifiers] of mentions) {
      const counters = COVERAGE_NAME.test(name)
        ? identifiers.flatMap((identifier) => this.#counterAround(identifier) ?? [])
        : [];
      if (counters.length === identifiers.length) this.coverageCounters.push(...counters);
      else this.free.set(name, usesOf(this.tree, identifiers));
    }

    const ownNames = this.tree.variables.filter(
      ({ defs }) => defs[0]?.node === this.node && defs[0].type !== "Parameter",
    );
    this.selfUses = usesOf(this.tree, ownNames.flatMap(mentionsOf).filter(isKept));

    const kept = nodes.filter(isKept);
    const isThis = (node: AnyNode): boolean => node.type === "ThisExpression" || node.type === "Super";
    this.thisUses = usesOf(
      this.tree,
      kept.filter((node) => isThis(node) && this.#isOwn(node)),
    );
    for (const node of kept) this.#note(node);
  }

  get isArrow(): boolean {
    return this.node.type === "ArrowFunctionExpression";
  }

  get isClass(): boolean {
    return this.node.type === "ClassExpression";
  }

  parameterUses(position: number): Use[] {
    const parameter = isFunction(this.node) ? this.node.params[position] : undefined;
    this.#parameterUses[position] ??= parameter ? usesOfPattern(this.tree, parameter) : [];
    return this.#parameterUses[position];
  }

  /** Whether `this` or `arguments` at this node is the function's own, or for an arrow its surroundings'. */
  #isOwn(node: AnyNode): boolean {
    for (const above of this.tree.ancestorsOf(node)) {
      if (above === this.node) return true;
      if (/^(FunctionExpression|FunctionDeclaration|PropertyDefinition|StaticBlock)$/.test(above.type)) return false;
    }
    return false;
  }

  #counterAround(identifier: AnyNode): AnyNode | undefined {
    const outer = [...this.tree.ancestorsOf(identifier)].find(({ type }) => !/^(Call|Member)Expression$/.test(type));
    return outer?.type === "UpdateExpression" ? outer : undefined;
  }

  #note(node: AnyNode): void {
    this.dependsOnStrictness ||= dependsOnStrictness(this.tree, node);
    this.obstacle ??= this.#obstacleAt(node);
    const string = stringOf(node);
    if (string !== undefined) this.strings.add(string);
    if (node.type === "ImportExpression") this.dynamicImports.push(node);
    if (node.type === "MemberExpression") {
      const name = keyOf(node.property, node.computed) ?? "";
      this.propertyNames.add(name);
      const isClock = /^(globalThis\.)?(Date|performance|process)\./.test(this.tree.textOf(node));
      this.looksRandom ||= isRandomName(name) && !isClock && this.#isCalled(node);
      const parent = this.tree.parentOf(node);
      this.formatsNow ||= /^format(ToParts)?$/.test(name) && isCall(parent) && parent.arguments.length === 0;
    }
    if (isCall(node) && node.callee.type === "Identifier" && this.free.has(node.callee.name)) {
      this.looksRandom ||= isRandomName(node.callee.name);
    }
    this.hasAsyncCode ||= isFunction(node) && node.async;
    this.catchesErrors ||= node.type === "CatchClause";
    if (readsLocaleMember(this.tree, node)) this.localeMembers.push(node);
    if (isSplitCall(node) || extendsSpread(node) || mayCompareDates(this.tree, node)) this.rewritable.push(node);
  }

  #isCalled(node: AnyNode): boolean {
    const parent = this.tree.parentOf(node);
    return (isCall(parent) && parent.callee === node) || parent.type === "SequenceExpression";
  }

  #obstacleAt(node: AnyNode): Obstacle | undefined {
    if (node.type === "MetaProperty" && node.meta.name === "import") {
      return { node, reason: "reads import.meta", remedy: FILES_REMEDY };
    }
    if (node.type === "Super" && this.#isOwn(node))
      return { node, reason: "uses `super`", remedy: CALL_THROUGH_OBJECT };
    if (
      node.type === "PrivateIdentifier" &&
      ![...this.tree.ancestorsOf(node)].some(({ type }) => type === "ClassBody")
    ) {
      const remedy = `Copy the field to a const first. If this is a method: ${CALL_THROUGH_OBJECT}`;
      return { node, reason: `reads #${node.name} away from its class`, remedy };
    }
    if (node.type !== "Identifier") return undefined;
    if (node.name === "arguments" && this.isArrow && this.tree.variableOf(node) && this.#isOwn(node)) {
      return { node, reason: "reads the `arguments` of the function around it", remedy: "Copy them to a const first." };
    }
    if (node.name === "eval" && this.free.has("eval")) {
      return {
        node,
        reason: "calls eval, which hides the variables that it needs",
        remedy: "Use new Function instead.",
      };
    }
    return undefined;
  }
}

const remembered = new LRUCache<string, FunctionFacts>({
  max: REMEMBERED_TEXTS,
  memoMethod: (text) => new FunctionFacts(text),
});

export function factsOf(text: string): FunctionFacts {
  return remembered.memo(text);
}

export function textOf(fn: object): string {
  return Function.prototype.toString.call(fn);
}

export function isNative(fn: object): boolean {
  const text = textOf(fn);
  return text.length < 200 && /\{\s*\[native code\]\s*\}$/.test(text);
}

function parseAlone(text: string): { tree: SyntaxTree; isMethod: boolean } {
  try {
    return { tree: parseScript(`(${text})`, false), isMethod: false };
  } catch {
    return { tree: parseScript(`({${text}})`, false), isMethod: true };
  }
}

function isOutermost(tree: SyntaxTree, node: AnyNode, isMethod: boolean): boolean {
  const parent = tree.parentOf(node);
  if (isMethod) return parent.type === "Property" && parent.value === node;
  return parent.type === "ExpressionStatement";
}

function dependsOnStrictness(tree: SyntaxTree, node: AnyNode): boolean {
  switch (node.type) {
    case "ThisExpression":
    case "FunctionDeclaration":
    case "FunctionExpression":
      return true;
    case "AssignmentExpression":
      return !isLocalVariable(tree, node.left);
    case "UpdateExpression":
      return !isLocalVariable(tree, node.argument);
    case "UnaryExpression":
      return node.operator === "delete";
    default:
      return false;
  }
}

function isLocalVariable(tree: SyntaxTree, target: AnyNode): boolean {
  return tree.variableOf(target)?.defs[0]?.type === "Variable";
}
