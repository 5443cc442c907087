import { hostname } from "node:os";
import type { Lease } from "../plan/lambda-messages.ts";
import type { ObjectStore } from "../storage/object-store.ts";

export const LEASE_REFRESH_MS = 60_000;

/** Keeps the object that tells workers and `hibana clean` that this driver lives, and what it has cancelled. */
export class LeaseKeeper {
  readonly #store: ObjectStore;
  readonly #url: string;
  readonly #aborted = new Set<number>();
  readonly #timer: NodeJS.Timeout;
  #writing: Promise<void> = Promise.resolve();
  #queued?: Promise<void>;
  #released = false;

  constructor(store: ObjectStore, url: string) {
    this.#store = store;
    this.#url = url;
    this.#timer = setInterval(() => this.refresh(), LEASE_REFRESH_MS).unref();
  }

  /** Changes that come while a write is in flight share the next one. */
  write(): Promise<void> {
    const afterLast = this.#writing.catch(() => {});
    this.#queued ??= afterLast.then(() => {
      this.#queued = undefined;
      const lease: Lease = { host: hostname(), pid: process.pid, aborted: [...this.#aborted] };
      if (!this.#released) this.#writing = this.#store.write(this.#url, Buffer.from(JSON.stringify(lease)));
      return this.#writing;
    });
    return this.#queued;
  }

  /** A failure is left to the next refresh. */
  refresh(): void {
    this.write().catch(() => {});
  }

  abort(invocation: number): void {
    this.#aborted.add(invocation);
    this.refresh();
  }

  /** The invocation is known to have ended. */
  forget(invocation: number): void {
    this.#aborted.delete(invocation);
  }

  async release(): Promise<void> {
    this.#released = true;
    clearInterval(this.#timer);
    await this.#writing.catch(() => {});
    await this.#store.delete([this.#url]);
  }
}
