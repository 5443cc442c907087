import assert from "node:assert/strict";
import type { Stage } from "../../src/plan/stage.ts";
import type { TaskOutcome, TaskOutput } from "../../src/plan/task-outcome.ts";
import { type Command, type LaunchCommand, type SchedulerEvent, TICK_MS } from "../../src/scheduler/protocol.ts";
import { Scheduler } from "../../src/scheduler/scheduler.ts";
import { Platform } from "./platform.ts";
import { Referee } from "./referee.ts";
import type { World } from "./world.ts";

export type Outputs = readonly (readonly TaskOutput[])[];
export type Untimed<T = SchedulerEvent> = T extends unknown ? Omit<T, "atMs"> : never;
export type Tracer = (event: SchedulerEvent, commands: readonly Command[]) => void;

/** Stands where the dispatcher does: between the program, the scheduler and the platform. */
export class SimulatedDriver {
  readonly scheduler: Scheduler;
  readonly platform: Platform;
  readonly #world: World;
  readonly #referee: Referee;
  readonly #tracer?: Tracer;
  readonly #finishers: ((outputs: Outputs) => void)[] = [];
  #isTicking = false;

  constructor(world: World, tracer?: Tracer) {
    this.#world = world;
    this.#tracer = tracer;
    this.scheduler = new Scheduler(world.settings);
    this.platform = new Platform(world);
    this.#referee = new Referee(world, this.scheduler.stored);
  }

  /** `finished` is called unless the request fails or is cancelled. */
  request(stage: Stage, partitions: readonly number[], finished: (outputs: Outputs) => void) {
    const request = this.#finishers.push(finished) - 1;
    this.handle({ type: "submit", request, stage, partitions });
    this.#keepTicking();
    return request;
  }

  handle(untimed: Untimed) {
    const event = { ...untimed, atMs: this.#world.clock.nowMs };
    const commands = this.scheduler.handle(event);
    this.#tracer?.(event, commands);
    this.#referee.check(event, commands);
    for (const command of commands) {
      if (command.type === "launch") this.#launch(command);
      if (command.type === "abort") this.platform.abort(command.launch);
      if (command.type === "fail")
        this.#world.count(`failed: ${command.failure.task ? "a task" : command.failure.code}`);
      if (command.type === "finish") this.#finished(command.request, command.outputs);
    }
  }

  checkNothingIsLeft() {
    assert.ok(this.scheduler.isIdle, "the scheduler still holds state");
  }

  #finished(request: number, outputs: Outputs) {
    this.#world.clock.after(0, () => this.#finishers[request](outputs));
  }

  #launch(launch: LaunchCommand) {
    const { clock, settings } = this.#world;
    const startedAtMs = clock.nowMs;
    this.platform.invoke(launch, (outcomes: TaskOutcome[]) => {
      const billedUsd =
        settings.usdPerInvocation + ((clock.nowMs - startedAtMs) / 1000) * settings.usdPerInvocationSecond;
      const usd = outcomes[0].status === "throttled" ? 0 : billedUsd;
      this.handle({ type: "ended", launch: launch.launch, outcomes, usd });
    });
  }

  #keepTicking() {
    if (this.#isTicking || !this.#referee.hasOpenRequests) return;
    this.#isTicking = true;
    this.#world.clock.after(TICK_MS, () => {
      this.#isTicking = false;
      if (this.#referee.hasOpenRequests) this.handle({ type: "tick" });
      this.#keepTicking();
    });
  }
}
