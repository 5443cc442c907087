import { type AnyNode, type Identifier, type Options, type Program, parse } from "acorn";
import { analyze, type Scope, type ScopeManager, type Variable } from "eslint-scope";

export type FunctionSyntax = Extract<AnyNode, { params: unknown; generator: boolean }>;
export type ClassSyntax = Extract<AnyNode, { type: "ClassExpression" | "ClassDeclaration" }>;
export type CallSyntax = Extract<AnyNode, { type: "CallExpression" | "NewExpression" }>;
export type { Variable };

const PARENT = Symbol("parent");
const VARIABLE = Symbol("variable");

/** The links are kept on the nodes themselves: a bundle has a million of them, and a Map of that size is slow. */
type Linked = { type: string; [PARENT]?: AnyNode; [VARIABLE]?: Variable };

/** A function's text is parsed apart from its surroundings, so what they would allow is allowed. */
const LENIENT: Options = {
  ecmaVersion: "latest",
  ranges: true,
  checkPrivateFields: false,
  allowSuperOutsideMethod: true,
  allowImportExportEverywhere: true,
  allowReturnOutsideFunction: true,
};

/** Parsed code, with each node's parent and each name's declaration. */
export class SyntaxTree {
  readonly source: string;
  readonly program: Program;

  readonly #scopes: ScopeManager;

  constructor(source: string, program: Program) {
    this.source = source;
    this.program = program;
    const sourceType = program.sourceType === "module" ? "module" : "commonjs";
    // `optimistic` resolves names even in a scope that calls `eval`.
    this.#scopes = analyze(program as never, {
      ecmaVersion: 2026,
      sourceType,
      optimistic: true,
      fallback: "iteration",
    });
    for (const scope of this.#scopes.scopes) {
      for (const { identifier, resolved } of scope.references) (identifier as Linked)[VARIABLE] = resolved ?? undefined;
      for (const variable of scope.variables)
        for (const id of variable.identifiers) (id as Linked)[VARIABLE] = variable;
    }
    const waiting: AnyNode[] = [program];
    for (let node = waiting.pop(); node; node = waiting.pop()) {
      for (const child of childrenOf(node)) {
        (child as Linked)[PARENT] = node;
        waiting.push(child);
      }
    }
  }

  parentOf(node: AnyNode): AnyNode {
    return (node as Linked)[PARENT] ?? this.program;
  }

  *ancestorsOf(node: AnyNode): Generator<AnyNode> {
    for (let above = (node as Linked)[PARENT]; above; above = (above as Linked)[PARENT]) yield above;
  }

  textOf(node: AnyNode): string {
    return this.source.slice(node.start, node.end);
  }

  /** The result is undefined when the name is not declared in this code. */
  variableOf(identifier: AnyNode): Variable | undefined {
    return (identifier as Linked)[VARIABLE];
  }

  /** Each mention of a name that this code does not declare. */
  get freeIdentifiers(): Identifier[] {
    return (this.#scopes.globalScope?.through ?? []).map(({ identifier }) => identifier as Identifier);
  }

  get variables(): Variable[] {
    return this.#scopes.scopes.flatMap((scope) => scope.variables);
  }

  scopeAt(offset: number): Scope {
    let scope = this.#scopes.scopes[0];
    for (;;) {
      const inner = scope.childScopes.find(({ block }) => block === scope.block || covers(block as AnyNode, offset));
      if (!inner) return scope;
      scope = inner;
    }
  }

  /** What `name` means to code that begins at `offset`. */
  variableAt(name: string, offset: number): Variable | undefined {
    for (let scope: Scope | null = this.scopeAt(offset); scope; scope = scope.upper) {
      const variable = scope.set.get(name);
      if (variable) return variable;
    }
    return undefined;
  }
}

export function parseScript(source: string, isModule: boolean): SyntaxTree {
  return new SyntaxTree(source, parse(source, { ...LENIENT, sourceType: isModule ? "module" : "script" }));
}

function covers(node: AnyNode, offset: number): boolean {
  return node.start < offset && offset < node.end;
}

export function contains(outer: { start: number; end: number }, inner: { start: number; end: number }): boolean {
  return outer.start <= inner.start && inner.end <= outer.end;
}

export function childrenOf(node: AnyNode): AnyNode[] {
  const children: AnyNode[] = [];
  for (const value of Object.values(node)) {
    if (typeof value !== "object") continue;
    if (!Array.isArray(value)) {
      if (value?.type) children.push(value);
    } else for (const item of value) if (item?.type) children.push(item);
  }
  return children;
}

export function* descendants(root: AnyNode): Generator<AnyNode> {
  const waiting = [root];
  for (let node = waiting.pop(); node; node = waiting.pop()) {
    yield node;
    for (const child of childrenOf(node)) waiting.push(child);
  }
}

export function isFunction(node: AnyNode | null | undefined): node is FunctionSyntax {
  return /^(ArrowFunctionExpression|FunctionExpression|FunctionDeclaration)$/.test(node?.type ?? "");
}

export function isCall(node: AnyNode): node is CallSyntax {
  return node.type === "CallExpression" || node.type === "NewExpression";
}

export function mentionsOf(variable: Variable): Identifier[] {
  return variable.references.filter(({ init }) => !init).map(({ identifier }) => identifier as Identifier);
}

export function isReassigned(variable: Variable): boolean {
  return variable.defs.length > 1 || variable.references.some((reference) => reference.isWrite() && !reference.init);
}

/** There, any name may mean a property of an object. */
export function isInWith(tree: SyntaxTree, node: AnyNode): boolean {
  return [...tree.ancestorsOf(node)].some(({ type }) => type === "WithStatement");
}

export function stringOf(node: AnyNode | null | undefined): string | undefined {
  if (node?.type === "Literal" && typeof node.value === "string") return node.value;
  if (node?.type === "TemplateLiteral" && node.expressions.length === 0)
    return node.quasis[0].value.cooked ?? undefined;
  return undefined;
}

/** The name in `a.name`, `a["name"]` or `{ name: b }`. The result is undefined when it is computed. */
export function keyOf(key: AnyNode, isComputed: boolean): string | undefined {
  if (key.type === "PrivateIdentifier") return `#${key.name}`;
  if (key.type === "Identifier" && !isComputed) return key.name;
  return key.type === "Literal" ? String(key.value) : stringOf(key);
}

const BEFORE_TOKEN = /^(?:[\s)]|\/\*[\s\S]*?\*\/|\/\/.*)*/;

/** Where the operator or comma after a node starts, past spaces, comments and the parentheses around the node. */
export function tokenAfter({ source }: SyntaxTree, { end }: AnyNode): number {
  return end + (BEFORE_TOKEN.exec(source.slice(end))?.[0].length ?? 0);
}

/** The name that a member expression reads. The result is undefined for a computed one, and for any other node. */
export function memberNameOf(node: AnyNode): string | undefined {
  return node.type === "MemberExpression" ? keyOf(node.property, node.computed) : undefined;
}

/** `a.b.c` as `a` and `["b", "c"]`. Sees through the `(0, a.b)` that compilers write. */
export function splitPath(expression: AnyNode): { root: AnyNode; path: string[] } {
  const path: string[] = [];
  let root = expression;
  for (;;) {
    const key = memberNameOf(root);
    if (root.type === "MemberExpression" && key !== undefined) {
      path.unshift(key);
      root = root.object;
    } else if (root.type === "ChainExpression") root = root.expression;
    else if (
      root.type === "SequenceExpression" &&
      root.expressions.length === 2 &&
      root.expressions[0].type === "Literal"
    )
      root = root.expressions[1];
    else return { root, path };
  }
}
