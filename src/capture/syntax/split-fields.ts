// Most code takes a few fields of a split line, and often only to make numbers of them. Where nothing else can see the
// array, a worker need not cut out the other fields, and can read the numbers straight from the line.
import type { AnyNode } from "acorn";
import { ALL_FIELDS, LAST_FIELD_BIT } from "../../plan/shipped-graph.ts";
import { isInWith, isReassigned, memberNameOf, mentionsOf, type SyntaxTree } from "./syntax-tree.ts";
import { isAssigned } from "./uses.ts";

/** What code does with the fields of a line. Each mask has a bit for each field. */
export interface FieldUses {
  /** How many of the first fields must be found, or `ALL_FIELDS`. */
  count: number;
  texts: number;
  /** These fields are only converted to numbers, so a number will do for each. */
  numbers: number;
}

/** A worker makes room for every field up to the last that is used, so a larger index is taken as unknown. */
const MOST_FIELDS = 1024;

/** The result is undefined unless every use of the array that `call` gives is known. */
export function fieldUsesOf(tree: SyntaxTree, call: AnyNode, isUsualNumber: boolean): FieldUses | undefined {
  const finder = new UseFinder(tree, isUsualNumber);
  if (!finder.follow(call)) return undefined;
  const { count, texts, numbers } = finder.uses;
  return { count, texts, numbers: numbers & ~texts };
}

class UseFinder {
  readonly uses: FieldUses = { count: 0, texts: 0, numbers: 0 };
  readonly #tree: SyntaxTree;
  readonly #isUsualNumber: boolean;

  constructor(tree: SyntaxTree, isUsualNumber: boolean) {
    this.#tree = tree;
    this.#isUsualNumber = isUsualNumber;
  }

  follow(call: AnyNode): boolean {
    const parent = this.#tree.parentOf(call);
    if (parent.type !== "VariableDeclarator") return this.#noteRead(call);
    if (parent.id.type === "ArrayPattern") return this.#notePattern(parent.id);
    return this.#mentionsOf(parent.id)?.every((mention) => this.#noteRead(mention)) ?? false;
  }

  #notePattern({ elements }: AnyNode & { type: "ArrayPattern" }): boolean {
    for (const [index, element] of elements.entries()) {
      if (element?.type === "RestElement") return false;
      if (element) this.#note(index, this.#mentionsOf(element)?.every((node) => this.#isConverted(node)) ?? false);
    }
    return true;
  }

  /** Knows `array[index]`, `array.length` and `array.map(Number)`. */
  #noteRead(array: AnyNode): boolean {
    const tree = this.#tree;
    const member = tree.parentOf(array);
    if (member.type !== "MemberExpression" || member.object !== array || member.optional) return false;
    const user = tree.parentOf(member);
    if (user.type === "CallExpression" && user.callee === member) {
      const mapsToNumbers =
        memberNameOf(member) === "map" && user.arguments.length === 1 && this.#isNumber(user.arguments[0]);
      if (mapsToNumbers) this.#note(undefined, true);
      return mapsToNumbers;
    }
    if (user.type === "TaggedTemplateExpression" || user.type === "ChainExpression" || isAssigned(tree, member))
      return false;
    const { property, computed } = member;
    if (memberNameOf(member) === "length") this.uses.count = ALL_FIELDS;
    else if (computed) this.#note(indexOf(property), this.#isConverted(member));
    else return false;
    return true;
  }

  /** An index that is not known may be any. */
  #note(index: number | undefined, isConverted: boolean): void {
    const { uses } = this;
    uses[isConverted ? "numbers" : "texts"] |= index === undefined ? -1 : 1 << Math.min(index, LAST_FIELD_BIT);
    uses.count = index === undefined || uses.count === ALL_FIELDS ? ALL_FIELDS : Math.max(uses.count, index + 1);
  }

  #mentionsOf(declared: AnyNode): AnyNode[] | undefined {
    const variable = declared.type === "Identifier" ? this.#tree.variableOf(declared) : undefined;
    return variable && !isReassigned(variable) ? mentionsOf(variable) : undefined;
  }

  #isConverted(node: AnyNode): boolean {
    const parent = this.#tree.parentOf(node);
    if (parent.type === "UnaryExpression") return parent.operator === "+";
    return parent.type === "CallExpression" && parent.arguments[0] === node && this.#isNumber(parent.callee);
  }

  #isNumber(node: AnyNode): boolean {
    if (!this.#isUsualNumber || node.type !== "Identifier" || node.name !== "Number") return false;
    // Outside strict mode, a function that is declared in a block is seen outside it too.
    return !this.#tree.variables.some(({ name }) => name === "Number") && !isInWith(this.#tree, node);
  }
}

function indexOf(property: AnyNode): number | undefined {
  const value = property.type === "Literal" ? property.value : undefined;
  return typeof value === "number" && Number.isInteger(value) && value < MOST_FIELDS ? value : undefined;
}
