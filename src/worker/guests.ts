import { AsyncLocalStorage } from "node:async_hooks";
import type { Invocation } from "../plan/invocation.ts";
import { currentSurroundings, firstSurroundings, restoreSurroundings, type Surroundings } from "./surroundings.ts";

/** The contexts that take turns in one process. Each finds it as it left it, and a new one finds it untouched. */
export class Guests {
  readonly #original = currentSurroundings();
  readonly #away = new Map<string, Surroundings>();
  /** Whose code is running. Before Node 24 that slows every promise, so a process with one guest does without. */
  readonly #author?: AsyncLocalStorage<string>;
  #present?: string;

  constructor(isShared: boolean) {
    this.#author = isShared ? new AsyncLocalStorage() : undefined;
  }

  get present(): string | undefined {
    return this.#present;
  }

  /** Whether the caller is a timer, socket or promise that another context left behind. */
  get isStrayCode(): boolean {
    const author = this.#author?.getStore();
    return author !== undefined && author !== this.#present;
  }

  expect(invocation: Invocation): void {
    const { id } = invocation.context;
    if (id !== this.#present && !this.#away.has(id)) this.#away.set(id, firstSurroundings(invocation, this.#original));
  }

  /** Runs the context's code in its own surroundings, which stay until another's turn. */
  host<T>(contextId: string, run: () => T): T {
    this.#turnTo(contextId);
    return this.#author ? this.#author.run(contextId, run) : run();
  }

  /** Gives the process its own surroundings back. */
  vacate(): void {
    this.#turnTo(undefined);
  }

  forget(contextId: string): void {
    if (contextId === this.#present) this.vacate();
    this.#away.delete(contextId);
  }

  #turnTo(contextId: string | undefined): void {
    if (contextId === this.#present) return;
    if (this.#present !== undefined) this.#away.set(this.#present, currentSurroundings());
    restoreSurroundings((contextId !== undefined && this.#away.get(contextId)) || this.#original);
    this.#present = contextId;
  }
}
