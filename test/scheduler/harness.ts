import { persistenceAt, type StorageLevel } from "../../src/plan/persistence.ts";
import { type PhysicalNode, partitionCount, physicalNode } from "../../src/plan/physical-node.ts";
import { type Stage, stageOf } from "../../src/plan/stage.ts";
import { emptyMetrics, type Succeeded, type TaskOutcome, type TaskOutput } from "../../src/plan/task-outcome.ts";
import { levelsOf } from "../../src/planner/shuffles.ts";
import type { Command, LaunchCommand, SchedulerSettings } from "../../src/scheduler/protocol.ts";
import { Scheduler } from "../../src/scheduler/scheduler.ts";
import type { Untimed } from "../simulation/driver.ts";
import { mapStep, through } from "../simulation/nodes.ts";

export const BLOCK_BYTES = 10;
export const threw: TaskOutcome = { status: "threw", error: { name: "Error", message: "boom" } };
export const corrupt: TaskOutcome = { status: "threw", error: { name: "Error", message: "bad", code: "CORRUPT" } };
export const throttled: TaskOutcome = { status: "throttled", message: "Rate exceeded" };
export const reset: TaskOutcome = { status: "lost", cause: "platform", message: "reset" };
export const timedOut: TaskOutcome = { status: "lost", cause: "timeout", message: "timed out" };
export const pooled = { lanes: 1, slotsPerLane: Number.POSITIVE_INFINITY };

export const counting = (node: PhysicalNode) => stageOf(node, { type: "count" });

export function shuffled(input: PhysicalNode, partitions: number) {
  return through(mapStep(input, {}), levelsOf({ by: "hash", partitions }));
}

export function persisted(node: PhysicalNode, level: StorageLevel = "MEMORY_ONLY") {
  return physicalNode({ ...node, persistence: persistenceAt(level) });
}

export function lost(shuffle: PhysicalNode, map: number): TaskOutcome {
  return { status: "inputMissing", missing: [{ kind: "mapOutput", node: shuffle.id, map }] };
}

/**
 * Gives a scheduler events, and returns its commands as text, commits aside.
 * "#3 map 0,1 @2" is launch 3, with partitions 0 and 1 of a map stage, on lane 2.
 */
export class Harness {
  readonly scheduler: Scheduler;
  readonly launches: LaunchCommand[] = [];
  readonly running = new Set<number>();
  readonly committedTasks: number[] = [];
  nowMs = 0;
  #requests = 0;

  constructor(settings: Partial<SchedulerSettings> = {}) {
    const { parallelism = 2 } = settings;
    this.scheduler = new Scheduler({
      parallelism,
      lanes: parallelism,
      slotsPerLane: 1,
      affinity: true,
      maxAttempts: 3,
      speculation: true,
      sharedInvocationBytes: 0,
      maxCostUsd: Number.POSITIVE_INFINITY,
      usdPerInvocation: 0,
      usdPerInvocationSecond: 0,
      ...settings,
    });
  }

  submit(stage: Stage, partitions = [...Array(partitionCount(stage.node)).keys()]) {
    return this.send({ type: "submit", request: this.#requests++, stage, partitions });
  }

  after(ms: number) {
    this.nowMs += ms;
    return this.send({ type: "tick" });
  }

  end(launch: number, ...outcomes: TaskOutcome[]) {
    this.running.delete(launch);
    return this.send({ type: "ended", launch, outcomes, usd: 0 });
  }

  succeed(launch: number, changes: Partial<Succeeded> & { checksum?: number } = {}) {
    return this.end(launch, ...this.successesOf(launch, changes.checksum).map((each) => ({ ...each, ...changes })));
  }

  /** Lets every launch succeed, the oldest first, until none is left. */
  drain() {
    const commands: string[] = [];
    for (const launch of this.running) commands.push(...this.succeed(launch));
    return commands;
  }

  successesOf(launch: number, checksum = 0): Succeeded[] {
    const { stage, tasks } = this.launches[launch];
    return tasks.map(({ id, recipes }) => ({
      status: "succeeded",
      output: outputOf(stage, id, checksum),
      kept: recipes.flatMap(({ node, partition, keep, stored }) => {
        const copy = keep?.copy && { url: `copy-${id}`, bytes: 1, checksum };
        return keep
          ? [{ node, partition, id: stored?.id ?? String(id), held: keep.cachePolicy !== undefined, copy }]
          : [];
      }),
      accumulatorUpdates: [],
      madeCalls: false,
      metrics: emptyMetrics(),
    }));
  }

  send(event: Untimed) {
    return this.scheduler.handle({ ...event, atMs: this.nowMs }).flatMap((command) => this.#note(command));
  }

  #note(command: Command): string[] {
    switch (command.type) {
      case "launch": {
        const { launch, stage, tasks, lane, speculative } = command;
        this.launches[launch] = command;
        this.running.add(launch);
        const kind = stage.shuffle ? "map" : stage.sink.type;
        return [`#${launch} ${kind} ${tasks.map(({ partition }) => partition)} @${lane}${speculative ? " again" : ""}`];
      }
      case "commit":
        this.committedTasks.push(command.task);
        return [];
      case "abort":
        return [`abort #${command.launch}`];
      case "finish":
        return [`finish ${command.request}`];
      case "fail":
        return [`fail ${command.request} ${command.failure.code}`];
    }
  }
}

function outputOf({ sink }: Stage, task: number, checksum: number): TaskOutput {
  if (sink.type !== "shuffle") return { kind: "result", bytes: new Uint8Array(), heapBytes: 0 };
  const buckets = "partitions" in sink.routing ? sink.routing.partitions : sink.routing.minBuckets;
  const offsets = Float64Array.from({ length: buckets + 1 }, (_, bucket) => bucket * BLOCK_BYTES);
  return { kind: "map", data: `map-${task}`, offsets, records: buckets, rawBytes: buckets * BLOCK_BYTES, checksum };
}
