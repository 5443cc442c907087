import { AsyncLocalStorage } from "node:async_hooks";
import { encodeBlocks } from "../codec/block-stream.ts";
import { cloneValue } from "../codec/value.ts";
import type { Batch, LazyBatch, LazyBatches } from "../core/batches.ts";
import type { ClassRegistry } from "../core/class-registry.ts";
import { type Copy, copierFor } from "../kernels/record-copy.ts";
import { type Accumulation, kindOf } from "../plan/accumulation.ts";
import type { AccumulatorUpdate } from "../plan/task-outcome.ts";

/** What one operator has added, by accumulator. */
interface Amounts {
  readonly sums: Map<number, unknown>;
  /** Only the driver can merge these amounts, into its total. */
  readonly unmerged: [accumulator: number, amount: unknown][];
  adds: number;
}

const noAmounts = (): Amounts => ({ sums: new Map(), unmerged: [], adds: 0 });

/** Some operators at work on one partition. The same partition may be worked through twice in one task. */
interface Pass {
  readonly partition: number;
  readonly continues: boolean;
  readonly classes: ClassRegistry;
  readonly copy: Copy;
  readonly byOwner: Map<string, Amounts>;
  /** Takes what is added by code that belongs to no one operator, such as a method of a record. */
  readonly lastOwner: string;
  complete: boolean;
}

const currentPass = new AsyncLocalStorage<Pass>();

/** What `accumulator.add` does on a worker. `owner` is the operator whose function captured the accumulator. */
export function addToAccumulator(
  owner: string | undefined,
  accumulator: number,
  amount: unknown,
  { merge, kind }: Accumulation,
): void {
  const pass = currentPass.getStore();
  if (!pass) throw new Error("An accumulator can be added to only while a task works on a partition.");
  const key = owner ?? pass.lastOwner;
  const amounts = pass.byOwner.get(key) ?? noAmounts();
  pass.byOwner.set(key, amounts);
  amounts.adds++;
  const { sums, unmerged } = amounts;
  // Every amount is copied, since `merge` may keep or change it, and the caller may change it later.
  if (kind && kindOf(amount) !== kind) unmerged.push([accumulator, cloneValue(amount, pass.classes)]);
  else if (sums.has(accumulator)) sums.set(accumulator, merge(sums.get(accumulator), pass.copy(amount)));
  else sums.set(accumulator, cloneValue(amount, pass.classes));
}

/** One task's accumulator updates, kept apart by operator and partition so that the driver counts each once. */
export class TaskAccumulators {
  readonly #classes: ClassRegistry;
  readonly #passes: Pass[] = [];

  constructor(classes: ClassRegistry) {
    this.#classes = classes;
  }

  /** Credits all that is added while `batches` is being computed to these operators and this partition. */
  track(owners: readonly string[], partition: number, continues: boolean, batches: LazyBatches): LazyBatches {
    const pass = this.#begin(owners, partition, continues);
    const iterator = batches[Symbol.asyncIterator]();
    const tracked: AsyncIterator<Batch | LazyBatch> = {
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
  report(task: string, cutShort: boolean): AccumulatorUpdate[] {
    return this.#passes.flatMap(({ partition, continues, complete, byOwner }) => {
      const isPiece = continues || cutShort;
      // An empty update matters only as one of a task's several pieces.
      const reported = [...byOwner].filter(([, { adds }]) => adds > 0 || isPiece);
      return reported.map(([owner, { sums, unmerged, adds }]) => ({
        key: `${owner}:${partition}`,
        complete: complete && !cutShort,
        continues,
        pieceOf: isPiece ? task : undefined,
        adds,
        sums: encodeBlocks([...sums, ...unmerged], this.#classes),
      }));
    });
  }

  #begin(owners: readonly string[], partition: number, continues: boolean): Pass {
    const byOwner = new Map(owners.map((owner) => [owner, noAmounts()]));
    const lastOwner = owners[owners.length - 1];
    const classes = this.#classes;
    const pass: Pass = { partition, continues, classes, copy: copierFor(classes), byOwner, lastOwner, complete: false };
    this.#passes.push(pass);
    return pass;
  }
}
