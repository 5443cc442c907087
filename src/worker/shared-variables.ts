import { LRUCache } from "lru-cache";
import { decodeValue } from "../codec/value.ts";
import { HibanaError } from "../core/errors.ts";
import { isPromiseLike } from "../core/promise-like.ts";
import type { SharedHandle } from "../core/shared-handle.ts";
import { estimateBytes } from "../core/size-estimate.ts";
import type { Accumulation } from "../plan/accumulation.ts";
import { addAmounts } from "../plan/accumulation.ts";
import type { Attachment, SharedVariable, StagePlan } from "../plan/invocation.ts";
import { addToAccumulator } from "./accumulators.ts";
import { FrozenBroadcast } from "./frozen-broadcast.ts";
import type { Realm } from "./revive/realm.ts";

/** A loop may make a broadcast in each round, and the old ones are never asked for again. */
const MAX_BROADCASTS = 64;

type Variable<Kind> = Extract<SharedVariable, { kind: Kind }>;

/** Gives one stage's functions the worker's side of the shared variables that they captured. */
export interface HandleResolver {
  /** `owner` is the operator that an accumulator's updates are credited to. */
  for(owner: string | undefined): (handle: SharedHandle) => unknown;
  /** Whether a task has written to a broadcast's bytes. */
  isSpoiled(): boolean;
}

/** One context's broadcasts and per-worker values on this worker. */
export class SharedVariables {
  readonly #realm: Realm;
  readonly #broadcasts: LRUCache<number, FrozenBroadcast>;
  readonly #perWorker = new Map<number, { readonly value: unknown; readonly dispose?: (value: unknown) => unknown }>();

  constructor(realm: Realm, broadcastBytes: number) {
    this.#realm = realm;
    // One that is larger than the whole allowance is still kept, alone.
    const sizeCalculation = ({ value }: FrozenBroadcast): number =>
      Math.min(broadcastBytes, 1 + Math.round(estimateBytes(value)));
    this.#broadcasts = new LRUCache({ max: MAX_BROADCASTS, maxSize: broadcastBytes, sizeCalculation });
  }

  /** Defines the stage's classes, and fetches the broadcasts that this worker does not have yet. */
  async load(plan: StagePlan, fetch: (attachment: Attachment) => Promise<Uint8Array>): Promise<HandleResolver> {
    const variables = new Map(plan.variables.map((variable) => [variable.id, variable]));
    const opened = new Map<number, FrozenBroadcast>();
    const resolver: HandleResolver = {
      for: (owner) => (handle) => {
        const variable = variables.get(handle.id) as SharedVariable;
        if (variable.kind === "accumulator") return this.#accumulator(variable, owner, resolver);
        if (variable.kind === "perWorker") return valueHandle(() => this.#perWorkerValue(variable, resolver));
        return valueHandle(() => opened.get(handle.id)?.value);
      },
      isSpoiled: () => [...opened.values()].some((broadcast) => broadcast.wasChanged),
    };
    this.#realm.defineClasses(plan.classes, resolver.for(undefined));
    for (const variable of plan.variables) {
      if (variable.kind === "broadcast") opened.set(variable.id, await this.#broadcast(variable, fetch));
    }
    return resolver;
  }

  async dispose(): Promise<void> {
    const created = [...this.#perWorker.values()];
    this.#perWorker.clear();
    for (const { value, dispose } of created) {
      try {
        await dispose?.(await value);
      } catch (error) {
        console.error("A perWorker value could not be disposed of:", error);
      }
    }
  }

  async #broadcast(
    { id, value }: Variable<"broadcast">,
    fetch: (attachment: Attachment) => Promise<Uint8Array>,
  ): Promise<FrozenBroadcast> {
    const known = this.#broadcasts.get(id);
    if (known && !known.wasChanged) return known;
    const { classes } = this.#realm;
    const broadcast = new FrozenBroadcast(decodeValue(await fetch(value), classes), classes);
    this.#broadcasts.set(id, broadcast);
    return broadcast;
  }

  #accumulator({ id, merge }: Variable<"accumulator">, owner: string | undefined, resolver: HandleResolver): object {
    const accumulation = merge
      ? (this.#realm.revive(merge, resolver.for(owner)) as Accumulation)
      : { merge: addAmounts };
    return {
      add: (amount: unknown): void => addToAccumulator(owner, id, amount, accumulation),
      get value(): never {
        throw new HibanaError("BAD_ARGUMENT", "An accumulator's value is known only on the driver, after an action.");
      },
    };
  }

  #perWorkerValue({ id, create, dispose }: Variable<"perWorker">, resolver: HandleResolver): unknown {
    const known = this.#perWorker.get(id);
    if (known) return known.value;
    const value = (this.#realm.revive(create, resolver.for(undefined)) as () => unknown)();
    const revivedDispose = dispose && (this.#realm.revive(dispose, resolver.for(undefined)) as () => unknown);
    this.#perWorker.set(id, { value, dispose: revivedDispose });
    // A connection that failed to open is tried again by the next attempt.
    if (isPromiseLike(value)) value.then(undefined, () => this.#perWorker.delete(id));
    return value;
  }
}

function valueHandle(read: () => unknown): object {
  return {
    get value(): unknown {
      return read();
    },
  };
}
