import type { Batch, Batches } from "../../core/batches.ts";
import { bufferRecords, type RecordBuffer } from "../../kernels/bucket-writer.ts";
import type { TaskRun } from "./task-run.ts";

interface Shared {
  readersLeft: number;
  buffer?: Promise<RecordBuffer>;
}

/**
 * The partitions that two operators of one task both read, as in `rdd.zip(rdd.map(f))`. Computing one twice is
 * cheapest, unless that repeats effects or it has such a fork behind it too, which would double the work at each.
 */
export class SharedInputs {
  readonly #run: TaskRun;
  readonly #byPosition = new Map<number, Shared>();

  constructor(run: TaskRun) {
    this.#run = run;
    const { recipes } = run.task;
    const readers = recipes.map(() => 0);
    for (const { inputs } of recipes) for (const input of inputs) readers[input]++;
    const hasFork: boolean[] = [];
    for (const [position, { node, inputs, stored, keep }] of recipes.entries()) {
      const forkBehind = inputs.some((input) => hasFork[input]);
      const forks = readers[position] > 1 && !stored && (!keep || keep.onlyAfterCalls === true);
      hasFork.push(forks || forkBehind);
      if (forks && (forkBehind || run.stage.node(node).isUnrepeatable)) {
        this.#byPosition.set(position, { readersLeft: readers[position] });
      }
    }
  }

  has(position: number): boolean {
    return this.#byPosition.has(position);
  }

  /** The first reader computes all the records, and each gets copies of its own. */
  async *read(position: number, records: Batches): AsyncGenerator<Batch> {
    const shared = this.#byPosition.get(position) as Shared;
    shared.buffer ??= bufferRecords(records, this.#run);
    const buffer = await shared.buffer;
    try {
      yield* buffer.replay();
    } finally {
      if (--shared.readersLeft <= 0) {
        shared.buffer = undefined;
        await buffer.dispose();
      }
    }
  }
}
