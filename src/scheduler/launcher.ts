import type { Recipe, Task } from "../plan/task.ts";
import { AttemptInputs } from "./attempt-inputs.ts";
import type { Budget } from "./budget.ts";
import type { Demand } from "./demand.ts";
import { Lanes } from "./lanes.ts";
import { isCurrent } from "./output-set.ts";
import type { OutputTable } from "./output-table.ts";
import type { LaunchCommand, SchedulerSettings } from "./protocol.ts";
import { stragglerAfterMs } from "./speculation.ts";
import { planTask, recipesOf, type TaskPlan } from "./task-plan.ts";
import { ThrottleWindow } from "./throttle-window.ts";
import type { Progress, StageRun, Work } from "./work.ts";

const MAX_TASKS_IN_INVOCATION = 64;

export interface Attempt {
  readonly work: Work;
  readonly taskId: number;
  readonly inputs: AttemptInputs;
  /** The pieces that it goes on from. */
  readonly progress?: Progress;
}

/** One invocation in flight. */
export interface Launch {
  readonly id: number;
  readonly run: StageRun;
  readonly lane: number;
  readonly startedAtMs: number;
  readonly attempts: readonly Attempt[];
}

interface Candidate {
  readonly work: Work;
  readonly plan: TaskPlan;
  readonly recipes: readonly Recipe[];
}

/** Turns ready work into launches, as far as lanes, the throttle window and the budget allow. */
export class Launcher {
  readonly lanes: Lanes;
  readonly window: ThrottleWindow;
  readonly inFlight = new Map<number, Launch>();
  readonly #settings: SchedulerSettings;
  readonly #table: OutputTable;
  readonly #demand: Demand;
  readonly #budget: Budget;
  #nextLaunchId = 0;
  #nextTaskId = 0;

  constructor(settings: SchedulerSettings, table: OutputTable, demand: Demand, budget: Budget) {
    this.lanes = new Lanes(settings.lanes, settings.slotsPerLane);
    this.window = new ThrottleWindow(settings.parallelism);
    this.#settings = settings;
    this.#table = table;
    this.#demand = demand;
    this.#budget = budget;
  }

  /** The next launch of ready work. Stages that are running least go first, so actions share the lanes. */
  next(nowMs: number): LaunchCommand | undefined {
    while (this.#hasRoom(nowMs)) {
      const runs = [...this.#demand.runs.values()].filter((run) => run.ready.size > 0 && isUnderLimit(run));
      runs.sort((a, b) => a.launchesInFlight - b.launchesInFlight);
      const placement = firstOf(runs, (run) => run.ready.take(this.lanes, nowMs));
      if (!placement) return undefined;
      const { work, lane } = placement;
      const candidate = this.#candidate(work, lane);
      if (candidate) return this.#launch(this.#withNeighbours(candidate, lane), lane, nowMs, false);
      this.#demand.settle();
    }
    return undefined;
  }

  /** Second attempts for the tasks that lag far behind their stage. */
  copyStragglers(nowMs: number): LaunchCommand[] {
    const commands: LaunchCommand[] = [];
    const limitsMs = new Map([...this.#demand.runs.values()].map((run) => [run, stragglerAfterMs(run)]));
    for (const { run, lane: slowLane, startedAtMs, attempts } of [...this.inFlight.values()]) {
      if (nowMs - startedAtMs < (limitsMs.get(run) ?? Number.POSITIVE_INFINITY)) continue;
      for (const { work } of attempts) {
        if (!work.isWanted || work.speculated || work.progress) continue;
        const lane = this.lanes.anyFreeBut(this.lanes.count > 1 ? slowLane : undefined);
        if (lane === undefined || !this.#hasRoom(nowMs) || !isUnderLimit(run)) break;
        const plan = planTask(this.#table, run.stage, work.partition, false);
        if (plan.prerequisites.length > 0) continue;
        work.speculated = true;
        commands.push(this.#launch([{ work, plan, recipes: recipesOf(this.#table, plan) }], lane, nowMs, true));
      }
    }
    return commands;
  }

  end(launch: Launch, usd: number): void {
    this.inFlight.delete(launch.id);
    this.lanes.release(launch.lane);
    this.#budget.ended(launch.startedAtMs, usd);
    launch.run.launchesInFlight--;
    for (const { work } of launch.attempts) work.launches.delete(launch.id);
  }

  #hasRoom(nowMs: number): boolean {
    return this.lanes.free.size > 0 && this.window.admits(this.inFlight.size, nowMs) && !this.#budget.overrun(nowMs);
  }

  /** Plans again, since the table may have changed while the work was queued. */
  #candidate(work: Work, lane: number): Candidate | undefined {
    let plan = this.#demand.planIfRunnable(work);
    if (plan?.holder?.required && plan.holder.lane !== lane) {
      if (this.lanes.free.has(plan.holder.lane) && this.#settings.affinity) {
        this.#demand.review(work);
        return undefined;
      }
      work.gaveUpWaiting = true;
      plan = this.#demand.planIfRunnable(work);
    }
    return plan && { work, plan, recipes: recipesOf(this.#table, plan) };
  }

  /** Small reduce tasks take the ones after them along. */
  #withNeighbours(first: Candidate, lane: number): Candidate[] {
    const { run, partition } = first.work;
    const candidates = [first];
    if (this.#settings.sharedInvocationBytes === 0 || run.tooSlowToShare) return candidates;
    let roomBytes = this.#settings.sharedInvocationBytes - sharableBytes(first);
    while (roomBytes > 0 && candidates.length < MAX_TASKS_IN_INVOCATION) {
      const work = run.works.get(partition + candidates.length);
      if (!work || !run.ready.has(work)) break;
      const plan = planTask(this.#table, run.stage, work.partition, true);
      if (plan.prerequisites.length > 0 || (plan.holder?.lane ?? lane) !== lane) break;
      const neighbour = { work, plan, recipes: recipesOf(this.#table, plan) };
      roomBytes -= sharableBytes(neighbour);
      if (roomBytes < 0) break;
      run.ready.delete(work);
      candidates.push(neighbour);
    }
    return candidates;
  }

  #launch(candidates: readonly Candidate[], lane: number, nowMs: number, speculative: boolean): LaunchCommand {
    const id = this.#nextLaunchId++;
    const { run, owner } = candidates[0].work;
    const attempts: Attempt[] = [];
    const tasks: Task[] = [];
    for (const { work, plan, recipes } of candidates) {
      if (work.progress && !canGoOn(work.progress, plan)) work.progress = undefined;
      const { partition, progress } = work;
      const taskId = this.#nextTaskId++;
      work.launches.add(id);
      attempts.push({ work, taskId, progress, inputs: new AttemptInputs(this.#table, plan) });
      tasks.push({ id: taskId, partition, attempt: work.attempts++, recipes, continuation: progress?.continuation });
    }
    this.inFlight.set(id, { id, run, lane, startedAtMs: nowMs, attempts });
    this.lanes.occupy(lane);
    this.#budget.started(nowMs);
    run.launchesInFlight++;
    return { type: "launch", launch: id, request: owner.id, lane, stage: run.stage, tasks, speculative };
  }
}

function isUnderLimit(run: StageRun): boolean {
  return run.launchesInFlight < run.stage.maxTasks;
}

/** Earlier pieces count only while the records that they skipped are still the same records. */
function canGoOn({ reading, continuation }: Progress, plan: TaskPlan): boolean {
  return isCurrent(reading) && plan.partitions.some(({ node }) => node.id === continuation.from.node);
}

/** A task's input size, if its input is all shuffle blocks and nothing suggests that it is slow all the same. */
function sharableBytes({ work, plan, recipes }: Candidate): number {
  const spreadOnPurpose = plan.partitions.some(
    ({ node: { operation } }) => operation.kind === "shuffle" && operation.routing.by === "turns",
  );
  if (work.attempts > 0 || work.run.stage.node.hasEffects || spreadOnPurpose) return Number.POSITIVE_INFINITY;
  let bytes = 0;
  for (const { inputs, data, keep } of recipes) {
    if (keep || (inputs.length === 0 && data?.kind !== "shuffle")) return Number.POSITIVE_INFINITY;
    if (data?.kind === "shuffle") for (const { start, end } of data.blocks) bytes += end - start;
  }
  return bytes;
}

function firstOf<T, R>(items: readonly T[], attempt: (item: T) => R | undefined): R | undefined {
  for (const item of items) {
    const result = attempt(item);
    if (result !== undefined) return result;
  }
  return undefined;
}
