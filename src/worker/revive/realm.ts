import type { ClassRegistry } from "../../core/class-registry.ts";
import type { SharedHandle } from "../../core/shared-handle.ts";
import type { ShippedClass, ShippedValue } from "../../plan/shipped-value.ts";
import { ChangeWatch } from "./change-watch.ts";
import { mayHoldResources } from "./library-objects.ts";
import { type FileModules, Modules } from "./modules.ts";
import { RealmState } from "./realm-state.ts";
import { Revival } from "./revival.ts";

type ResolveHandle = (handle: SharedHandle) => unknown;

/** Where a context's shipped values come back to life. It lives across tasks, as do its classes and packages. */
export class Realm {
  readonly #state: RealmState;
  readonly #classWatches: ChangeWatch[] = [];
  readonly #revivals = new WeakMap<ShippedValue, Revival>();
  /** The values whose last task has not been found to leave them unchanged, because it failed or still runs. */
  readonly #unchecked = new WeakSet<ShippedValue>();
  #lastStage: object | undefined;
  #hasFoundChange = false;
  readonly classes: ClassRegistry;

  constructor(options: { bundleCode?: string; files?: FileModules }) {
    const modules = new Modules(options.bundleCode, options.files);
    this.#state = new RealmState(modules, (revival, watched) => new ChangeWatch(revival, watched));
    this.classes = this.#state.classes;
  }

  /** A class that is already defined stays as it is. */
  defineClasses(classes: readonly ShippedClass[], resolveHandle: ResolveHandle): void {
    const { classGraphs } = this.#state;
    const added = classes.filter(({ id }) => !classGraphs.has(id));
    try {
      for (const { id, value } of added) classGraphs.set(id, this.#lastingCopy(value, resolveHandle, id));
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

  /** Whether it has repeated a call that sets up a package. */
  get hasSetUpPackages(): boolean {
    return this.#state.setUpDone.size > 0;
  }

  /** Gives a fresh copy at each call. */
  revive(shipped: ShippedValue, resolveHandle: ResolveHandle): unknown {
    return Revival.of(shipped, this.#state, resolveHandle).revive();
  }

  /** Revives a value that serves many tasks, and so must stay as it is. `refuseChanges` checks the latest copy. */
  reviveWatched(shipped: ShippedValue, resolveHandle: ResolveHandle): unknown {
    const revival = this.#lastingCopy(shipped, resolveHandle);
    const value = revival.revive();
    this.#watch(revival);
    this.#revivals.set(shipped, revival);
    this.#unchecked.add(shipped);
    return value;
  }

  /** Takes away the library objects of the last task. */
  beginTask(stage: object): void {
    if (this.#lastStage) this.#state.libraryObjects.dropAfterTask({ keepsMemos: stage === this.#lastStage });
    this.#lastStage = stage;
    for (const revival of this.#state.classGraphs.values()) revival.renew();
  }

  /** Readies a watched value for one more task. False means that an earlier task has left something in it. */
  reuse(shipped: ShippedValue): boolean {
    const revival = this.#revivals.get(shipped);
    const watch = revival?.watch;
    if (!revival || !watch || watch.holdsFailure || revival.isOutdated) return false;
    if (this.#unchecked.has(shipped) && watch.findChange()) return false;
    const mayHoldState = watch.holdsLibraryObject && shipped.packages.length > 0;
    if (mayHoldState && !shipped.effects.makesCalls && !mayHoldResources(revival.graph, this.#state)) return false;
    this.#unchecked.add(shipped);
    revival.renew();
    return true;
  }

  /** Throws if anything but a cache has changed in what these values, or the classes, captured. */
  refuseChanges(values: Iterable<ShippedValue>): void {
    for (const shipped of values) {
      this.#refuse(this.#revivals.get(shipped)?.watch?.findChange());
      this.#unchecked.delete(shipped);
    }
    for (const watch of [...this.#classWatches, ...this.#state.libraryObjects.watches])
      this.#refuse(watch.findChange());
  }

  /** Captured data has changed, perhaps in a task that failed before it was checked. Later tasks need a new realm. */
  get isSpoiled(): boolean {
    return this.#hasFoundChange || this.#classWatches.some((watch) => watch.holdsFailure || watch.findChange());
  }

  #lastingCopy(shipped: ShippedValue, resolveHandle: ResolveHandle, classId?: string): Revival {
    const revival = Revival.of(shipped, this.#state, resolveHandle, classId);
    revival.isRenewed = true;
    return revival;
  }

  #refuse(change: Error | undefined): void {
    this.#hasFoundChange ||= change !== undefined;
    if (change) throw change;
  }

  #watch(revival: Revival): ChangeWatch {
    const caches = this.#state.completed(() => revival.all(revival.graph.caches.objects));
    for (const cache of caches) this.#state.caches.add(cache as object);
    const watch = new ChangeWatch(revival, { captured: true });
    revival.watch = watch;
    return watch;
  }
}
