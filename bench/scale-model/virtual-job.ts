import { partitionCount } from "../../src/plan/physical-node.ts";
import type { Stage } from "../../src/plan/stage.ts";
import { emptyMetrics, type TaskOutcome, type TaskOutput } from "../../src/plan/task-outcome.ts";
import { type LaunchCommand, type SchedulerSettings, TICK_MS } from "../../src/scheduler/protocol.ts";
import { Scheduler } from "../../src/scheduler/scheduler.ts";
import type { Untimed } from "../../test/simulation/driver.ts";
import type { VirtualClock } from "../../test/simulation/virtual-clock.ts";
import { CONCURRENCY, FUNCTIONS } from "./aws.ts";

/** Calls `end` at the virtual time when the launch ends, with the bytes that each of its tasks has stored. */
export type LaunchModel = (launch: LaunchCommand, end: (storedBytes: number) => void) => void;

const ON_LAMBDA: SchedulerSettings = {
  parallelism: CONCURRENCY,
  lanes: FUNCTIONS,
  slotsPerLane: Number.POSITIVE_INFINITY,
  affinity: true,
  maxAttempts: 4,
  speculation: true,
  sharedInvocationBytes: 0,
  maxCostUsd: Number.POSITIVE_INFINITY,
  usdPerInvocation: 0,
  usdPerInvocationSecond: 0,
};

/** The real scheduler in virtual time, with a model in place of the workers. An aborted launch runs to its end. */
export class VirtualJob {
  readonly #clock: VirtualClock;
  readonly #scheduler: Scheduler;
  readonly #model: LaunchModel;
  #requests = 0;
  #isOpen = false;

  constructor(clock: VirtualClock, model: LaunchModel, settings: Partial<SchedulerSettings> = {}) {
    this.#clock = clock;
    this.#model = model;
    this.#scheduler = new Scheduler({ ...ON_LAMBDA, ...settings });
  }

  get nowMs(): number {
    return this.#clock.nowMs;
  }

  run(stage: Stage, partitions: number[] = [...Array(partitionCount(stage.node)).keys()]): void {
    const request = this.#requests++;
    const tick = (): void => {
      if (request < this.#requests - 1) return;
      this.#handle({ type: "tick" });
      this.#clock.after(TICK_MS, tick);
    };
    this.#isOpen = true;
    this.#handle({ type: "submit", request, stage, partitions });
    tick();
    while (this.#isOpen) this.#clock.step();
  }

  #handle(event: Untimed): void {
    for (const command of this.#scheduler.handle({ ...event, atMs: this.nowMs })) {
      if (command.type === "launch") this.#model(command, (bytes) => this.#end(command, bytes));
      if (command.type === "finish") this.#isOpen = false;
      if (command.type === "fail") throw new Error(command.failure.message);
    }
  }

  #end({ launch, stage, tasks }: LaunchCommand, storedBytes: number): void {
    const outcomes = tasks.map(
      ({ id }): TaskOutcome => ({
        status: "succeeded",
        output: outputOf(stage, id, storedBytes),
        kept: [],
        accumulatorUpdates: [],
        madeCalls: false,
        metrics: emptyMetrics(),
      }),
    );
    this.#handle({ type: "ended", launch, outcomes, usd: 0 });
  }
}

/** Keys are spread evenly. */
function outputOf({ sink }: Stage, task: number, bytes: number): TaskOutput {
  if (sink.type !== "shuffle") return { kind: "result", bytes: new Uint8Array(), heapBytes: 0 };
  const { routing, merge } = sink;
  const merged = merge?.level === "first" ? merge.ranges : merge?.width;
  const buckets = routing.by === "growingHash" ? routing.maxBuckets : (merged ?? routing.partitions);
  const offsets = new Float64Array(buckets + 1).map((_, bucket) => Math.round((bucket * bytes) / buckets));
  const data = `s3://bucket/work/00/0123456789abcdef/p0/shuffle-${sink.shuffleId}-${task}`;
  return { kind: "map", data, offsets, records: 1, rawBytes: bytes, checksum: 0 };
}
