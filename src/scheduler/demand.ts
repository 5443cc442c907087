import { sequence } from "../core/sequence.ts";
import { partitionCount } from "../plan/physical-node.ts";
import type { Stage } from "../plan/stage.ts";
import { BlockMakers } from "./block-makers.ts";
import type { OutputTable } from "./output-table.ts";
import { type Prerequisite, planTask, type TaskPlan } from "./task-plan.ts";
import { type Request, StageRun, Work } from "./work.ts";

export interface DemandListener {
  /** Hears that the work can run with this plan. */
  ready(work: Work, plan: TaskPlan): void;
  /** Hears that no request needs the work any more. */
  dropped(work: Work): void;
  satisfied(request: Request): void;
}

/**
 * Derives what must run from the open requests and the table of committed outputs. Recovery is no special case:
 * when an output is forgotten, its readers are looked at again and want it like any other.
 */
export class Demand {
  readonly requests = new Map<number, Request>();
  /** Runs are keyed by stage id, so actions that need the same shuffle share one run. */
  readonly runs = new Map<number, StageRun>();
  /** Every run with ready work, and perhaps some that have none left. */
  readonly readyRuns = new Set<StageRun>();
  readonly makers = new BlockMakers();
  readonly #table: OutputTable;
  readonly #listener: DemandListener;
  readonly #worksToReview = new Set<Work>();
  readonly #requestsToReview = new Set<Request>();
  #runsBegun = 0;

  constructor(table: OutputTable, listener: DemandListener) {
    this.#table = table;
    this.#listener = listener;
  }

  open(request: Request): void {
    this.requests.set(request.id, request);
    this.#requestsToReview.add(request);
  }

  /** Drops the work that only this request needed. Whoever else needs it wants it again, with attempts of their own. */
  close(request: Request): void {
    this.requests.delete(request.id);
    this.runs.get(request.stage.id)?.waitingRequests.delete(request);
    const runs = new Set([...request.works].map(({ run }) => run));
    for (const work of request.works) this.retire(work);
    for (const run of runs) this.#reviewWaiters(run);
  }

  review(work: Work): void {
    this.#worksToReview.add(work);
  }

  /** Notes that the work has no more attempts that count, and reviews the work that was waiting for its blocks. */
  stopped(work: Work): void {
    for (const waiting of this.makers.release(work)) this.review(waiting);
  }

  /** The work is done, or no longer wanted. */
  retire(work: Work): void {
    const { run } = work;
    run.works.delete(work.partition);
    run.ready.delete(work);
    work.owner.works.delete(work);
    this.stopped(work);
    this.#listener.dropped(work);
    if (run.works.size > 0) return;
    this.runs.delete(run.stage.id);
    this.readyRuns.delete(run);
    this.#reviewWaiters(run);
  }

  /** Looks at all that may have changed, until each wanted work is running, ready, or waiting for another stage. */
  settle(): void {
    while (this.#requestsToReview.size > 0 || this.#worksToReview.size > 0) {
      for (const request of this.#requestsToReview) {
        this.#requestsToReview.delete(request);
        if (this.requests.has(request.id)) this.#reviewRequest(request);
      }
      for (const work of this.#worksToReview) {
        this.#worksToReview.delete(work);
        const plan = work.isWanted && work.launches.size === 0 ? this.planIfRunnable(work) : undefined;
        if (!plan) continue;
        this.readyRuns.add(work.run);
        this.#listener.ready(work, plan);
      }
    }
  }

  /** Plans the work as it would run now. Work that cannot run yet is left waiting for its missing inputs. */
  planIfRunnable(work: Work): TaskPlan | undefined {
    const { run, partition, owner } = work;
    if (this.#table.isDone(run.stage, partition)) {
      this.retire(work);
      return undefined;
    }
    const plan = planTask(this.#table, run.stage, partition, !work.gaveUpWaiting);
    if (plan.prerequisites.length === 0 && !this.makers.holdsBack(work, plan)) return plan;
    run.ready.delete(work);
    const [awaited] = plan.prerequisites.map((prerequisite) => this.#wantPrerequisite(prerequisite, owner));
    awaited?.waitingWorks.add(work);
    return undefined;
  }

  #reviewWaiters({ waitingWorks, waitingRequests }: StageRun): void {
    for (const waiting of waitingWorks) this.#worksToReview.add(waiting);
    for (const waiting of waitingRequests) this.#requestsToReview.add(waiting);
    waitingWorks.clear();
    waitingRequests.clear();
  }

  #reviewRequest(request: Request): void {
    const missing = request.partitions.filter((partition) => !this.#table.isDone(request.stage, partition));
    if (missing.length === 0) this.#listener.satisfied(request);
    else this.#want(request.stage, missing, request).waitingRequests.add(request);
  }

  #wantPrerequisite({ stage, partition }: Prerequisite, owner: Request): StageRun {
    if (partition !== undefined) return this.#want(stage, [partition], owner);
    const { outputs } = this.#table.outputsOf(stage);
    const maps = partitionCount(stage.node);
    const run = this.runs.get(stage.id);
    // Every reduce task asks, so this must not cost a step for each map task. No map is both wanted and committed.
    if (run && run.works.size + outputs.size === maps) return run;
    const missing = sequence(maps).filter((map) => !outputs.has(map));
    return this.#want(stage, missing, owner);
  }

  #want(stage: Stage, partitions: readonly number[], owner: Request): StageRun {
    const run = this.runs.get(stage.id) ?? new StageRun(stage, this.#runsBegun++);
    this.runs.set(stage.id, run);
    for (const partition of partitions) {
      if (run.works.has(partition)) continue;
      const work = new Work(run, partition, owner);
      run.works.set(partition, work);
      owner.works.add(work);
      this.#worksToReview.add(work);
    }
    return run;
  }
}
