import { setImmediate as nextTurn } from "node:timers/promises";
import { built } from "../../core/batches.ts";
import type { Task } from "../../plan/task.ts";
import type { Succeeded, TaskOutcome } from "../../plan/task-outcome.ts";
import { broadcastChanged } from "../frozen-broadcast.ts";
import { outcomeOfError, TaskTimedOut } from "../outcome-of-error.ts";
import { Pipeline } from "./pipeline.ts";
import { drainInto } from "./sinks.ts";
import { StoredPartitions } from "./stored-partitions.ts";
import { TaskRun, type TaskSetting } from "./task-run.ts";
import { asPiece, TimeSlicer } from "./time-slicer.ts";

/** Never throws: whatever happens becomes the outcome. */
export async function runTask(task: Task, setting: TaskSetting): Promise<TaskOutcome> {
  const run = new TaskRun(asPiece(task), setting);
  const stored = new StoredPartitions(run);
  try {
    return await compute(run, stored);
  } catch (error) {
    return outcomeOfError(run.signal.aborted ? run.signal.reason : error, run.currentFile, run.failedCall);
  } finally {
    // What cannot be cleaned up here goes with the context's scratch data.
    await Promise.allSettled([stored.abandon(), run.spill.dispose()]);
  }
}

async function compute(run: TaskRun, stored: StoredPartitions): Promise<Succeeded> {
  const { task, stage, accumulators, metrics } = run;
  stage.beginTask();
  stored.findHeldBlocks();
  const slicer = new TimeSlicer(run);
  const records = new Pipeline(run, stored, slicer).output();
  const { sink } = stage.plan;
  const holdsAll = sink.type === "collect" && sink.limit === undefined;
  const drain = (): ReturnType<typeof drainInto> =>
    drainInto(sink, holdsAll ? slicer.bound(built(records)) : records, run);
  const output = await (stage.hasAccumulators
    ? accumulators.trackCall(stage.ownerOf(), task.partition, task.continuation !== undefined, drain)
    : drain());
  const { resumeAt } = slicer;
  if (!resumeAt) await stored.finishUnread();
  run.signal.throwIfAborted();
  // A rejection that user code left unhandled is reported only between two turns of the event loop.
  await nextTurn();
  if (!(run.signal.reason instanceof TaskTimedOut)) run.signal.throwIfAborted();
  if (stage.isSpoiled) throw broadcastChanged();
  stage.refuseChangedCaptures();

  // The next piece reads the input from its start again, and reports on all of it.
  if (resumeAt) Object.assign(metrics, { recordsRead: 0, badRecords: 0 });
  metrics.spilledBytes = run.spill.spilledBytes;
  return {
    status: "succeeded",
    output,
    resumeAt,
    kept: resumeAt ? [] : stored.kept,
    accumulatorUpdates: accumulators.report(`${stage.plan.id}:${task.partition}`, resumeAt !== undefined),
    madeCalls: run.madeCalls,
    reads: run.reads,
    metrics,
  };
}
