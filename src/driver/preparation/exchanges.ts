import { encodeValue } from "../../codec/value.ts";
import {
  broadcast,
  isWorthBroadcasting,
  moveToMeasure,
  positionOf,
  sideToBroadcast,
  unmoved,
} from "../../operators/join-strategy.ts";
import { boundsWithRoomFor, rangeBounds } from "../../operators/range-bounds.ts";
import { hashPartitionsFor, lowerExchange, partitionsFor, writeBeforeSizing } from "../../operators/shuffle-planner.ts";
import { likelyBytes, resized } from "../../operators/sizes.ts";
import type { Exchange, Routing } from "../../plan/operation.ts";
import {
  type HashPartitioning,
  isAutomaticHash,
  type Partitioning,
  type RangePartitioning,
  relyOnPartitioning,
  samePartitioning,
} from "../../plan/partitioning.ts";
import { type PlanNode, partitionCount, sizeOf } from "../../plan/plan-node.ts";
import type { MapOutput } from "../../plan/shuffle-output.ts";
import type { Job } from "../job.ts";
import { sampleKeys } from "./sample-keys.ts";

/** Raw sizes that preparation has measured, by exchange. */
const measuredBytes = new WeakMap<PlanNode, number>();

/** Fixes an open partitioning by measuring its basis, whose inputs have been prepared. */
export async function fixPartitioning(partitioning: Partitioning, job: Job): Promise<void> {
  if (!partitioning.basis) return;
  if (partitioning.kind === "hash") await countFromMapOutputs(partitioning, partitioning.basis, job);
  else if (partitioning.follows) await boundsFromSortedInputs(partitioning, partitioning.basis, job);
  else await boundsFromSample(partitioning, partitioning.basis[0], job);
  partitioning.basis = undefined;
}

/** Puts the shuffles behind a move whose partitioning is fixed, unless its input proves to be in place. */
export function lowerPrepared(move: PlanNode, job: Job): void {
  const [input] = move.inputs;
  if (isInPlace(move)) {
    move.operation = { kind: "concat", type: "aligned", mayMove: true };
    move.size = sizeOf(input);
    return;
  }
  commitToMoving(move);
  const [measured, routing] = [measuredBytes.get(move), routingOf(move, job)];
  lowerExchange(move, routing, measured ?? likelyBytes(sizeOf(input)), job.engine.economy);
  if (measured === undefined) move.size = resized(sizeOf(input), routing.partitions);
}

/** If one side of a join proves small, every task of the other side reads all of it, and the other side stays put. */
export async function broadcastIfSmall(join: PlanNode, job: Job): Promise<void> {
  const { partitioning: provisional } = join;
  if (provisional?.kind !== "provisional" || provisional.state !== "open") return;
  const build = sideToBroadcast(join);
  if (build) {
    const large = unmoved(join.inputs[1 - positionOf(build)]);
    const moved = moveToMeasure(join, build);
    const { bytes, maps } = await writeAndMeasure(moved, job);
    // The program may have asked for the partitioner while that ran.
    if (provisional.state === "open" && isWorthBroadcasting(bytes, sizeOf(large))) {
      const [whole] = moved.inputs;
      whole.size = { partitions: 1, estimatedBytes: bytes };
      broadcast(join, build, whole, maps);
      return;
    }
  }
  provisional.state = "promised";
}

/** Inputs that the engine placed earlier lend their count, unless the others bring more data than it can hold. */
async function countFromMapOutputs(
  partitioning: HashPartitioning,
  basis: readonly PlanNode[],
  job: Job,
): Promise<void> {
  const inherited = basis.reduce((most, move) => Math.max(most, countIfLeftInPlace(move) ?? 0), 0);
  const unplaced = basis.filter((move) => countIfLeftInPlace(move) === undefined);
  const written = await Promise.all(unplaced.map((move) => writeAndMeasure(move, job)));
  const bytes = written.reduce((sum, each) => sum + each.bytes, 0);
  const maps = inherited > 0 ? 1 : written.reduce((most, each) => Math.max(most, each.maps), 1);
  const buckets = written.reduce((most, each) => Math.max(most, each.buckets), 1);
  partitioning.numPartitions ??= Math.max(inherited, hashPartitionsFor(bytes, maps, buckets, job.engine.economy));
}

function isInPlace(move: PlanNode): boolean {
  const partitioning = relyOnPartitioning(move);
  if (isAutomaticHash(partitioning)) return countIfLeftInPlace(move) === partitioning.numPartitions;
  return move.operation.kind === "concat" && samePartitioning(relyOnPartitioning(move.inputs[0]), partitioning);
}

/** The count that the engine chose for a move's prepared input, if the move may leave it so. */
function countIfLeftInPlace(move: PlanNode): number | undefined {
  const [input] = move.inputs;
  const partitioning = relyOnPartitioning(input);
  // What follows an exchange was planned to have no effects behind it.
  const mayStay = isAutomaticHash(partitioning) && (move.hasEffects || !input.hasEffects);
  return mayStay ? partitioning.numPartitions : undefined;
}

function commitToMoving(move: PlanNode): void {
  if (move.operation.kind !== "exchange") move.operation = { kind: "exchange" };
}

async function writeAndMeasure(
  exchange: PlanNode,
  job: Job,
): Promise<{ bytes: number; maps: number; buckets: number }> {
  const { economy, dispatcher } = job.engine;
  commitToMoving(exchange);
  const shuffle = writeBeforeSizing(exchange, economy);
  const outputs = await job.complete(dispatcher.table.mapStage(shuffle));
  const pieces = outputs.flat() as MapOutput[];
  const bytes = pieces.reduce((sum, { rawBytes }) => sum + rawBytes, 0);
  measuredBytes.set(exchange, bytes);
  return {
    bytes,
    maps: outputs.length,
    buckets: pieces.reduce((most, { offsets }) => Math.max(most, offsets.length - 1), 1),
  };
}

async function boundsFromSample(partitioning: RangePartitioning, exchange: PlanNode, job: Job): Promise<void> {
  const [input] = exchange.inputs;
  const maps = partitionCount(input);
  if (partitioning.numPartitions === 1) {
    partitioning.bounds = [];
    return;
  }
  const { samples, bytes } = await sampleKeys(input, partitioning.numPartitions, job);
  measuredBytes.set(exchange, bytes);
  partitioning.bounds = rangeBounds(
    samples,
    partitioning.numPartitions ?? partitionsFor(bytes, maps, job.engine.economy),
  );
  partitioning.numPartitions = partitioning.bounds.length + 1;
}

/** Inputs that a sort placed lend their bounds. Those give way only to more data than they hold, since all must move. */
async function boundsFromSortedInputs(
  partitioning: RangePartitioning,
  basis: readonly PlanNode[],
  job: Job,
): Promise<void> {
  const sorted = basis.filter(({ operation }) => operation.kind === "concat").map(({ inputs }) => inputs[0]);
  const widest = sorted.reduce((best, each) => (partitionCount(each) > partitionCount(best) ? each : best));
  const { bounds = [] } = relyOnPartitioning(widest) as RangePartitioning;
  const unplaced = basis.filter(({ operation }) => operation.kind === "exchange");
  const sampled = await Promise.all(unplaced.map(({ inputs }) => sampleKeys(inputs[0], undefined, job)));
  for (const [index, exchange] of unplaced.entries()) measuredBytes.set(exchange, sampled[index].bytes);
  const bytes = sampled.reduce((sum, each) => sum + each.bytes, 0);
  const samples = sampled.flatMap((each) => each.samples);
  partitioning.bounds =
    bytes > sizeOf(widest).estimatedBytes
      ? boundsWithRoomFor(samples, partitionsFor(bytes, 1, job.engine.economy), bounds)
      : bounds;
  partitioning.numPartitions = partitioning.bounds.length + 1;
}

function routingOf({ operation, partitioning }: PlanNode, job: Job): Exclude<Routing, { by: "growingHash" }> {
  const { spread } = operation as Exchange;
  if (spread !== undefined) return { by: "turns", partitions: spread };
  const fixed = partitioning as Partitioning;
  const partitions = fixed.numPartitions as number;
  switch (fixed.kind) {
    case "hash":
      return { by: "hash", partitions };
    case "custom":
      return { by: "custom", partitions, partitioner: fixed.shipped };
    case "range":
      return {
        by: "range",
        partitions,
        ascending: fixed.ascending,
        bounds: encodeValue(fixed.bounds, job.engine.shipping.classes),
      };
  }
}
