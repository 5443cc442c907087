import assert from "node:assert/strict";
import type { Stage } from "../../src/plan/stage.ts";
import type { Recipe, Task } from "../../src/plan/task.ts";
import type { TaskOutcome } from "../../src/plan/task-outcome.ts";
import type { Command, Failure, LaunchCommand, SchedulerEvent, StoredOutputs } from "../../src/scheduler/protocol.ts";
import type { World } from "./world.ts";

interface Flight {
  readonly launch: LaunchCommand;
  readonly startedAtMs: number;
  aborted: boolean;
}

const ROUNDING_USD = 1e-6;
const STARVED_MS = 120_000;
/** The scheduler allows 24 reports, and a speculative copy may report the same loss again. */
const DISTINCT_LOSSES = 12;
const PLATFORM_RETRY_FACTOR = 4;

/** Keeps its own books from the events and commands alone, and throws at the first command that breaks a rule. */
export class Referee {
  readonly #world: World;
  readonly #stored: StoredOutputs;
  readonly #open = new Set<number>();
  readonly #flights = new Map<number, Flight>();
  /** For each task, the kind of each distinct failure, aborted attempts aside. */
  readonly #failures = new Map<string, Map<string, string>>();
  readonly #unpersisted = new Set<number>();
  readonly #taskIds = new Set<number>();
  /** The tasks that the last event reported as successful, and the request that each was launched for. */
  #committable = new Map<number, number>();
  #settledUsd = 0;
  #lastAcceptedMs = 0;

  constructor(world: World, stored: StoredOutputs) {
    this.#world = world;
    this.#stored = stored;
  }

  get hasOpenRequests() {
    return this.#open.size > 0;
  }

  check(event: SchedulerEvent, commands: readonly Command[]) {
    this.#committable = new Map();
    if (event.type === "submit") this.#open.add(event.request);
    if (event.type === "cancel") this.#open.delete(event.request);
    if (event.type === "unpersisted") this.#unpersisted.add(event.dataset.id);
    if (event.type === "persisted") this.#unpersisted.delete(event.dataset.id);
    if (event.type === "ended") this.#ended(event.launch, event.outcomes, event.usd);
    for (const command of commands) this.#checkCommand(command);

    for (const { launch, aborted } of this.#flights.values()) {
      assert.ok(aborted || this.#open.has(launch.request), "a launch outlived its request without being aborted");
    }
    assert.ok(!this.hasOpenRequests || this.#moneyLeftUsd() > -ROUNDING_USD, "a request is open past the budget");
  }

  #checkCommand(command: Command) {
    if (command.type === "abort") {
      const flight = this.#flights.get(command.launch);
      assert.ok(flight, "an abort named no running launch");
      flight.aborted = true;
      return;
    }
    assert.ok(this.#open.has(command.request), `a ${command.type} named a request that is not open`);
    if (command.type === "launch") this.#launched(command);
    else if (command.type === "commit") this.#committed(command.task, command.request);
    else this.#open.delete(command.request);
    if (command.type === "fail") {
      assert.ok(this.#isJustified(command.failure), `a request failed without cause: ${command.failure.message}`);
    }
  }

  #committed(task: number, request: number) {
    assert.ok(this.#committable.get(task) === request, "a commit was not for a success of its own request");
    this.#committable.delete(task);
  }

  #launched(launch: LaunchCommand) {
    const { settings, clock } = this.#world;
    const { stage, lane, tasks, speculative } = launch;
    assert.ok(this.#moneyLeftUsd() > -ROUNDING_USD, "a launch went past the budget");
    this.#flights.set(launch.launch, { launch, startedAtMs: clock.nowMs, aborted: false });
    const running = [...this.#flights.values()].map((flight) => flight.launch);
    assert.ok(running.length <= settings.parallelism, "more launches than the parallelism");
    assert.ok(lane >= 0 && lane < settings.lanes, "a launch on no lane");
    assert.ok(running.filter((each) => each.lane === lane).length <= settings.slotsPerLane, "a lane is overfull");
    assert.ok(running.filter((each) => each.stage === stage).length <= stage.maxTasks, "more launches than maxTasks");
    assert.ok(!speculative || (settings.speculation && stage.speculable), "a copy that was not allowed");
    if (speculative) this.#world.count("speculativeCopy");
    if (tasks.length > 1) this.#world.count("sharedInvocation");
    for (const { id, recipes } of tasks) {
      assert.ok(!this.#taskIds.has(id), "a task id was used twice");
      this.#taskIds.add(id);
      for (const { node, partition, stored, keep } of recipes) {
        assert.ok(!keep?.cachePolicy || !this.#unpersisted.has(node), "a task was told to cache an unpersisted RDD");
        if (!stored || stored.copy) continue;
        const holder = this.#stored.holderOf(this.#world.nodeOf(node).dataset, partition);
        assert.equal(lane, holder, "a task was sent away from the only copy of its block");
      }
    }
  }

  #ended(id: number, outcomes: readonly TaskOutcome[], usd: number) {
    const { launch, aborted } = this.#flights.get(id) as Flight;
    this.#flights.delete(id);
    this.#settledUsd += usd;
    if (outcomes[0].status !== "throttled") this.#lastAcceptedMs = this.#world.clock.nowMs;
    for (const [index, outcome] of aborted ? [] : outcomes.entries()) {
      const task = launch.tasks[index];
      if (outcome.status === "succeeded") this.#committable.set(task.id, launch.request);
      else this.#failuresOf(launch.stage, task.partition).set(causeOf(task, outcome), kindOf(outcome));
    }
  }

  #isJustified({ code, task, message }: Failure) {
    const { settings, clock, outputsDiffered } = this.#world;
    if (code === "BUDGET") return this.#moneyLeftUsd() < ROUNDING_USD;
    if (code === "DEPLOYMENT") return clock.nowMs - this.#lastAcceptedMs >= STARVED_MS;
    if (!task) return outputsDiffered && message.includes("not deterministic");
    const kind = kindOf(task.outcome);
    const times = [...this.#failuresOf(task.stage, task.partition).values()].filter((each) => each === kind).length;
    const needed: Record<string, number> = {
      fatal: 1,
      timeout: 1,
      memory: Math.min(2, settings.maxAttempts),
      crash: settings.maxAttempts,
      platform: (settings.maxAttempts - 1) * PLATFORM_RETRY_FACTOR + 1,
      inputMissing: DISTINCT_LOSSES,
    };
    return times >= needed[kind];
  }

  #failuresOf(stage: Stage, partition: number) {
    const key = `${stage.id}:${partition}`;
    const failures = this.#failures.get(key) ?? new Map<string, string>();
    this.#failures.set(key, failures);
    return failures;
  }

  /** After paying for all that runs, and for one more invocation. */
  #moneyLeftUsd() {
    const { settings, clock } = this.#world;
    let left = settings.maxCostUsd - this.#settledUsd - settings.usdPerInvocation;
    for (const { startedAtMs } of this.#flights.values()) {
      left -= settings.usdPerInvocation + ((clock.nowMs - startedAtMs) / 1000) * settings.usdPerInvocationSecond;
    }
    return left;
  }
}

/** Being sent for the same missing inputs again is the scheduler's fault, and no new failure. */
function causeOf({ id, recipes }: Task, outcome: TaskOutcome) {
  if (outcome.status !== "inputMissing") return `attempt ${id}`;
  const urlsIn = ({ data }: Recipe) => (data?.kind === "shuffle" ? data.blocks.map((block) => block.data) : []);
  return recipes.flatMap((recipe) => [recipe.stored?.id, ...urlsIn(recipe)]).join();
}

/** A user's error and a crash use up the same attempts. */
function kindOf(outcome: TaskOutcome) {
  if (outcome.status === "threw") return outcome.error.code ? "fatal" : "crash";
  return outcome.status === "lost" ? outcome.cause : outcome.status;
}
