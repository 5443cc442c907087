import { AsyncLocalStorage } from "node:async_hooks";
import { encodeBlocks } from "../codec/block-stream.ts";
import { cloneValue } from "../codec/value.ts";
import type { Batch, Batches } from "../core/batches.ts";
import type { ClassRegistry } from "../core/class-registry.ts";
import type { Tally } from "../plan/task-outcome.ts";

export type Merge = (a: unknown, b: unknown) => unknown;

/** Some operators at work on one partition. The same partition may be worked through twice in one task. */
interface Pass {
  readonly partition: number;
  readonly continues: boolean;
  readonly classes: ClassRegistry;
  /** By operator, then by accumulator. */
  readonly sums: Map<string, Map<number, unknown>>;
  /** Takes what is added by code that belongs to no one operator, such as a method of a record. */
  readonly lastOwner: string;
  complete: boolean;
}

const currentPass = new AsyncLocalStorage<Pass>();

/** What `accumulator.add` does on a worker. `owner` is the operator whose function captured the accumulator. */
export function addToTally(owner: string | undefined, accumulator: number, amount: unknown, merge: Merge): void {
  const pass = currentPass.getStore();
  if (!pass) throw new Error("An accumulator can be added to only while a task works on a partition.");
  const key = owner ?? pass.lastOwner;
  const sums = pass.sums.get(key) ?? new Map<number, unknown>();
  pass.sums.set(key, sums);
  // The first amount is copied, since `merge` may change its left argument.
  const sum = sums.has(accumulator) ? merge(sums.get(accumulator), amount) : cloneValue(amount, pass.classes);
  sums.set(accumulator, sum);
}

/** One task's accumulator updates, kept apart by operator and partition so that the driver counts each once. */
export class Tallies {
  readonly #classes: ClassRegistry;
  readonly #passes: Pass[] = [];

  constructor(classes: ClassRegistry) {
    this.#classes = classes;
  }

  /** Credits all that is added while `batches` is being computed to these operators and this partition. */
  track(owners: readonly string[], partition: number, continues: boolean, batches: Batches): Batches {
    const pass = this.#begin(owners, partition, continues);
    const iterator = batches[Symbol.asyncIterator]();
    const tracked: AsyncIterator<Batch> = {
      next: async () => {
        const result = await currentPass.run(pass, () => iterator.next());
        if (result.done) pass.complete = true;
        return result;
      },
      return: async () => (await currentPass.run(pass, () => iterator.return?.())) ?? { done: true, value: undefined },
    };
    return { [Symbol.asyncIterator]: () => tracked };
  }

  async trackCall<T>(owner: string, partition: number, continues: boolean, call: () => Promise<T>): Promise<T> {
    const pass = this.#begin([owner], partition, continues);
    const result = await currentPass.run(pass, call);
    pass.complete = true;
    return result;
  }

  /** When the task ended early, `cutShort`, nothing in it has seen the end of its partition. */
  report(cutShort: boolean): Tally[] {
    return this.#passes.flatMap(({ partition, continues, complete, sums }) => {
      // An empty tally matters only as one of a task's several pieces.
      const reported = [...sums].filter(([, amounts]) => amounts.size > 0 || continues || cutShort);
      return reported.map(([owner, amounts]) => ({
        key: `${owner}:${partition}`,
        complete: complete && !cutShort,
        continues,
        sums: encodeBlocks([...amounts], this.#classes),
      }));
    });
  }

  #begin(owners: readonly string[], partition: number, continues: boolean): Pass {
    const sums = new Map(owners.map((owner) => [owner, new Map<number, unknown>()]));
    const lastOwner = owners[owners.length - 1];
    const pass: Pass = { partition, continues, classes: this.#classes, sums, lastOwner, complete: false };
    this.#passes.push(pass);
    return pass;
  }
}
