import { inspect } from "node:util";
import { DRIVER_ONLY } from "../core/shared-handle.ts";
import { Engine } from "../driver/engine.ts";
import type { ContextEvents, JobReport } from "../driver/job-report.ts";
import type { ContextOptions } from "../driver/options.ts";
import { watchContext } from "../report/watch-context.ts";
import { writeReport } from "../report/write-report.ts";
import { resolveUrl } from "../storage/urls.ts";
import { callable, oneOf, text } from "./arguments.ts";
import { Call } from "./call.ts";
import { contextEngines, engineOf } from "./context-collections.ts";
import { resolveOptions } from "./context-options.ts";
import { ContextSources } from "./context-sources.ts";
import {
  type Accumulator,
  accumulator,
  type Broadcast,
  broadcast,
  type PerWorker,
  perWorker,
} from "./shared-variables.ts";

const EVENTS: readonly (keyof ContextEvents)[] = ["jobStart", "stageStart", "taskEnd", "jobEnd"];

/**
 * Starts a context: on local worker processes, or with `{ backend: "lambda" }` on a deployment.
 * @example
 * const sc = await createContext();
 * console.log(await sc.range(0, 100).sum());
 * await sc.stop();
 */
export async function createContext(options: ContextOptions = {}): Promise<Context> {
  const resolved = resolveOptions(options);
  const engine = await Engine.start(resolved);
  watchContext(engine, resolved);
  const context = new Context();
  contextEngines.set(context, engine);
  return context;
}

/** The program's link to its workers. `createContext` makes one. */
export class Context extends ContextSources implements AsyncDisposable {
  readonly #disposals: (() => Promise<unknown>)[] = [];

  get [DRIVER_ONLY](): string {
    return "the context";
  }

  [inspect.custom](): string {
    return `Context (${this.backend})`;
  }

  /**
   * Where tasks run.
   * @example sc.backend; // "local"
   */
  get backend(): "local" | "lambda" {
    return engineOf(this).backend.platform.backend;
  }

  /**
   * One report for each action, oldest first.
   * @example sc.jobs.at(-1)?.costUsd;
   */
  get jobs(): readonly JobReport[] {
    return engineOf(this).reports;
  }

  /**
   * Listens to jobs as they run. Returns the function that stops listening.
   * @example sc.on("taskEnd", (job, stage) => console.log(`${stage.tasksRun} of ${stage.partitions}`));
   */
  on<Event extends keyof ContextEvents>(event: Event, listener: (...args: ContextEvents[Event]) => void): () => void {
    const { events } = engineOf(this);
    oneOf("on's event", event, EVENTS);
    events.on(event, callable("on's listener", listener) as never);
    return () => void events.off(event, listener as never);
  }

  /**
   * Writes the context's jobs so far as one self-contained HTML file.
   * @example await sc.writeReport("report.html");
   */
  async writeReport(path: string): Promise<void> {
    await writeReport(engineOf(this), text("writeReport's path", path));
  }

  /**
   * Shares a large read-only value: workers fetch it once, not with every stage.
   * @example const names = sc.broadcast(new Map(countries)); codes.map((code) => names.value.get(code));
   */
  broadcast<T>(value: T): Broadcast<T> {
    return broadcast(new Call(engineOf(this), "broadcast"), value);
  }

  /**
   * A total that functions add to. `merge` must be associative and commutative; numbers and bigints need none.
   * @example const bad = sc.accumulator(0); await rows.foreach((row) => row.id || bad.add(1)); bad.value;
   */
  accumulator<T>(zero: T, merge?: (a: T, b: T) => T): Accumulator<T> {
    return accumulator(new Call(engineOf(this), "accumulator"), zero, merge);
  }

  /**
   * One client or connection for each worker. `dispose` runs when the context stops, on the workers that it can reach.
   * @example const pool = sc.perWorker(() => new Pool(), (each) => each.end()); ids.map((id) => pool.value.query(id));
   */
  perWorker<T>(create: () => T, dispose?: (value: Awaited<T>) => unknown): PerWorker<T> {
    return perWorker(new Call(engineOf(this), "perWorker"), create, dispose, (disposal) =>
      this.#disposals.push(disposal),
    );
  }

  /**
   * Where `checkpoint()` writes: a folder or an `s3://` URL. On Lambda the default is in the deployment's bucket.
   * @example sc.setCheckpointDir("s3://my-bucket/checkpoints");
   */
  setCheckpointDir(dir: string): void {
    engineOf(this).checkpoints.dir = resolveUrl(text("setCheckpointDir's folder", dir));
  }

  /**
   * Cancels running actions, finishes checkpoints, ends the workers and removes scratch data. Safe to call twice.
   * @example await sc.stop();
   */
  async stop(): Promise<void> {
    const failures: unknown[] = [];
    const note = (error: unknown): number => failures.push(error);
    await engineOf(this).stop().catch(note);
    // A client that is left open would keep the program from ending.
    for (const disposal of this.#disposals.splice(0)) await disposal().catch(note);
    if (failures.length > 0) throw failures[0];
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.stop();
  }
}
