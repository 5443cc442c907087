import { Script } from "node:vm";
import { LRUCache } from "lru-cache";
import type { Code } from "../../plan/shipped-graph.ts";
import { LibraryObjects } from "./library-objects.ts";
import type { Modules } from "./modules.ts";
import type { Revival } from "./revival.ts";
import { StateChecks } from "./state-checks.ts";
import type { Watch } from "./watch.ts";
import { WorkerClasses } from "./worker-classes.ts";

/** Yields the user's code, then takes the values of its captured variables. */
type Wrapper = (this: unknown, ...hooks: unknown[]) => Generator<unknown, void, unknown[]>;

/** Without `captured`, only the values of memos are watched. */
type NewWatch = (revival: Revival, options: { captured: boolean }) => Watch;

const COMPILED_LIMIT = 4096;

/** What all revivals in one realm share. */
export class RealmState {
  readonly modules: Modules;
  readonly watch: NewWatch;
  readonly classes: WorkerClasses = new WorkerClasses();
  readonly classGraphs: Map<string, Revival> = new Map();
  readonly symbols: Map<number, symbol> = new Map();
  readonly libraryObjects: LibraryObjects = new LibraryObjects();
  readonly stateChecks: StateChecks = new StateChecks();
  readonly comparedDeclarations: Set<string> = new Set();
  readonly setUpDone: Set<string> = new Set();
  /** Tables are known across graphs, because a function may fill what a class holds, and a method what a function holds. */
  readonly caches: WeakSet<object> = new WeakSet();
  readonly lazyFieldsOfClasses: Set<string> = new Set();
  readonly tableFieldsOfClasses: Set<string> = new Set();
  /** The captured objects that may hold a memo, as opposed to records. */
  readonly memoHolders: WeakSet<object> = new WeakSet();
  readonly #compiled = new LRUCache<string, Wrapper>({ max: COMPILED_LIMIT });
  #fills: (() => void)[] = [];
  #lastFills: (() => void)[] = [];

  constructor(modules: Modules, watch: NewWatch) {
    this.watch = watch;
    this.modules = modules;
  }

  compile({ source, site }: Code): Wrapper {
    const key = `${site.filename}:${site.lineOffset}:${site.columnOffset}:${source}`;
    const wrapper: Wrapper = this.#compiled.get(key) ?? new Script(source, site).runInThisContext();
    this.#compiled.set(key, wrapper);
    return wrapper;
  }

  /** Values are made empty and filled afterwards, so that cycles close and depth needs no stack. */
  fillLater(fill: () => void): void {
    this.#fills.push(fill);
  }

  fillLast(fill: () => void): void {
    this.#lastFills.push(fill);
  }

  /** Gives what `make` returns once everything that it began is filled. */
  completed<T>(make: () => T): T {
    const outer = [this.#fills, this.#lastFills];
    this.#fills = [];
    this.#lastFills = [];
    try {
      const value = make();
      for (const fill of this.#fills) fill();
      for (const fill of this.#lastFills.reverse()) fill();
      return value;
    } finally {
      [this.#fills, this.#lastFills] = outer;
    }
  }
}
