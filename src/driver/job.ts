import { setMaxListeners } from "node:events";
import { decodeBlocks } from "../codec/block-stream.ts";
import { sequence } from "../core/sequence.ts";
import { type PlanNode, partitionCount } from "../plan/plan-node.ts";
import { type ResultSink, resultTooLarge } from "../plan/sink.ts";
import type { Succeeded, TaskOutput } from "../plan/task-outcome.ts";
import { type Stage, stageOf } from "../scheduler/stage.ts";
import type { Requester } from "./dispatcher.ts";
import type { Engine } from "./engine.ts";
import type { JobRecorder } from "./job-recorder.ts";
import { Preparation } from "./preparation/preparation.ts";
import type { PackedStage } from "./stage-packer.ts";

/** One action: the stages that it runs, under one report and one signal. */
export class Job implements Requester {
  readonly engine: Engine;
  readonly recorder: JobRecorder;
  readonly packedStages = new WeakMap<Stage, Promise<PackedStage>>();
  readonly launches = new Set<Promise<void>>();
  /** The nodes that it has been asked to prepare. */
  readonly targets = new Set<PlanNode>();
  readonly #controller = new AbortController();
  readonly #preparation = new Preparation(this);
  readonly #protected: Promise<unknown>[] = [];
  #resultHeapBytes = 0;

  constructor(engine: Engine, recorder: JobRecorder) {
    this.engine = engine;
    this.recorder = recorder;
    setMaxListeners(0, this.#controller.signal);
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  abort(reason: unknown): void {
    this.#controller.abort(reason);
  }

  /** Fixes all that the node's plan depends on, running stages where it must. Gives the partition count. */
  async prepare(node: PlanNode): Promise<number> {
    this.targets.add(node);
    await this.#preparation.prepare(node);
    return partitionCount(node);
  }

  /** A stage of a prepared node, to be run in one go or a few partitions at a time. */
  stage(node: PlanNode, sink: ResultSink, purpose?: string): Stage {
    const stage = stageOf(node, sink);
    this.recorder.label(stage, purpose ? "preparation" : "result", purpose ?? this.recorder.report.action);
    return stage;
  }

  /** Each partition's results. A task that took several invocations gives a list for each, laid end to end. */
  async results<T>(stage: Stage, partitions?: readonly number[]): Promise<T[][]> {
    const { classes } = this.engine.shipping;
    const decode = (output: TaskOutput): T[] =>
      output.kind === "result" ? (decodeBlocks(output.bytes, classes) as T[]) : [];
    const outputs = await this.complete(stage, partitions);
    // Each piece of a fold goes on from the one before, so the last stands for them all.
    return outputs.map((pieces) => (stage.sink.type === "fold" ? pieces.slice(-1) : pieces).flatMap(decode));
  }

  /** Prepares a node, and gives the results of all its partitions in order. */
  async run<T>(node: PlanNode, sink: ResultSink): Promise<T[]> {
    await this.prepare(node);
    return (await this.results<T>(this.stage(node, sink))).flat();
  }

  complete(stage: Stage, partitions?: readonly number[]): Promise<readonly (readonly TaskOutput[])[]> {
    const wanted = partitions ?? sequence(partitionCount(stage.node));
    return this.engine.dispatcher.request(this, stage, wanted);
  }

  committed(stage: Stage, { output, madeCalls, promiseMakers }: Succeeded): void {
    if (madeCalls) this.engine.checkpoints.noteCalls(stage, promiseMakers);
    if (output.kind !== "result" || !("maxBytes" in stage.sink)) return;
    this.#resultHeapBytes += output.heapBytes;
    if (this.#resultHeapBytes > stage.sink.maxBytes) throw resultTooLarge(stage.sink.maxBytes);
  }

  /** Resolves once none of its tasks is running. */
  async drained(): Promise<void> {
    while (this.launches.size > 0) await Promise.all(this.launches);
  }

  /** Work on the driver, such as publishing or undoing a save, that a stopping context must wait for. */
  protect<T>(work: Promise<T>): Promise<T> {
    this.#protected.push(work);
    return work;
  }

  async woundUp(): Promise<void> {
    await Promise.allSettled(this.#protected);
    await this.drained();
  }
}
