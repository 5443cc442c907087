import { gather } from "../../src/core/batches.ts";
import { readSplits } from "../../src/formats/read/read-splits.ts";
import { newShipper } from "../capture/round-trip.ts";
import { contextOf, plan, WatchedStore } from "./reading.ts";

const shipper = newShipper();

export const conditionOf = (filter) => shipper.ship(filter, "filter").condition;

/** Needs are written as nested objects, with `true` for a whole value. */
export const needsFrom = (needs) =>
  needs === true ? true : new Map(Object.entries(needs).map(([name, inner]) => [name, needsFrom(inner)]));

/** What code with these needs can see of a value. */
export function cutDown(value, needs) {
  if (needs === true || Object.prototype.toString.call(value) !== "[object Object]") return value;
  return Object.fromEntries(Object.entries(needs).map(([name, inner]) => [name, cutDown(value[name], inner)]));
}

/** Reads Parquet as a job with these `fields` and `conditions` does. The store shows only what workers fetch. */
export async function scanned(path, { options, ...narrowing } = {}) {
  const { scan: whole, partitions } = await plan("parquet", path, options);
  const scan = { ...whole, ...narrowing };
  const store = new WatchedStore();
  const counts = { rowGroupsRead: 0, rowGroupsSkipped: 0 };
  const count = (metric, amount) => {
    if (metric in counts) counts[metric] += amount;
  };
  const parts = [];
  for (const splits of partitions) parts.push(await gather(readSplits(scan, splits, contextOf(store, { count }))));
  return { records: parts.flat(), counts, store, scan, partitions };
}
