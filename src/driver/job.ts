import { setMaxListeners } from "node:events";
import { decodeBlocks } from "../codec/block-stream.ts";
import type { ClassRegistry } from "../core/class-registry.ts";
import { sequence } from "../core/sequence.ts";
import { readableTwice } from "../operators/narrow.ts";
import { PlanBuilder } from "../operators/plan-builder.ts";
import type { Decisions } from "../plan/decisions.ts";
import type { LogicalNode, Origin } from "../plan/logical-node.ts";
import { shippedIn } from "../plan/operation.ts";
import { type PhysicalNode, partitionCount } from "../plan/physical-node.ts";
import type { ShippedValue } from "../plan/shipped-value.ts";
import { type ResultSink, resultTooLarge } from "../plan/sink.ts";
import { type Stage, stageOf } from "../plan/stage.ts";
import type { Succeeded, TaskOutput } from "../plan/task-outcome.ts";
import { Planner, type PlanningHooks } from "../planner/planner.ts";
import { EVERYTHING, type Requirement, requirementOfSink } from "../planner/requirements.ts";
import type { ShuffleEconomy } from "../planner/shuffles.ts";
import type { BadRecords } from "./bad-records.ts";
import type { Caches } from "./caches.ts";
import type { Checkpoints } from "./checkpoints/checkpoints.ts";
import { JobCheckpoints } from "./checkpoints/job-checkpoints.ts";
import type { Dispatcher, Requester } from "./dispatcher.ts";
import type { InputFiles } from "./input-files.ts";
import type { JobRecorder } from "./job-recorder.ts";
import type { PackedStage } from "./stage-packer.ts";
import type { StageRunner } from "./stage-runner.ts";
import { MeasuredStatistics } from "./statistics/measured.ts";

export interface JobParts {
  readonly decisions: Decisions;
  readonly economy: ShuffleEconomy;
  readonly classes: ClassRegistry;
  readonly maxResultBytes: number;
  readonly dispatcher: Dispatcher;
  readonly inputFiles: InputFiles;
  readonly caches: Caches;
  readonly checkpoints: Checkpoints;
  readonly badRecords: BadRecords;
}

/** One action: its plan, and the stages that it runs under one report and one signal. */
export class Job implements Requester, StageRunner {
  readonly recorder: JobRecorder;
  /** Adds the nodes that an action needs on top of its RDD. */
  readonly builder: PlanBuilder;
  readonly classes: ClassRegistry;
  readonly maxResultBytes: number;
  readonly checkpoints: JobCheckpoints;
  readonly packedStages = new WeakMap<Stage, Promise<PackedStage>>();
  readonly roots = new Set<LogicalNode>();
  readonly actionValues = new Set<ShippedValue>();
  readonly launches = new Set<Promise<void>>();
  /** Hears of each task's results as they arrive. They are decoded only if it asks. */
  onResults?: (sink: Stage["sink"], results: () => unknown[]) => void;
  readonly #dispatcher: Dispatcher;
  readonly #caches: Caches;
  readonly #badRecords: BadRecords;
  readonly #newPlanner: () => Planner;
  readonly #controller = new AbortController();
  readonly #protected: Promise<unknown>[] = [];
  #resultHeapBytes = 0;

  constructor(origin: Origin, recorder: JobRecorder, parts: JobParts) {
    const { decisions, caches, checkpoints } = parts;
    this.recorder = recorder;
    this.builder = new PlanBuilder(origin, decisions, true);
    this.classes = parts.classes;
    this.maxResultBytes = parts.maxResultBytes;
    this.checkpoints = new JobCheckpoints(checkpoints, parts.dispatcher.stored, this);
    this.#dispatcher = parts.dispatcher;
    this.#caches = caches;
    this.#badRecords = parts.badRecords;
    const statistics = new MeasuredStatistics(this, parts.inputFiles, checkpoints);
    const hooks: PlanningHooks = {
      beforePlanning: (node) => this.checkpoints.beforePlanning(node),
      afterPlanning: (node, planned) => {
        this.signal.throwIfAborted();
        // The planner itself stores an input that is read twice.
        if (node.internal && planned.persistence) caches.persist(node, planned.persistence);
        else if (planned.persistence?.ifStorable && !planned.persistence.cachePolicy) caches.keepCopies(node);
        return this.checkpoints.afterPlanning(node, planned);
      },
    };
    this.#newPlanner = () => new Planner(decisions, statistics, parts, hooks);
    setMaxListeners(0, this.#controller.signal);
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  abort(reason: unknown): void {
    this.#controller.abort(reason);
  }

  /** The node's physical plan. Making it runs the stages that measure what it depends on. */
  plan(node: LogicalNode, requirement: Requirement = EVERYTHING): Promise<PhysicalNode> {
    this.roots.add(node);
    return this.#newPlanner().planAction(node, requirement);
  }

  /** Notes functions that a later stage will run, so that their packages are checked before the first task. */
  willRun(description: object): void {
    for (const value of shippedIn(description)) this.actionValues.add(value);
  }

  /** Plans a node, and gives the results of all its partitions in order. */
  async run<T>(node: LogicalNode, sink: ResultSink): Promise<T[]> {
    this.willRun(sink);
    return (await this.results<T>(this.stage(await this.plan(node, requirementOfSink(sink)), sink))).flat();
  }

  /** Gives `body` a node whose records are the same in each pass. If that takes storing them, they are freed after. */
  async withSameRecords<T>(node: LogicalNode, body: (records: LogicalNode) => Promise<T>): Promise<T> {
    const records = readableTwice(this.builder, node, "sameRecords");
    try {
      return await body(records);
    } finally {
      await this.#caches.unpersist(records);
    }
  }

  stage(node: PhysicalNode, sink: ResultSink, purpose?: string): Stage {
    const stage = stageOf(node, sink);
    this.recorder.label(stage, purpose ? "preparation" : "result", purpose ?? this.recorder.report.action);
    return stage;
  }

  async results<T>(stage: Stage, partitions?: readonly number[]): Promise<T[][]> {
    const decode = (output: TaskOutput): T[] =>
      output.kind === "result" ? (decodeBlocks(output.bytes, this.classes) as T[]) : [];
    const outputs = await this.complete(stage, partitions);
    // Each piece of a fold goes on from the one before, so the last stands for them all.
    return outputs.map((pieces) => (stage.sink.type === "fold" ? pieces.slice(-1) : pieces).flatMap(decode));
  }

  complete(stage: Stage, partitions?: readonly number[]): Promise<readonly (readonly TaskOutput[])[]> {
    return this.#dispatcher.request(this, stage, partitions ?? sequence(partitionCount(stage.node)));
  }

  /** Appends the bad records that tasks have set aside so far. */
  saveBadRecords(): Promise<void> {
    return this.protect(this.#badRecords.save());
  }

  stageBegan(): void {
    this.checkpoints.beforeStage();
  }

  committed(stage: Stage, { output, reads = [] }: Succeeded): void {
    this.#badRecords.note(stage, reads);
    if (output.kind !== "result") return;
    this.onResults?.(stage.sink, () => decodeBlocks(output.bytes, this.classes));
    if (!("maxBytes" in stage.sink)) return;
    this.#resultHeapBytes += output.heapBytes;
    if (this.#resultHeapBytes > stage.sink.maxBytes) throw resultTooLarge(stage.sink.maxBytes);
  }

  /** Resolves once none of the job's tasks is running. */
  async drained(): Promise<void> {
    while (this.launches.size > 0) await Promise.all(this.launches);
  }

  /** Marks work on the driver, such as publishing or undoing a save, that a stopping context must wait for. */
  protect<T>(work: Promise<T>): Promise<T> {
    this.#protected.push(work);
    return work;
  }

  /** Resolves once the job's tasks and its protected work have ended. */
  async settled(): Promise<void> {
    await Promise.allSettled(this.#protected);
    await this.drained();
  }
}
