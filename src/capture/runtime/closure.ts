import type { AnyNode } from "acorn";
import { type FunctionInternals, inspectFunction } from "../../core/inspector.ts";
import { hasInlinedPackages, inlinedPackageAt } from "../packages/inlined-regions.ts";
import { type FunctionFacts, factsOf, textOf } from "../syntax/function-facts.ts";
import { contains, type Variable } from "../syntax/syntax-tree.ts";
import { type Owner, type Position, type Script, scriptById } from "./scripts.ts";
import { shortPlace, sourcePlace } from "./source-maps.ts";

export type Lookup = { readonly value: unknown } | "uninitialized" | undefined;

/** A piece of the user's code, where it stands, and the variables that it can see. */
export abstract class Located {
  abstract readonly facts: FunctionFacts;
  abstract readonly scriptId: string;
  abstract readonly script: Script;
  /** Where its text begins in the script. */
  abstract readonly start: number;

  /** The result is undefined when the name is a global's, or when V8 has not kept the variable. */
  abstract lookUp(name: string): Lookup;

  get position(): Position {
    return this.script.positionOf(this.start);
  }

  /** Parses the whole script. */
  variable(name: string): Variable | undefined {
    return this.script.tree.variableAt(name, this.start);
  }

  /** Whether a node of its script is a part of it. */
  holds(node: AnyNode): boolean {
    const { start, facts } = this;
    // A declaration's text is a little longer than its place in the script, so the position alone is not enough.
    return (
      contains({ start, end: start + facts.text.length }, node) && facts.text.includes(this.script.tree.textOf(node))
    );
  }

  placeOf(node: AnyNode): string {
    return shortPlace(sourcePlace(this.script, this.script.positionOf(this.start + node.start - this.facts.start)));
  }

  get isStrict(): boolean {
    if (this.facts.isClass || !this.facts.dependsOnStrictness) return this.facts.isClass;
    if (this.script.info.isModule || /^(#!.*\n)?\s*["']use strict["']/.test(this.script.source)) return true;
    return this.script.tree.scopeAt(this.start).isStrict;
  }
}

/** A live function. The script behind it is fetched only when something needs it. */
export class Closure extends Located {
  readonly fn: object;
  readonly internals: FunctionInternals;
  #start: number | undefined;
  #facts: FunctionFacts | undefined;

  constructor(fn: object) {
    super();
    this.fn = fn;
    this.internals = inspectFunction(fn);
  }

  get facts(): FunctionFacts {
    this.#facts ??= this.#findFacts();
    return this.#facts;
  }

  get scriptId(): string {
    return this.internals.location?.scriptId ?? "";
  }

  get script(): Script {
    return scriptById(this.scriptId) as Script;
  }

  get owner(): Owner {
    const script = this.internals.location && scriptById(this.scriptId);
    if (!script || !hasInlinedPackages(script)) return script?.owner ?? "node";
    const inlined = inlinedPackageAt(script, this.start + (textOf(this.fn).length >>> 1));
    return inlined === undefined ? "user" : inlined === "hibana" ? "hibana" : "package";
  }

  get start(): number {
    // V8 points at the parameters, or at a class's constructor: somewhere inside the text.
    const { script, internals } = this;
    this.#start ??= script.source.lastIndexOf(
      textOf(this.fn),
      script.offsetOf(internals.location ?? { lineNumber: 0 }),
    );
    return Math.max(this.#start, 0);
  }

  override get position(): Position {
    const { location } = this.internals;
    return this.facts.isArrow && location
      ? { line: location.lineNumber, column: location.columnNumber ?? 0 }
      : super.position;
  }

  lookUp(name: string): Lookup {
    const scope = this.internals.scopes.find((candidate) => Object.hasOwn(candidate, name));
    try {
      return scope && { value: scope[name] };
    } catch {
      return "uninitialized";
    }
  }

  /** After `fib = memoize(fib)`, a declared function's name means the wrapper, even inside the function. */
  #findFacts(): FunctionFacts {
    const facts = factsOf(textOf(this.fn));
    const { id } = facts.node;
    const found = id && !facts.isClass && facts.selfUses.length > 0 ? this.lookUp(id.name) : undefined;
    if (!id || typeof found !== "object" || found.value === this.fn) return facts;
    const declaration = this.variable(id.name)?.defs[0]?.node as AnyNode | undefined;
    if (declaration?.start !== this.start) return facts;
    const [start, end] = [id.start - facts.start, id.end - facts.start];
    return factsOf(facts.text.slice(0, start).padEnd(end) + facts.text.slice(end));
  }
}

const owners = new WeakMap<object, Owner>();

export function ownerOf(fn: object): Owner {
  if (!owners.has(fn)) owners.set(fn, new Closure(fn).owner);
  return owners.get(fn) as Owner;
}
