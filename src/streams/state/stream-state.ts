import type { MethodCall } from "../../api/method-call.ts";
import { type Rdd, rddOf } from "../../api/rdd.ts";
import { encodeBlock } from "../../codec/block.ts";
import { NO_CLASSES } from "../../core/class-registry.ts";
import { HibanaError } from "../../core/errors.ts";
import type { DeferredListing } from "../../plan/logical-node.ts";
import type { ShippedValue } from "../../plan/shipped-value.ts";
import type { TableScan } from "../../plan/table.ts";
import type { StateLocation, StateStore } from "../state-store.ts";
import { StatesInBatch } from "./batch-state.ts";
import { filesOf, type NamedState, type StateDescription, statesIn, summaryOf } from "./description.ts";
import { StateFolder } from "./state-folder.ts";
import type { StateMethods } from "./state-methods.ts";

export type { StateDescription } from "./description.ts";
export type { ClosedWindow, KeepOptions, StateMethods, WindowOptions, WindowResult } from "./state-methods.ts";

/** The last commit of a stream. One that has not committed yet has no description. */
export interface CommittedState {
  readonly location: StateLocation;
  readonly description: StateDescription | undefined;
}

/** The state of one stream, for one call of `sc.stream`. */
export function openState(location: StateLocation): StateStore<StateMethods, StateDescription> {
  const folder = StateFolder.at(location);
  let previous: readonly NamedState[] = [];
  let hasDiscarded = false;
  return {
    check: (committed) => folder.check(filesOf(statesIn(committed, location.dir))),
    begin(committed, attempt) {
      const states = statesIn(committed, location.dir);
      previous = states;
      return new StatesInBatch(location, states, attempt);
    },
    async removeUnneeded({ states }, { attempt }) {
      if (states.length === 0) return;
      // The version before stays for one more batch, as `streamState` may be reading it.
      await folder.removeAllBut(filesOf([...previous, ...states]), attempt);
      if (!hasDiscarded) await folder.discardUnfinished(attempt);
      hasDiscarded = true;
    },
  };
}

/** A state as an RDD of pairs. The commit is read when the first action is planned. */
export function stateRdd<K, V>(
  call: MethodCall,
  name: string,
  load: () => Promise<CommittedState>,
  classes?: ShippedValue,
): Rdd<[K, V]> {
  const deferred = async (): Promise<DeferredListing> => listState(name, await load());
  return rddOf(call.driver, call.outer.node({ operation: { kind: "source", type: "table", classes }, deferred }));
}

async function listState(name: string, { location, description }: CommittedState): Promise<DeferredListing> {
  const state = description && stateNamed(name, description, location.dir);
  const folder = StateFolder.at(location);
  const remedy =
    "If the stream has gone on since this RDD's first action began, that version has been deleted: call streamState " +
    `again. Otherwise the state is damaged. ${folder.remedy}`;
  const needed = filesOf(state ? [state] : []);
  await folder.check(needed, remedy);
  await folder.bringToWorkers(needed);
  const expiredUpToMs = state?.expiredUpToMs ?? Number.NEGATIVE_INFINITY;
  const version = { folder: folder.forWorkers, expiredUpToMs, remedy };
  const data = (state?.partitions ?? [{ files: [] }]).map(({ files }) => {
    const scan: TableScan = { ...version, files, windowing: state?.windowing };
    return { kind: "items", bytes: encodeBlock([scan], NO_CLASSES) } as const;
  });
  // Files on S3 are compressed.
  return {
    data,
    size: { partitions: data.length, estimatedBytes: state ? summaryOf(state).bytes : 0, mayBeLarger: true },
  };
}

function stateNamed(name: string, description: StateDescription, dir: string): NamedState {
  const states = statesIn(description, dir);
  const state = states.find((each) => each.name === name);
  if (state) return state;
  const names = states.map((each) => `"${each.name}"`).join(", ") || "none";
  throw new HibanaError("NOT_FOUND", `The stream in ${dir} has no state named "${name}". Its states are: ${names}.`);
}
