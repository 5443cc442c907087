import { hasCode } from "../core/errors.ts";
import { needsProbe } from "../formats/read/split-probes.ts";
import { isMove } from "../operators/placement.ts";
import { hashPartitionsFor, partitionsFor } from "../operators/shuffle-planner.ts";
import { resized, sizeFromInputs } from "../operators/sizes.ts";
import { lineageOf } from "../plan/lineage.ts";
import type { Exchange } from "../plan/operation.ts";
import { expectedPartitioning, type Partitioning } from "../plan/partitioning.ts";
import type { ExternalInput, NodeSize, PlanNode } from "../plan/plan-node.ts";
import { readManifest } from "./checkpoints/manifest.ts";
import type { Engine } from "./engine.ts";
import { sizeOfSplits } from "./preparation/preparation.ts";

export interface SizeForecast extends NodeSize {
  /** False where the partition count will be measured, and this is a guess. */
  readonly certain: boolean;
  /** How many partitions of a file must first be searched for record boundaries. */
  readonly probes?: number;
}

export type SizeOf = (node: PlanNode) => SizeForecast;

/**
 * The size of every node behind `root`, from listings and guesses alone. It runs no task and changes no plan.
 * `settle` may change each unprepared node just before it is sized, inputs first.
 */
export async function forecastSizes(
  engine: Engine,
  root: PlanNode,
  settle?: (node: PlanNode, sizeOf: SizeOf) => void,
): Promise<SizeOf> {
  const listed = new Map<PlanNode, SizeForecast>();
  for (const node of lineageOf(root, sizedFrom)) {
    if (node.externalInput && !node.size) listed.set(node, await listedSize(engine, node, node.externalInput));
  }

  // A running job may have changed the plan during the listings. From here on nothing is awaited.
  const sizes = new Map<PlanNode, SizeForecast>();
  const guessedCounts = new Map<Partitioning, number>();
  const sizeOf: SizeOf = (node) => {
    if (!sizes.has(node)) for (const each of lineageOf(node, unsizedInputs)) sizes.set(each, forecast(each));
    return sizes.get(node) as SizeForecast;
  };
  const unsizedInputs = (node: PlanNode): PlanNode[] => sizedFrom(node).filter((input) => !sizes.has(input));

  function forecast(node: PlanNode): SizeForecast {
    if (node.size) return { ...node.size, certain: true };
    if (node.externalInput) return listed.get(node) as SizeForecast;
    settle?.(node, sizeOf);
    const inputs = node.inputs.map(sizeOf);
    if (node.operation.kind === "shuffle") return { ...inputs[0], probes: 0 };
    if (isMove(node)) {
      const { partitions, certain } = exchangeCount(node);
      return { ...resized(inputs[0], partitions), certain };
    }
    const certain = inputs.every((input) => input.certain) && !mayBroadcast(node);
    return { ...sizeFromGuesses(node, inputs), certain };
  }

  function exchangeCount(exchange: PlanNode): Pick<SizeForecast, "partitions" | "certain"> {
    const { spread } = exchange.operation as Exchange;
    if (spread !== undefined) return { partitions: spread, certain: true };
    const partitioning = exchange.partitioning as Partitioning;
    const partitions = partitioning.numPartitions ?? guessedCounts.get(partitioning) ?? guessCount(partitioning);
    guessedCounts.set(partitioning, partitions);
    // Even a sort that was given a count makes fewer partitions if it finds fewer keys.
    return { partitions, certain: !partitioning.basis };
  }

  function guessCount({ kind, basis = [] }: Partitioning): number {
    const placed = basis.filter(mayStayInPlace);
    const inherited = placed.reduce((most, { inputs }) => Math.max(most, sizeOf(inputs[0]).partitions), 0);
    const moved = basis.filter((move) => !placed.includes(move)).map(({ inputs }) => sizeOf(inputs[0]));
    const bytes = moved.reduce((sum, { estimatedBytes }) => sum + estimatedBytes, 0);
    const maps = inherited > 0 ? 1 : moved.reduce((most, { partitions }) => Math.max(most, partitions), 1);
    if (kind === "range") return Math.max(inherited, partitionsFor(bytes, maps, engine.economy));
    return Math.max(inherited, hashPartitionsFor(bytes, maps, Number.POSITIVE_INFINITY, engine.economy));
  }

  return sizeOf;
}

/** Whether this is a join that has yet to choose between a shuffle and a broadcast. */
export function mayBroadcast({ operation, partitioning }: PlanNode): boolean {
  const isJoin = operation.kind === "kernel" && operation.type === "join";
  return isJoin && partitioning?.kind === "provisional" && partitioning.state === "open";
}

/** Whether this move may leave its input where it is, which takes an input that still has its partitioning. */
export function mayStayInPlace({ operation, inputs }: PlanNode): boolean {
  return operation.kind === "concat" && expectedPartitioning(inputs[0]) !== undefined;
}

/** An open partitioning is sized from its basis, which need not lie behind this move. */
function sizedFrom(node: PlanNode): readonly PlanNode[] {
  const { partitioning, inputs } = node;
  if (!isMove(node) || partitioning?.kind === "provisional") return inputs;
  return [...inputs, ...(partitioning?.basis ?? []).flatMap((exchange) => exchange.inputs)];
}

async function listedSize(engine: Engine, { operation }: PlanNode, input: ExternalInput): Promise<SizeForecast> {
  if ("scan" in operation) {
    const partitions = await engine.inputFiles.split(input, operation.scan);
    const probes = partitions.filter((splits) => needsProbe(operation.scan, splits)).length;
    return { ...sizeOfSplits(partitions), certain: true, probes };
  }
  const { parts } = await readManifest(engine.backend.store, input.paths[0]);
  return { partitions: parts.length, estimatedBytes: parts.reduce((sum, { bytes }) => sum + bytes, 0), certain: true };
}

/** Inputs that must have equal counts may well have them, though the guesses differ. Known counts must agree. */
function sizeFromGuesses(node: PlanNode, inputs: readonly SizeForecast[]): NodeSize {
  try {
    return sizeFromInputs(node, inputs);
  } catch (error) {
    if (!hasCode(error, "BAD_ARGUMENT")) throw error;
    const { partitions } = inputs.find(({ certain }) => certain) ?? inputs[0];
    const agreeing = inputs.map((input) => (input.certain ? input : { ...input, partitions }));
    return sizeFromInputs(node, agreeing);
  }
}
