import type { Batch, Batches, Pair } from "../../core/batches.ts";
import type { Copy } from "../../kernels/record-copy.ts";
import type { JoinKernel } from "../../plan/operation.ts";
import { BatchGauge } from "./batch-gauge.ts";
import type { TaskRun } from "./task-run.ts";

// A value that an operator hands out more than once is copied, so that a function may change the record it is given.
// Where the repeats are neighbours, the last one needs no copy. The last of a batch may be repeated in the next.

type Match = [key: unknown, values: Pair];

/** Copies the records that a sample with replacement repeats. */
export function copyRepeats(sampled: Batches, { copy }: TaskRun): Batches {
  return mapInBoundedBatches(sampled, (record, next) => copyIfSame(record, next, copy));
}

/** Copies the left records of `cartesian`. The right ones are decoded anew for each. */
export function copyLefts(pairs: Batches, { copy }: TaskRun): Batches {
  return mapInBoundedBatches<Pair>(pairs, ([left, right], next) => [copyIfSame(left, next[0], copy), right]);
}

/** A held value may match again at any time; a streamed one, and its key, only in the records that follow it. */
export async function* copyMatches(joined: Batches, kernel: JoinKernel, run: TaskRun): AsyncGenerator<Batch> {
  for await (const batch of joined) {
    if (kernel.join === "anti") copyRepeatedKeys(batch as Pair[], run.copy);
    // A join that has spilled may hold either side.
    else copyMatchesIn(batch as Match[], kernel.build === "left" ? 0 : 1, run.spill.spilledBytes > 0, run.copy);
    yield batch;
  }
}

function copyRepeatedKeys(pairs: readonly Pair[], copy: Copy): void {
  for (const [index, pair] of pairs.entries()) pair[0] = copyIfSame(pair[0], (pairs[index + 1] ?? pair)[0], copy);
}

function copyMatchesIn(matches: readonly Match[], held: number, copiesAll: boolean, copy: Copy): void {
  const streamed = 1 - held;
  for (let index = 0; index < matches.length; index++) {
    const match = matches[index];
    const next = copiesAll || index + 1 === matches.length ? match : matches[index + 1];
    const [key, heldValue, streamedValue] = [match[0], match[1].at(held), match[1].at(streamed)];
    if (typeof key === "object" && key === next[0]) match[0] = copy(key);
    if (typeof heldValue === "object") match[1][held] = copy(heldValue);
    if (typeof streamedValue === "object" && streamedValue === next[1].at(streamed)) {
      match[1][streamed] = copy(streamedValue);
    }
  }
}

function copyIfSame(value: unknown, next: unknown, copy: Copy): unknown {
  return value === next ? copy(value) : value;
}

/** Copies take room that the repeats did not, so batches are cut anew. The last of a batch is its own `next`. */
async function* mapInBoundedBatches<T>(input: Batches, map: (record: T, next: T) => unknown): AsyncGenerator<Batch> {
  const gauge = new BatchGauge();
  for await (const batch of input as Batches<T>) {
    let output: Batch = [];
    gauge.restart();
    for (let index = 0; index < batch.length; index++) {
      if (!gauge.fills(output, map(batch[index], batch[Math.min(index + 1, batch.length - 1)]))) continue;
      yield output;
      output = [];
    }
    if (output.length > 0) yield output;
  }
}
