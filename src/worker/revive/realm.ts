import type { ClassRegistry } from "../../core/class-registry.ts";
import type { SharedHandle } from "../../core/shared-handle.ts";
import type { ShippedClass, ShippedValue } from "../../plan/shipped-value.ts";
import { ChangeWatch } from "./change-watch.ts";
import { type FileModules, Modules } from "./modules.ts";
import { RealmState } from "./realm-state.ts";
import { Revival } from "./revival.ts";

type ResolveHandle = (handle: SharedHandle) => unknown;

/** Where a context's shipped values come back to life. It lives across tasks, as do its classes and packages. */
export class Realm {
  readonly #state: RealmState;
  readonly #classWatches: ChangeWatch[] = [];
  readonly #watches = new WeakMap<ShippedValue, ChangeWatch>();
  #hasFoundChange = false;
  readonly classes: ClassRegistry;

  constructor(options: { bundleCode?: string; files?: FileModules }) {
    this.#state = new RealmState(new Modules(options.bundleCode, options.files));
    this.classes = this.#state.classes;
  }

  /** A class that is already defined stays as it is. */
  defineClasses(classes: readonly ShippedClass[], resolveHandle: ResolveHandle): void {
    const { classGraphs } = this.#state;
    const added = classes.filter(({ id }) => !classGraphs.has(id));
    try {
      for (const { id, value } of added) classGraphs.set(id, Revival.of(value, this.#state, resolveHandle, id));
      for (const { id } of added) classGraphs.get(id)?.revive();
    } catch (error) {
      for (const { id } of added) classGraphs.delete(id);
      throw error;
    }
    for (const { id } of added) {
      const { fields, tables } = (classGraphs.get(id) as Revival).graph.caches;
      for (const name of fields) this.#state.lazyFieldsOfClasses.add(name);
      for (const name of tables) this.#state.tableFieldsOfClasses.add(name);
    }
    for (const { id } of added) this.#classWatches.push(this.#watch(classGraphs.get(id) as Revival));
  }

  /** Gives a fresh copy at each call. */
  revive(shipped: ShippedValue, resolveHandle: ResolveHandle): unknown {
    return Revival.of(shipped, this.#state, resolveHandle).revive();
  }

  /** Revives a value that serves many tasks, and so must stay as it is. `refuseChanges` checks the latest copy. */
  reviveWatched(shipped: ShippedValue, resolveHandle: ResolveHandle): unknown {
    const revival = Revival.of(shipped, this.#state, resolveHandle);
    const value = revival.revive();
    this.#watches.set(shipped, this.#watch(revival));
    return value;
  }

  /** Throws if anything but a cache has changed in what these values, or the classes, captured. */
  refuseChanges(values: Iterable<ShippedValue>): void {
    for (const shipped of values) this.#refuse(this.#watches.get(shipped)?.findChange());
    for (const watch of this.#classWatches) this.#refuse(watch.findChange());
  }

  /** Captured data has changed, perhaps in a task that failed before it was checked. Later tasks need a new realm. */
  get isSpoiled(): boolean {
    return this.#hasFoundChange || this.#classWatches.some((watch) => watch.findChange());
  }

  #refuse(change: Error | undefined): void {
    this.#hasFoundChange ||= change !== undefined;
    if (change) throw change;
  }

  #watch(revival: Revival): ChangeWatch {
    const caches = this.#state.completed(() => revival.all(revival.graph.caches.objects));
    for (const cache of caches) this.#state.caches.add(cache as object);
    const watch = new ChangeWatch(revival);
    revival.watch = watch;
    return watch;
  }
}
