// The analyses read the shipped graph rather than live values, because the graph is exactly what a worker will see.
import type { AnyNode } from "acorn";
import { isPrimitive } from "../../plan/pure-calls.ts";
import type { Code, GraphNode, ShippedGraph } from "../../plan/shipped-graph.ts";
import type { Located } from "../runtime/closure.ts";
import { advance, scriptById } from "../runtime/scripts.ts";
import { shortPlace, sourcePlace } from "../runtime/source-maps.ts";
import type { FunctionFacts } from "../syntax/function-facts.ts";
import { descendants, type FunctionSyntax, isFunction, keyOf, type SyntaxTree } from "../syntax/syntax-tree.ts";

/** A graph, with the origin of each piece of code in it. */
export interface Snapshot {
  readonly graph: ShippedGraph;
  readonly origins: ReadonlyMap<Code, Located>;
}

/** One of the user's functions in a graph, with the values that it captured. */
export class ShippedCode {
  readonly facts: FunctionFacts;
  readonly tree: SyntaxTree;
  readonly syntax: FunctionSyntax;
  readonly #snapshot: Snapshot;
  readonly #origin: Located;
  readonly #bindings: ReadonlyMap<string, GraphNode>;

  /** The result is undefined for any other value, and where a patched built-in may give the text another meaning. */
  static of(snapshot: Snapshot, node: GraphNode | undefined): ShippedCode | undefined {
    if (node?.kind !== "function" || snapshot.graph.setUp.some(({ kind }) => kind === "patch")) return undefined;
    const origin = snapshot.origins.get(node.code);
    if (!origin || !isFunction(origin.facts.node) || hasWithStatement(origin.facts)) return undefined;
    const bindings = node.code.names.map((name, index) => [name, snapshot.graph.nodes[node.bindings[index]]] as const);
    return new ShippedCode(snapshot, origin, new Map(bindings));
  }

  private constructor(snapshot: Snapshot, origin: Located, bindings: ReadonlyMap<string, GraphNode>) {
    this.facts = origin.facts;
    this.tree = origin.facts.tree;
    this.syntax = origin.facts.node as FunctionSyntax;
    this.#snapshot = snapshot;
    this.#origin = origin;
    this.#bindings = bindings;
  }

  /** Whether a free name means the platform's global of that name. */
  isGlobal(name: string): boolean {
    const bound = this.#bindings.get(name);
    return bound === undefined || bound.kind === "quickNumber";
  }

  /** The captured value that an expression such as `limit` or `(0, helpers.isLate)` always has. */
  capturedAt(expression: AnyNode): GraphNode | undefined {
    if (expression.type === "Identifier") {
      if (this.tree.variableOf(expression)) return undefined;
      const uses = this.facts.free.get(expression.name) ?? [];
      const isAssigned = uses.some(({ kind, path }) => kind === "write" && path.length === 0);
      return isAssigned ? undefined : this.#bindings.get(expression.name);
    }
    if (isIndirection(expression)) return this.capturedAt(expression.expressions[1]);
    if (expression.type !== "MemberExpression") return undefined;
    const holder = this.capturedAt(expression.object);
    const key = holder && this.keyAt(expression.property, expression.computed);
    return holder && key !== undefined ? this.memberOf(holder, key) : undefined;
  }

  /** The name of a property, when it is written out or is a captured constant. */
  keyAt(key: AnyNode, isComputed: boolean): string | undefined {
    if (key.type === "PrivateIdentifier") return undefined;
    const captured = isComputed ? this.capturedAt(key) : undefined;
    if (captured?.kind !== "data") return keyOf(key, isComputed);
    return typeof captured.value === "string" || typeof captured.value === "number" ? `${captured.value}` : undefined;
  }

  /** An own data property of a captured object. */
  memberOf(holder: GraphNode, key: string): GraphNode | undefined {
    if (this.#mayChangeCaptures) return undefined;
    if (holder.kind === "data") {
      const { value } = holder;
      const isOwn = typeof value === "object" && value !== null && Object.hasOwn(value, key);
      return isOwn ? { kind: "data", value: Reflect.get(value, key) } : undefined;
    }
    const ref = holder.kind === "object" ? holder.properties.find((own) => own.key === key)?.value : undefined;
    return ref === undefined ? undefined : this.#snapshot.graph.nodes[ref];
  }

  /** A captured value that holds no code and never changes. */
  dataOf(node: GraphNode): { readonly value: unknown } | undefined {
    return node.kind === "data" && (isPrimitive(node.value) || !this.#mayChangeCaptures) ? node : undefined;
  }

  /** Memos and lazy fields are the only changes to captured objects that workers allow. */
  get #mayChangeCaptures(): boolean {
    const { objects, fields, tables } = this.#snapshot.graph.caches;
    return objects.length + fields.length + tables.length > 0;
  }

  helperOf(node: GraphNode | undefined): ShippedCode | undefined {
    return ShippedCode.of(this.#snapshot, node);
  }

  /** Source maps are slow to find, so the `file:line` is worked out on request. The result keeps no capture alive. */
  placeOf(node: AnyNode): () => string | undefined {
    const { scriptId, position: start } = this.#origin;
    const position = advance(start, this.facts.text, node.start - this.facts.start);
    return () => {
      const script = scriptById(scriptId);
      return script && shortPlace(sourcePlace(script, position));
    };
  }
}

/** Compilers write `(0, module.f)(x)` to call an import without `this`. */
function isIndirection(node: AnyNode): node is AnyNode & { type: "SequenceExpression" } {
  return node.type === "SequenceExpression" && node.expressions.length === 2 && node.expressions[0].type === "Literal";
}

function hasWithStatement({ text, node }: FunctionFacts): boolean {
  return text.includes("with") && [...descendants(node)].some(({ type }) => type === "WithStatement");
}
