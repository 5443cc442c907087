import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { jitteredBackoffMs } from "../../core/backoff.ts";
import type { Batches } from "../../core/batches.ts";
import { isPromiseLike } from "../../core/promise-like.ts";
import type { CallLimits } from "../../plan/operation.ts";
import type { TaskRun } from "./task-run.ts";

/** Results may wait behind one slow call up to this many times the concurrency, so that it stalls no others. */
const BACKLOG_FACTOR = 2;

export interface Call {
  readonly argument: unknown;
  result?: unknown;
}

interface OpenCall extends Call {
  settled: boolean;
  done?: Promise<void>;
}

/** Calls `call` for each record, a bounded number at a time, and gives the results in the records' order. */
export async function* callInOrder(
  input: Batches,
  call: (record: unknown) => unknown,
  { concurrency, retries }: CallLimits,
  run: TaskRun,
): AsyncGenerator<Call[]> {
  const limit = pLimit(concurrency);
  const open: OpenCall[] = [];
  let failure: { readonly error: unknown } | undefined;
  let ended = false;

  async function perform(entry: OpenCall): Promise<void> {
    try {
      if (!failure && !ended) entry.result = await withRetries(() => call(entry.argument), retries, run);
    } catch (error) {
      failure ??= { error };
    }
    entry.settled = true;
  }

  async function takeSettled(): Promise<Call[]> {
    await open[0].done;
    await run.checkCancelled();
    if (failure) throw failure.error;
    const firstOpen = open.findIndex(({ settled }) => !settled);
    return open.splice(0, firstOpen === -1 ? open.length : firstOpen);
  }

  try {
    for await (const batch of input) {
      for (const argument of batch) {
        const entry: OpenCall = { argument, settled: false };
        entry.done = limit(perform, entry);
        if (open.push(entry) >= concurrency * BACKLOG_FACTOR) yield await takeSettled();
      }
    }
    while (open.length > 0) yield await takeSettled();
  } finally {
    // Lambda would freeze the calls in flight, and resume them in the middle of another task.
    ended = true;
    await Promise.all(open.map(({ done }) => done));
  }
}

async function withRetries(call: () => unknown, retries: number, run: TaskRun): Promise<unknown> {
  for (let failures = 0; ; failures++) {
    try {
      const result = call();
      run.madeCalls ||= isPromiseLike(result);
      return await result;
    } catch (error) {
      if (failures >= retries) throw error;
      await sleep(jitteredBackoffMs(failures + 1), undefined, { signal: run.signal });
    }
  }
}
