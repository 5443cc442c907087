import { HibanaError, messageOf } from "../core/errors.ts";
import { RunningClock } from "../core/running-clock.ts";
import { type ContextSettings, type Invocation, noUsage, type Reply } from "../plan/invocation.ts";
import { costOf } from "../plan/prices.ts";
import type { Stage } from "../plan/stage.ts";
import type { Succeeded, TaskOutcome, TaskOutput } from "../plan/task-outcome.ts";
import {
  type Command,
  type LaunchCommand,
  type SchedulerEvent,
  type SchedulerSettings,
  type StoredOutputs,
  TICK_MS,
} from "../scheduler/protocol.ts";
import { Scheduler } from "../scheduler/scheduler.ts";
import { isPassingFault } from "../storage/store-errors.ts";
import { isInside } from "../storage/urls.ts";
import type { Backend } from "./backend.ts";
import type { JobRecorder } from "./job-recorder.ts";
import type { Scratch } from "./scratch.ts";
import type { Shipping } from "./shipping.ts";
import type { Outlook, PackedStage, StagePacker } from "./stage-packer.ts";
import { errorOfFailure } from "./task-error.ts";

/** The longest that a program waits for its workers to free their blocks and dispose of their clients. */
const TIDY_TIMEOUT_MS = 10_000;

/** What the dispatcher needs of the job that a request belongs to. */
export interface Requester extends Outlook {
  readonly recorder: JobRecorder;
  readonly signal: AbortSignal;
  /** Each stage is packed once, at its first launch. */
  readonly packedStages: WeakMap<Stage, Promise<PackedStage>>;
  /** The job's launches that have not ended, including aborted ones. */
  readonly launches: Set<Promise<void>>;
  /** Hears that the first task of one of its stages is being launched. */
  stageBegan(): void;
  /** Hears of each attempt that counts. If it throws, the request fails. */
  committed(stage: Stage, outcome: Succeeded): void;
}

type Outputs = readonly (readonly TaskOutput[])[];

interface OpenRequest {
  readonly requester: Requester;
  readonly resolve: (outputs: Outputs) => void;
  readonly reject: (error: unknown) => void;
}

type WithoutTime<T> = T extends unknown ? Omit<T, "atMs"> : never;

export interface DispatcherParts {
  readonly backend: Backend;
  readonly scratch: Scratch;
  readonly shipping: Shipping;
  readonly packer: StagePacker;
  readonly context: ContextSettings;
  readonly env: Readonly<Record<string, string>>;
}

/** Gives the scheduler its events and its clock, and performs its commands. */
export class Dispatcher {
  /** Workers hold blocks or clients, so it is worth telling them when the context stops. */
  workersHoldState = false;
  readonly #parts: DispatcherParts;
  readonly #scheduler: Scheduler;
  /** This clock leaves out the driver's pauses, so they count neither as slow tasks nor as throttling. */
  readonly #clock = new RunningClock();
  readonly #requests = new Map<number, OpenRequest>();
  readonly #running = new Map<number, AbortController>();
  #billed = noUsage();
  #nextRequestId = 0;
  #nextTidyingId = -1;
  #ticker?: NodeJS.Timeout;

  constructor(parts: DispatcherParts, settings: SchedulerSettings) {
    this.#parts = parts;
    this.#scheduler = new Scheduler(settings);
  }

  get stored(): StoredOutputs {
    return this.#scheduler.stored;
  }

  get runningInvocations(): number[] {
    return [...this.#running.keys()];
  }

  /** Runs these partitions of a stage, and whatever is missing behind them. */
  async request(requester: Requester, stage: Stage, partitions: readonly number[]): Promise<Outputs> {
    const { signal } = requester;
    signal.throwIfAborted();
    const request = this.#nextRequestId++;
    const cancel = (): void => this.#cancel(request, signal.reason);
    signal.addEventListener("abort", cancel);
    this.#ticker ??= setInterval(() => this.#handle({ type: "tick" }), TICK_MS);
    try {
      return await new Promise<Outputs>((resolve, reject) => {
        this.#requests.set(request, { requester, resolve, reject });
        this.#handle({ type: "submit", request, stage, partitions });
      });
    } finally {
      signal.removeEventListener("abort", cancel);
      this.#requests.delete(request);
      if (this.#requests.size === 0) {
        clearInterval(this.#ticker);
        this.#ticker = undefined;
      }
    }
  }

  /** Tells the scheduler what has happened to a dataset. */
  notify(event: WithoutTime<Extract<SchedulerEvent, { dataset: unknown }>>): void {
    this.#handle(event);
  }

  /** Charges a job for the S3 requests that the driver has made since the last charge. */
  chargeOwnRequests(recorder: JobRecorder): void {
    const total = { ...noUsage(), ...this.#parts.backend.store.requests };
    const fresh = { ...total };
    for (const name of Object.keys(fresh) as (keyof typeof fresh)[]) fresh[name] -= this.#billed[name];
    this.#billed = total;
    const usd = costOf(fresh, 0);
    recorder.spent(fresh, usd);
    if (usd > 0) this.#handle({ type: "spent", usd });
  }

  /** Stops counting this amount against `maxCostUsd`. */
  refund(usd: number): void {
    if (usd > 0) this.#handle({ type: "spent", usd: -usd });
  }

  /** Tells workers what is still persisted or, with `close`, that the context has stopped. */
  async tidyWorkers(close: boolean): Promise<void> {
    const context = { ...this.#parts.context, taskTimeoutMs: TIDY_TIMEOUT_MS };
    const invocation = { ...this.#invocation(this.#nextTidyingId--), context, close };
    for (const reply of await this.#parts.backend.executor.tidy(invocation)) this.#printLogs(reply);
  }

  #cancel(request: number, reason: unknown): void {
    this.#requests.get(request)?.reject(reason);
    this.#handle({ type: "cancel", request });
  }

  #handle(event: WithoutTime<SchedulerEvent>): Command[] {
    const commands = this.#scheduler.handle({ ...event, atMs: this.#clock.now() });
    for (const command of commands) {
      const open = "request" in command ? this.#requests.get(command.request) : undefined;
      if (command.type === "abort") this.#running.get(command.launch)?.abort();
      else if (command.type === "launch") this.#start(command, (open as OpenRequest).requester);
      else if (command.type === "finish") queueMicrotask(() => open?.resolve(command.outputs));
      else if (command.type === "fail") {
        open?.reject(errorOfFailure(command.failure, (stack) => this.#parts.shipping.mapStack(stack)));
      }
    }
    return commands;
  }

  #start(launch: LaunchCommand, requester: Requester): void {
    const controller = new AbortController();
    this.#running.set(launch.launch, controller);
    const running = this.#run(launch, requester, controller.signal)
      .catch((error) => this.#cancel(launch.request, error))
      .finally(() => requester.launches.delete(running));
    requester.launches.add(running);
  }

  async #run(launch: LaunchCommand, requester: Requester, signal: AbortSignal): Promise<void> {
    const { backend, shipping } = this.#parts;
    const startedAtMs = performance.now();
    const reply = await this.#invoke(launch, requester, signal);
    const endedAtMs = performance.now();
    this.#running.delete(launch.launch);
    this.#printLogs(reply);
    this.#noteStoredObjects(launch, reply.outcomes);

    const { usdPerGbSecond, usdPerColdStart } = backend.platform;
    const usd = costOf(reply.usage, usdPerGbSecond) + (reply.coldStart ? usdPerColdStart : 0);
    const commands = this.#handle({ type: "ended", launch: launch.launch, outcomes: reply.outcomes, usd });
    const commits = commands.filter((command) => command.type === "commit");
    const committed = new Set(commits.map(({ task }) => task));
    try {
      for (const { outcome } of commits) shipping.accumulators.record(outcome.accumulatorUpdates);
      requester.recorder.ended({ launch, reply, usd, startedAtMs, endedAtMs, committed, aborted: signal.aborted });
      for (const { outcome } of commits) requester.committed(launch.stage, outcome);
    } catch (error) {
      // The request is cancelled in this turn, because the next turn would resolve it if this was its last task.
      this.#cancel(launch.request, error);
    }
  }

  async #invoke(launch: LaunchCommand, requester: Requester, signal: AbortSignal): Promise<Reply> {
    const { backend, packer, scratch } = this.#parts;
    const { stage, tasks, lane } = launch;
    for (const { recipes } of tasks) {
      for (const { partition } of recipes) scratch.mayWriteFor(partition);
    }
    for (const { partition } of tasks) scratch.mayWriteFor(partition);
    try {
      if (!requester.packedStages.has(stage)) requester.stageBegan();
      const packing = requester.packedStages.get(stage) ?? packer.pack(stage, requester);
      requester.packedStages.set(stage, packing);
      requester.recorder.launched(launch);
      const { plan, sources } = await packing;
      await Promise.all(sources.map((source) => source.ensureStored()));
      signal.throwIfAborted();
      const work = { stage: plan.attachment, tasks };
      const reply = await backend.executor.invoke(lane, { ...this.#invocation(launch.launch), work }, signal);
      const missing = reply.outcomes.flatMap((outcome) => (outcome.status === "inputMissing" ? outcome.missing : []));
      for (const input of missing) {
        if (input.kind === "attachment") for (const source of sources) source.wentMissing(input.url);
      }
      return reply;
    } catch (error) {
      return { outcomes: tasks.map(() => outcomeOfDriverError(error)), logs: [], usage: noUsage(), coldStart: false };
    }
  }

  #invocation(id: number): Invocation {
    const { context, env, scratch } = this.#parts;
    return { id, context, env, persisted: scratch.persistedNodes };
  }

  #printLogs({ logs }: Reply): void {
    for (const { stream, text } of logs) process[stream].write(this.#parts.shipping.mapStack(text));
  }

  /** Notes the objects that attempts stored, including attempts that lost, so that all are deleted later. */
  #noteStoredObjects({ stage }: LaunchCommand, outcomes: readonly TaskOutcome[]): void {
    const { scratch, backend } = this.#parts;
    for (const outcome of outcomes) {
      if (outcome.status !== "succeeded") continue;
      const { output, kept } = outcome;
      if (stage.shuffle && output.kind === "map" && typeof output.data === "string") {
        scratch.addObject(stage.shuffle.dataset, output.data);
      }
      for (const { node, partition, copy } of kept) {
        if (copy && isInside(backend.keys.home(partition), copy.url)) scratch.addBlockCopy(node, copy.url);
      }
    }
  }
}

function outcomeOfDriverError(error: unknown): TaskOutcome {
  if (isPassingFault(error)) return { status: "lost", cause: "platform", message: error.message };
  const code = error instanceof HibanaError ? error.code : "TASK_FAILED";
  return {
    status: "threw",
    error: { name: "HibanaError", code, message: messageOf(error), stack: (error as Error)?.stack },
  };
}
