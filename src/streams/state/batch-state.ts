import { badArgument, keyFunction } from "../../api/arguments.ts";
import { MethodCall } from "../../api/method-call.ts";
import { type Rdd, rddOf } from "../../api/rdd.ts";
import { HibanaError } from "../../core/errors.ts";
import type { Job } from "../../driver/job.ts";
import type { DeferredListing, LogicalNode } from "../../plan/logical-node.ts";
import type { TableChange, TableRule } from "../../plan/table.ts";
import type { PartitionData } from "../../plan/task.ts";
import type { BatchAttempt, BatchState, StateLocation, WrittenState } from "../state-store.ts";
import {
  filesOf,
  type NamedState,
  STATE_VERSION,
  type StateDescription,
  type StateKind,
  summaryOf,
} from "./description.ts";
import { StateFolder } from "./state-folder.ts";
import type { KeepOptions, StateMethods } from "./state-methods.ts";
import { checkSameUse, keepForMsOf, type StateUse, windowsOf } from "./state-options.ts";
import { StateUpdate, type UpdatedState } from "./state-update.ts";

/** Runs a state's update, or waits for the run that has begun. */
type LazyUpdate = () => Promise<UpdatedState>;

const NO_RECORDS: PartitionData = { kind: "items", bytes: new Uint8Array() };

/**
 * The states during one attempt at a batch. A method only notes its update. That runs as a job of its own, when an
 * action first needs its result or else when the body has ended, and its tasks store the result beside the new state.
 * Actions read what was stored, so they agree with each other and with the state, whatever the functions do.
 */
export class StatesInBatch implements BatchState<StateMethods, StateDescription> {
  readonly methods: StateMethods;
  readonly #location: StateLocation;
  readonly #folder: StateFolder;
  readonly #committed: readonly NamedState[];
  readonly #attempt: BatchAttempt;
  readonly #updates = new Map<string, LazyUpdate>();
  readonly #jobs = new Set<Job>();
  #takesCalls = true;
  #isClosed = false;

  constructor(location: StateLocation, committed: readonly NamedState[], attempt: BatchAttempt) {
    this.#location = location;
    this.#folder = StateFolder.at(location);
    this.#committed = committed;
    this.#attempt = attempt;
    this.methods = {
      reduceByKey: (name, pairs, f, options) => {
        const call = this.#call("reduceByKey");
        return this.#byKey(call, name, call.nodeOf(pairs), { rule: "reduce", fn: call.shipSyncFunction(f) }, options);
      },
      updateStateByKey: (name, pairs, f, options) => {
        const call = this.#call("updateStateByKey");
        return this.#byKey(call, name, call.nodeOf(pairs), { rule: "update", fn: call.shipSyncFunction(f) }, options);
      },
      dropDuplicates: (name, rdd, keyOf, options) => {
        const call = this.#call("dropDuplicates");
        const pairs = call.step("keyBy", call.nodeOf(rdd), keyFunction("dropDuplicates", keyOf), undefined, true);
        return this.#byKey(call, name, pairs, { rule: "insert", renews: options?.keepFor !== undefined }, options);
      },
      reduceByWindow: (name, triples, f, options) => {
        const call = this.#call("reduceByWindow");
        const input = call.nodeOf(triples);
        const settings = { merge: call.shipSyncFunction(f), ...windowsOf(options) };
        const use = { name, kind: "reduceByWindow", windowing: settings.windowing } as const;
        const update = this.#define(call, use, (stages) => stages.byWindow(input, settings));
        return { closed: resultRdd(call, input, update, "result"), late: resultRdd(call, input, update, "late") };
      },
    };
  }

  async write(): Promise<WrittenState<StateDescription>> {
    this.#takesCalls = false;
    const updates = await Promise.all([...this.#updates.values()].map((update) => update()));
    const updated = updates.map(({ state }) => state);
    await this.#folder.bringFromWorkers(filesOf(updated));
    await this.#folder.syncNew(filesOf(updated), filesOf(this.#committed));
    const states = [...new Map([...this.#committed, ...updated].map((state) => [state.name, state])).values()];
    return {
      description: { version: STATE_VERSION, states },
      summaries: states.map(summaryOf),
      lateRecords: updates.flatMap(({ late }) => late).reduce((sum, { outputRecords }) => sum + outputRecords, 0),
    };
  }

  async close(): Promise<void> {
    this.#takesCalls = false;
    this.#isClosed = true;
    this.#updates.clear();
    const jobs = [...this.#jobs];
    for (const job of jobs) job.abort(this.#batchHasEnded("An update of a state was still running"));
    await Promise.all(jobs.map((job) => job.settled()));
  }

  #call(method: StateKind): MethodCall {
    if (!this.#takesCalls) throw this.#batchHasEnded(`${method} was called`);
    return new MethodCall(this.#location.driver, method);
  }

  #byKey<T>(call: MethodCall, name: string, pairs: LogicalNode, rule: TableRule, options?: KeepOptions): Rdd<T> {
    const kind = call.origin.operator as StateKind;
    const keepForMs = keepForMsOf(kind, options);
    const update = this.#define(call, { name, kind }, (stages) => stages.byKey(pairs, rule, keepForMs));
    return resultRdd(call, pairs, update, "result");
  }

  #define(call: MethodCall, use: StateUse, run: (stages: StateUpdate) => Promise<UpdatedState>): LazyUpdate {
    const { name, kind } = use;
    if (typeof name !== "string" || name === "") throw badArgument(`${kind}'s first argument`, "a state's name", name);
    if (this.#updates.has(name)) {
      throw new HibanaError(
        "BAD_ARGUMENT",
        `The state "${name}" is used twice in one batch. Give each use a name of its own, or union the RDDs first.`,
      );
    }
    const stored = this.#committed.find((state) => state.name === name);
    if (stored) checkSameUse(stored, use, this.#location.dir);
    let running: Promise<UpdatedState> | undefined;
    const update: LazyUpdate = () => {
      running ??= this.#run(call, stored ?? { ...use, partitions: [], updatedAtMs: 0 }, run).catch((error) => {
        // Nothing has seen a result, so a body that catches the error may try again.
        running = undefined;
        throw error;
      });
      return running;
    };
    this.#updates.set(name, update);
    return update;
  }

  async #run(
    call: MethodCall,
    committed: NamedState,
    run: (stages: StateUpdate) => Promise<UpdatedState>,
  ): Promise<UpdatedState> {
    if (this.#isClosed) throw this.#batchHasEnded(`An action needed the result of ${committed.kind}`);
    const { backend, scratch } = call.driver;
    return call.run(async (job) => {
      this.#jobs.add(job);
      try {
        await this.#folder.bringToWorkers(filesOf([committed]));
        const updated = await run(new StateUpdate(job, this.#folder, backend.platform, this.#attempt, committed));
        for (const { output } of [...updated.result, ...updated.late]) {
          if ("url" in output) scratch.addObject(output, output.url);
        }
        return updated;
      } finally {
        this.#jobs.delete(job);
      }
    });
  }

  #batchHasEnded(what: string): HibanaError {
    return new HibanaError(
      "BAD_ARGUMENT",
      `${what} after batch ${this.#attempt.batchId} had ended. Use a batch only inside the stream's function, and ` +
        "await its actions there.",
    );
  }
}

/** The input stays in the lineage, so that a save keeps the types of the columns that came from it. */
function resultRdd<T>(call: MethodCall, input: LogicalNode, update: LazyUpdate, which: "result" | "late"): Rdd<T> {
  const deferred = async (): Promise<DeferredListing> => listingOf((await update())[which]);
  const node = call.outer.node({ operation: { kind: "source", type: "items" }, inputs: [input], deferred });
  return rddOf(call.driver, node);
}

function listingOf(changes: readonly TableChange[]): DeferredListing {
  const filled = changes.filter(({ outputRecords }) => outputRecords > 0);
  const data = filled.map(
    ({ output }): PartitionData =>
      "url" in output ? { kind: "part", copy: output } : { kind: "items", bytes: output },
  );
  if (data.length === 0) data.push(NO_RECORDS);
  const estimatedBytes = filled.reduce((sum, { outputRawBytes }) => sum + outputRawBytes, 0);
  return { data, size: { partitions: data.length, estimatedBytes } };
}
