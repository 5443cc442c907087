import type { AnyNode } from "acorn";
import type { SharedHandle } from "../../core/shared-handle.ts";
import { combineEffects, type Effects, NO_EFFECTS } from "../../plan/effects.ts";
import type { PackageImport } from "../../plan/shipped-value.ts";
import type { UserClass } from "../classes/class-table.ts";
import type { Trail } from "../refusal.ts";
import type { Located } from "../runtime/closure.ts";

/** What a graph needs beside its nodes, and what its code may do. */
export class Findings {
  readonly packages: Map<string, PackageImport> = new Map();
  /** The packages whose set-up matters to the code, by name, each with the way to it. */
  readonly libraries: Map<string, Trail> = new Map();
  /** The user's code that travels, and the calls of set-up that workers repeat. */
  readonly code: Located[] = [];
  readonly repeatedCalls: Set<AnyNode> = new Set();
  readonly handles: Map<object, SharedHandle> = new Map();
  readonly classes: Map<UserClass, Trail> = new Map();
  readonly propertyNames: Set<string> = new Set();
  /** The code fills these objects as the tables of memos. */
  readonly caches: Set<object> = new Set();
  effects: Effects = NO_EFFECTS;
  /** Whether it makes calls through Node's own modules and globals. Merely making a package's client calls nothing. */
  callsThroughNode = false;
  /** With this, code that only writes can learn about the outside from a write that fails. */
  catchesErrors = false;

  note(effects: Effects): void {
    this.effects = combineEffects(this.effects, effects);
  }

  noteBuiltIn(effects: Effects): void {
    this.note(effects);
    this.callsThroughNode ||= effects.makesCalls;
  }

  /** Takes in what a whole task needs, but the classes. */
  absorb(other: Findings): void {
    for (const [key, module] of other.packages) this.packages.set(key, module);
    for (const [object, handle] of other.handles) this.handles.set(object, handle);
    for (const [name, trail] of other.libraries) if (!this.libraries.has(name)) this.libraries.set(name, trail);
    for (const call of other.repeatedCalls) this.repeatedCalls.add(call);
    this.code.push(...other.code);
    this.note(other.effects);
    this.catchesErrors ||= other.catchesErrors;
    this.callsThroughNode ||= other.callsThroughNode;
  }
}
