import { HibanaError } from "../core/errors.ts";
import { MB } from "../core/units.ts";
import type { FieldNeeds } from "../plan/field-needs.ts";
import type { Origin } from "../plan/logical-node.ts";
import type { Kernel, Operation, Step } from "../plan/operation.ts";
import type { Size, Volume } from "../plan/size.ts";

/**
 * What data is taken to weigh after a function that may multiply its records. Only shuffling it would tell, and a
 * needless broadcast or merge level has a bounded cost where a needless shuffle or read has not.
 */
const AFTER_GROWTH = { bytes: 16 * MB, bytesPerPartition: 4 * MB };

const GROWING: ReadonlySet<string> = new Set<(Step | Kernel)["type"]>([
  "flatMap",
  "flatMapValues",
  "mapPartitions",
  "mapPartitionsWithIndex",
  "streamPartitions",
  "mapBatches",
  "pipe",
]);
const SHRINKING: ReadonlySet<string> = new Set<(Step | Kernel)["type"]>([
  "filter",
  "sampleSlice",
  "sampleRepeats",
  "sampleByKey",
  "combinePartially",
  "combine",
  "summarizePartially",
  "summarize",
]);

/** The size to plan for where too small a guess costs more than too large a one. */
export function likelyBytes({ estimatedBytes, partitions, mayBeLarger }: Size): number {
  if (!mayBeLarger) return estimatedBytes;
  return Math.max(estimatedBytes, AFTER_GROWTH.bytes, partitions * AFTER_GROWTH.bytesPerPartition);
}

/**
 * Counts and join strategies are decided once, and a later action may need whole records. So a measurement of some
 * fields is raised to the estimate from the sources, unless a filter has made that estimate too high.
 */
export function volumeOfWholeRecords(measured: Volume, estimate: Volume, fields: FieldNeeds): Volume {
  if (fields === true || estimate.mayBeSmaller) return measured;
  return { ...measured, estimatedBytes: Math.max(measured.estimatedBytes, estimate.estimatedBytes) };
}

/** The size of a node whose partitions follow from those of its inputs. */
export function sizeFromInputs(origin: Origin, operation: Operation, inputs: readonly Size[]): Size {
  const type = "type" in operation ? operation.type : "";
  const bytes = inputs.map((input) => input.estimatedBytes);
  return {
    partitions: countFromInputs(origin, operation, inputs),
    estimatedBytes: type === "cartesian" ? bytes[0] * bytes[1] : bytes.reduce((sum, each) => sum + each, 0),
    mayBeLarger: GROWING.has(type) || inputs.some((input) => input.mayBeLarger),
    mayBeSmaller: SHRINKING.has(type) || inputs.some((input) => input.mayBeSmaller),
    isGuess: inputs.some((input) => input.isGuess),
  };
}

function countFromInputs(origin: Origin, operation: Operation, inputs: readonly Size[]): number {
  const counts = inputs.map((input) => input.partitions);
  if (operation.kind === "concat") {
    if (operation.type === "union") return counts.reduce((sum, count) => sum + count, 0);
    if (operation.atMost !== undefined) return Math.min(operation.atMost, counts[0]);
  } else if (operation.kind === "kernel") {
    if (operation.type === "cartesian") return counts[0] * counts[1];
    if (operation.type === "join" && operation.broadcast) return counts[operation.build === "left" ? 1 : 0];
  }
  // Counts that must be equal may well prove so, even if the guesses differ.
  const known = inputs.filter((input) => !input.isGuess).map((input) => input.partitions);
  if (known.every((count) => count === known[0])) return known[0] ?? counts[0];
  throw new HibanaError(
    "BAD_ARGUMENT",
    `${origin.operator} needs RDDs with the same number of partitions, but they have ${counts.join(" and ")}. ` +
      "Repartition one of them, or use zipWithIndex and join.",
  );
}
