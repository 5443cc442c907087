import type { Decisions } from "../plan/decisions.ts";
import type { LogicalNode } from "../plan/logical-node.ts";
import type { Persistence } from "../plan/persistence.ts";
import type { Dispatcher } from "./dispatcher.ts";
import type { Scratch } from "./scratch.ts";

/** Persists and unpersists RDDs, keeping the planner, the scheduler, the stored copies and the workers in step. */
export class Caches {
  readonly #decisions: Decisions;
  readonly #scratch: Scratch;
  readonly #dispatcher: Dispatcher;
  #isClosed = false;

  constructor(decisions: Decisions, scratch: Scratch, dispatcher: Dispatcher) {
    this.#decisions = decisions;
    this.#scratch = scratch;
    this.#dispatcher = dispatcher;
  }

  persist(node: LogicalNode, persistence: Persistence): void {
    this.#decisions.persistence.set(node, persistence);
    this.#dispatcher.workersHoldState ||= persistence.cachePolicy !== undefined;
    this.keepCopies(node);
  }

  /** Keeps what tasks store of the node, for a plan that stores an RDD which the program has not persisted. */
  keepCopies(node: LogicalNode): void {
    this.#dispatcher.notify({ type: "persisted", dataset: node });
    this.#scratch.persist(node);
  }

  async unpersist(node: LogicalNode): Promise<void> {
    if (!this.#scratch.persistedNodes.includes(node.id)) return;
    this.#decisions.persistence.delete(node);
    this.#dispatcher.notify({ type: "unpersisted", dataset: node });
    if (!this.#isClosed) await Promise.all([this.#scratch.unpersist(node), this.#dispatcher.tidyWorkers(false)]);
  }

  /** The context is stopping, and frees everything by itself. */
  close(): void {
    this.#isClosed = true;
  }
}
