import type { Task } from "../plan/task.ts";
import { AttemptInputs } from "./attempt-inputs.ts";
import type { Budget } from "./budget.ts";
import type { Demand } from "./demand.ts";
import { Lanes } from "./lanes.ts";
import type { OutputTable } from "./output-table.ts";
import type { LaunchCommand, SchedulerSettings } from "./protocol.ts";
import type { LaneAssignment } from "./ready-queue.ts";
import { type Candidate, withCompanions } from "./shared-invocations.ts";
import { MIN_STRAGGLER_MS, stragglerAfterMs } from "./speculation.ts";
import { planTask, recipesOf } from "./task-plan.ts";
import { ThrottleWindow } from "./throttle-window.ts";
import type { FinishedPieces, StageRun, Work } from "./work.ts";

export interface Attempt {
  readonly work: Work;
  readonly taskId: number;
  readonly inputs: AttemptInputs;
  /** The finished pieces that the attempt continues from. */
  readonly progress?: FinishedPieces;
}

/** One invocation in flight. */
export interface Launch {
  readonly id: number;
  readonly run: StageRun;
  readonly lane: number;
  readonly startedAtMs: number;
  readonly attempts: readonly Attempt[];
  readonly speculative: boolean;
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
  /** Loads are kept by stage id, not by run, since an aborted launch may keep calling a service until it ends. */
  readonly #loads = new Map<number, number>();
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

  /** The next launch of ready work. */
  next(nowMs: number): LaunchCommand | undefined {
    while (this.#hasRoom(nowMs)) {
      const assignment = this.#place(nowMs);
      if (!assignment) return undefined;
      const candidate = this.#candidate(assignment);
      if (candidate) {
        const candidates = withCompanions(candidate, assignment.lane, this.#table, this.#settings);
        return this.#launch(candidates, assignment.lane, nowMs, false);
      }
      this.#demand.settle();
    }
    return undefined;
  }

  /** Launches second attempts for the tasks that lag far behind their stage. */
  copyStragglers(nowMs: number): LaunchCommand[] {
    const commands: LaunchCommand[] = [];
    for (const { run, lane: slowLane, attempts } of this.#stragglers(nowMs)) {
      for (const { work } of attempts) {
        if (!work.isWanted || work.speculated || work.progress) continue;
        const lane = this.lanes.anyFreeBut(this.lanes.count > 1 ? slowLane : undefined);
        if (lane === undefined || !this.#hasRoom(nowMs) || !this.#isUnderLimit(run)) break;
        const plan = planTask(this.#table, run.stage, work.partition, false);
        if (plan.prerequisites.length > 0 || plan.holder?.required) continue;
        if (this.#demand.makers.holdsBack(work, plan)) continue;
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
    this.#addLoad(launch.run, -1);
    for (const { work } of launch.attempts) {
      work.launches.delete(launch.id);
      if (work.launches.size === 0) this.#demand.stopped(work);
    }
  }

  #hasRoom(nowMs: number): boolean {
    if (this.lanes.anyFree === undefined || this.#budget.overrun(nowMs)) return false;
    return this.window.admits(this.inFlight.size, nowMs);
  }

  /** Stages that are running least go first, so actions share the lanes. */
  #place(nowMs: number): LaneAssignment<Work> | undefined {
    const { readyRuns } = this.#demand;
    const running: StageRun[] = [];
    for (const run of readyRuns) {
      if (run.ready.size === 0) readyRuns.delete(run);
      else if (this.#loadOf(run) > 0) running.push(run);
      else if (!this.#waitsItsTurn(run)) {
        const assignment = run.ready.take(this.lanes, nowMs);
        if (assignment) return assignment;
      }
    }
    for (const run of running.sort((a, b) => this.#loadOf(a) - this.#loadOf(b))) {
      const assignment = this.#isUnderLimit(run) ? run.ready.take(this.lanes, nowMs) : undefined;
      if (assignment) return assignment;
    }
    return undefined;
  }

  /** Plans again, since the table may have changed while the work was queued. */
  #candidate({ work, lane, awaitedLane }: LaneAssignment<Work>): Candidate | undefined {
    let plan = this.#demand.planIfRunnable(work);
    if (plan?.holder?.required && plan.holder.lane !== lane) {
      if (awaitedLane === plan.holder.lane || !this.#settings.affinity) work.gaveUpWaiting = true;
      plan = this.#demand.planIfRunnable(work);
    }
    if (plan?.holder?.required && plan.holder.lane !== lane) {
      this.#demand.review(work);
      return undefined;
    }
    return plan && { work, plan, recipes: recipesOf(this.#table, plan) };
  }

  #stragglers(nowMs: number): Launch[] {
    const limitsMs = new Map<StageRun, number>();
    const stragglers: Launch[] = [];
    for (const launch of this.inFlight.values()) {
      const { run, startedAtMs } = launch;
      // The oldest come first.
      if (nowMs - startedAtMs < MIN_STRAGGLER_MS) break;
      const limitMs = limitsMs.get(run) ?? stragglerAfterMs(run);
      limitsMs.set(run, limitMs);
      if (nowMs - startedAtMs >= limitMs) stragglers.push(launch);
    }
    return stragglers;
  }

  #launch(candidates: readonly Candidate[], lane: number, nowMs: number, speculative: boolean): LaunchCommand {
    const id = this.#nextLaunchId++;
    const { run, owner } = candidates[0].work;
    const attempts: Attempt[] = [];
    const tasks: Task[] = [];
    for (const { work, plan, recipes } of candidates) {
      const inputs = new AttemptInputs(this.#table, plan);
      if (work.progress && !inputs.canGoOnFrom(work.progress)) work.progress = undefined;
      const { partition, progress, startedOver } = work;
      const taskId = this.#nextTaskId++;
      work.launches.add(id);
      this.#demand.makers.claim(work, plan);
      attempts.push({ work, taskId, progress, inputs });
      const continuation = progress?.continuation;
      tasks.push({ id: taskId, partition, attempt: work.attempts++, recipes, continuation, startedOver });
    }
    this.inFlight.set(id, { id, run, lane, startedAtMs: nowMs, attempts, speculative });
    this.lanes.occupy(lane);
    this.#budget.started(nowMs);
    this.#addLoad(run, 1);
    return { type: "launch", launch: id, request: owner.id, lane, stage: run.stage, tasks, speculative };
  }

  #loadOf({ stage }: StageRun): number {
    return this.#loads.get(stage.id) ?? 0;
  }

  #addLoad(run: StageRun, launches: number): void {
    const load = this.#loadOf(run) + launches;
    if (load === 0) this.#loads.delete(run.stage.id);
    else this.#loads.set(run.stage.id, load);
  }

  /** Whether another stage is using one of this idle stage's limits. */
  #waitsItsTurn({ stage: { limited } }: StageRun): boolean {
    if (limited.length === 0) return false;
    return [...this.inFlight.values()].some(({ run }) => run.stage.limited.some((each) => limited.includes(each)));
  }

  #isUnderLimit(run: StageRun): boolean {
    return this.#loadOf(run) < run.stage.maxTasks;
  }
}
