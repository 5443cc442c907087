import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { jitteredBackoffMs } from "../../core/backoff.ts";
import type { Batches } from "../../core/batches.ts";
import { isPromiseLike } from "../../core/promise-like.ts";
import { remembered } from "../../core/remembered.ts";
import type { StageNode } from "../../plan/invocation.ts";
import type { Calling, Operation } from "../../plan/operation.ts";
import type { FailedCall } from "../outcome-of-error.ts";
import { CallPacer } from "./call-pacer.ts";
import type { TaskRun } from "./task-run.ts";

/** Results may wait behind one slow call up to this many times the concurrency, so that it stalls no others. */
const BACKLOG_FACTOR = 2;

export interface Call {
  readonly argument: unknown;
  result?: unknown;
  /** Only `tryMap` hands on a call that failed. */
  failure?: FailedCall;
}

interface OpenCall extends Call {
  settled: boolean;
  done?: Promise<void>;
}

/** Calls `call` for each record, a bounded number at a time, and gives the results in the records' order. */
export async function* callInOrder(
  input: Batches,
  call: (record: unknown) => unknown,
  node: StageNode,
  run: TaskRun,
): AsyncGenerator<Call[]> {
  const { type, limits } = node.operation as Extract<Operation, Calling>;
  const { concurrency } = limits;
  const ending = new AbortController();
  const signal = AbortSignal.any([run.signal, ending.signal]);
  setMaxListeners(0, signal);
  const callWithRetries = retrying(call, node, run, signal);
  const limit = pLimit(concurrency);
  const open: OpenCall[] = [];
  let failure: { readonly error: unknown } | undefined;

  async function perform(entry: OpenCall): Promise<void> {
    try {
      if (!failure && !signal.aborted) await callWithRetries(entry);
      if (entry.failure && type !== "tryMap" && !failure) {
        run.failedCall = entry.failure;
        throw entry.failure.error;
      }
    } catch (error) {
      failure ??= { error };
      ending.abort();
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
    ending.abort();
    await Promise.all(open.map(({ done }) => done));
  }
}

/** Gives a function that fills in a call's result or its failure. `signal` ends the waits before and between tries. */
function retrying(
  call: (record: unknown) => unknown,
  node: StageNode,
  run: TaskRun,
  signal: AbortSignal,
): (entry: Call) => Promise<void> {
  const { limits, retryIf } = node.operation as Extract<Operation, Calling>;
  const { retries, ratePerSecond } = limits;
  const isWorthRetrying = retryIf ? run.stage.revive(retryIf, node) : () => true;
  // One task may compute several partitions of the node, which then share its pacer.
  const newPacer = (rate: number): CallPacer => new CallPacer(rate, run.stage.plan.tasksAtOnce ?? 1);
  const pacer = ratePerSecond === undefined ? undefined : remembered(run.pacers, node, () => newPacer(ratePerSecond));
  return async (entry) => {
    for (let failures = 0; ; failures++) {
      if (pacer) await pacer.turn(signal);
      try {
        const result = call(entry.argument);
        run.madeCalls ||= isPromiseLike(result);
        entry.result = await result;
        return;
      } catch (error) {
        const isLasting = !(await isWorthRetrying(error));
        if (isLasting || failures >= retries) {
          entry.failure = { error, record: entry.argument, isLasting };
          return;
        }
      }
      await sleep(jitteredBackoffMs(failures + 1), undefined, { signal });
    }
  };
}
