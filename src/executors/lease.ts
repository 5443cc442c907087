import { createHash } from "node:crypto";
import { existsSync, readlinkSync } from "node:fs";
import { hostname, networkInterfaces } from "node:os";
import type { Lease } from "../plan/lambda-messages.ts";
import type { ObjectStore } from "../storage/object-store.ts";

const LEASE_REFRESH_MS = 60_000;
/** No invocation runs longer than this. */
const LONGEST_INVOCATION_MS = 30 * 60_000;
const PID_NAMESPACE = "/proc/self/ns/pid";

/** Names the space in which this process's id has meaning. It may change, but is never another's. */
export function thisMachine(): string {
  const addresses = Object.values(networkInterfaces()).flatMap((each) => each?.map(({ mac }) => mac) ?? []);
  const facts = [hostname(), [...new Set(addresses)].sort(), existsSync(PID_NAMESPACE) && readlinkSync(PID_NAMESPACE)];
  return createHash("sha256").update(JSON.stringify(facts)).digest("hex").slice(0, 16);
}

/** Keeps the object that tells workers and `hibana clean` that this driver lives, and what it has cancelled. */
export class LeaseKeeper {
  readonly #store: ObjectStore;
  readonly #url: string;
  readonly #holder = { host: hostname(), machine: thisMachine(), pid: process.pid };
  /** When each invocation was told to end. */
  readonly #aborted = new Map<number, number>();
  readonly #timer: NodeJS.Timeout;
  #writing: Promise<void> = Promise.resolve();
  #queued?: Promise<void>;
  #released = false;

  constructor(store: ObjectStore, url: string) {
    this.#store = store;
    this.#url = url;
    this.#timer = setInterval(() => this.refresh(), LEASE_REFRESH_MS).unref();
  }

  get content(): Lease {
    for (const [invocation, atMs] of this.#aborted) {
      if (performance.now() - atMs > LONGEST_INVOCATION_MS) this.forget(invocation);
    }
    return { ...this.#holder, aborted: [...this.#aborted.keys()] };
  }

  /** Changes that come while a write is in flight share the next one. */
  write(): Promise<void> {
    const afterLast = this.#writing.catch(() => {});
    this.#queued ??= afterLast.then(() => {
      this.#queued = undefined;
      if (!this.#released) this.#writing = this.#store.write(this.#url, Buffer.from(JSON.stringify(this.content)));
      return this.#writing;
    });
    return this.#queued;
  }

  /** Never rejects: a failure is left to the next refresh. */
  refresh(): Promise<void> {
    return this.write().catch(() => {});
  }

  abort(invocation: number): Promise<void> {
    this.#aborted.set(invocation, performance.now());
    return this.refresh();
  }

  /** The invocation is known to have ended. */
  forget(invocation: number): void {
    this.#aborted.delete(invocation);
  }

  /** What is left then goes stale, for `hibana clean` to find. */
  stopRefreshing(): void {
    this.#released = true;
    clearInterval(this.#timer);
  }

  async release(): Promise<void> {
    this.stopRefreshing();
    await this.#writing.catch(() => {});
    await this.#store.delete([this.#url]);
  }
}
