import { partitionCount } from "../../src/plan/physical-node.ts";
import type { Task } from "../../src/plan/task.ts";
import type { TaskOutcome } from "../../src/plan/task-outcome.ts";
import type { LaunchCommand } from "../../src/scheduler/protocol.ts";
import { type HeldBlocks, SimulatedTask } from "./worker.ts";
import type { World } from "./world.ts";

export type Reply = (outcomes: TaskOutcome[]) => void;

const THROTTLED: TaskOutcome = { status: "throttled", message: "Rate exceeded" };
const LOST: TaskOutcome = { status: "lost", cause: "platform", message: "connection reset" };
const CANCELLED: TaskOutcome = { status: "threw", error: { name: "Error", message: "aborted", code: "CANCELLED" } };
const USER_ERROR: TaskOutcome = { status: "threw", error: { name: "Error", message: "flaky" } };
const FATAL_ERRORS: readonly TaskOutcome[] = [
  { status: "threw", error: { name: "HibanaError", message: "bad input", code: "CORRUPT" } },
  { status: "lost", cause: "timeout", message: "timed out" },
];

/** Runs invocations on simulated workers, and does to them what the weather says. */
export class Platform {
  readonly #world: World;
  /** Each lane's idle workers. A pooled lane makes another when it has none. */
  readonly #idle: HeldBlocks[][];
  readonly #aborts = new Map<number, () => void>();
  #running = 0;

  constructor(world: World) {
    this.#world = world;
    this.#idle = Array.from({ length: world.settings.lanes }, () => []);
  }

  invoke(launch: LaunchCommand, reply: Reply) {
    const world = this.#world;
    const { clock, dice, weather } = world;
    const replyOnce = (outcomes: TaskOutcome[]) => this.#aborts.delete(launch.launch) && reply(outcomes);
    const endAfter = (delayMs: number, outcome: TaskOutcome) =>
      clock.after(delayMs, () => replyOnce(launch.tasks.map(() => outcome)));
    // Some workers never hear of an abort, and all go on writing after it.
    this.#aborts.set(launch.launch, () => dice.chance(0.7) && endAfter(dice.between(1, 1000), CANCELLED));

    if (clock.nowMs < weather.outageMs || this.#running >= weather.concurrency || world.suffers("throttle")) {
      endAfter(dice.between(1, 30), THROTTLED);
      return;
    }
    const runMs = world.suffers("straggler") ? dice.between(2000, 12_000) : dice.between(1, weather.longestTaskMs);
    const replyIsLost = world.suffers("lostReply");
    // A zombie: the driver hears of a failure, and the worker runs on.
    if (replyIsLost) endAfter(dice.between(1, 2 * runMs), LOST);
    const held = this.#idle[launch.lane].pop() ?? new Map();
    this.#running++;
    clock.after(runMs, () => {
      const outcomes = this.#run(launch, held);
      this.#running--;
      this.#idle[launch.lane].push(held);
      this.#loseData();
      const replyMs = world.suffers("lateReply") ? dice.between(500, 6000) : 1;
      if (!replyIsLost) clock.after(replyMs, () => replyOnce(outcomes));
    });
  }

  abort(launch: number) {
    this.#aborts.get(launch)?.();
  }

  /** As `unpersist` does. */
  freeBlocks(node: number) {
    for (const blocks of [...this.#idle.flat(), this.#world.objects]) {
      const keys = [...blocks.keys()].filter((key) => key.replace("copies/", "").startsWith(`${node}:`));
      for (const key of keys) blocks.delete(key);
    }
  }

  #run(launch: LaunchCommand, held: HeldBlocks): TaskOutcome[] {
    const world = this.#world;
    if (world.suffers("crash")) {
      held.clear();
      const cause = world.dice.chance(0.2) ? "memory" : "crash";
      return launch.tasks.map(() => ({ status: "lost", cause, message: "the worker died" }));
    }
    const begun = launch.tasks.length > 1 && world.suffers("deferral") ? 1 : launch.tasks.length;
    return launch.tasks.map((task, index) =>
      index < begun ? this.#runTask(launch, task, held) : { status: "deferred" },
    );
  }

  #runTask({ stage }: LaunchCommand, task: Task, held: HeldBlocks) {
    const world = this.#world;
    const isPoisoned = world.weather.poisoned && task.partition === partitionCount(stage.node) - 1;
    if (isPoisoned || world.suffers("userError")) return USER_ERROR;
    if (world.suffers("fatalError")) return world.dice.pick(FATAL_ERRORS);
    return new SimulatedTask(world, stage, task, held).run();
  }

  /** Anything may vanish but the parts of a checkpoint, which nothing could bring back. */
  #loseData() {
    const world = this.#world;
    const { dice, objects } = world;
    if (world.suffers("vanishedObject")) {
      const urls = [...objects.keys()].filter((url) => !url.startsWith("parts-"));
      for (const url of dice.shuffled(urls).slice(0, dice.between(1, 3))) objects.delete(url);
    }
    if (world.suffers("vanishedBlock")) {
      const held = dice.pick(this.#idle.flat());
      held.delete(dice.pick([...held.keys()]));
    }
  }
}
