import type { ClassRegistry } from "../../core/class-registry.ts";
import type { SharedHandle } from "../../core/shared-handle.ts";
import type { ShippedClass, ShippedValue } from "../../plan/shipped-value.ts";
import { Modules } from "./modules.ts";
import { RealmState } from "./realm-state.ts";
import { Revival } from "./revival.ts";

type ResolveHandle = (handle: SharedHandle) => unknown;

/** Where a context's shipped values come back to life. It lives across tasks, as do its classes and packages. */
export class Realm {
  readonly #state: RealmState;
  readonly classes: ClassRegistry;

  constructor(options: { bundleCode?: string }) {
    this.#state = new RealmState(new Modules(options.bundleCode));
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
  }

  /** A fresh copy at each call. */
  revive(shipped: ShippedValue, resolveHandle: ResolveHandle): unknown {
    return Revival.of(shipped, this.#state, resolveHandle).revive();
  }
}
