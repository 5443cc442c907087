import { partitionsFor } from "../operators/shuffle-planner.ts";
import { sizeFromInputs } from "../operators/sizes.ts";
import { lineageOf } from "../plan/lineage.ts";
import type { NodeSize, PlanNode } from "../plan/plan-node.ts";
import { readManifest } from "./checkpoints/manifest.ts";
import type { Engine } from "./engine.ts";
import { sizeOfSplits } from "./preparation/preparation.ts";

export interface SizeForecast extends NodeSize {
  /** False where the partition count will be measured, and this is a guess. */
  readonly certain: boolean;
}

/** The size of every node behind `root`, from listings and guesses alone. It runs no task and changes no plan. */
export async function forecastSizes(engine: Engine, root: PlanNode): Promise<Map<PlanNode, SizeForecast>> {
  const sizes = new Map<PlanNode, SizeForecast>();
  const guessedCounts = new Map<unknown, number>();

  async function forecast(node: PlanNode): Promise<SizeForecast> {
    const { operation, externalInput, partitioning } = node;
    if (node.size) return { ...node.size, certain: true };
    if (externalInput && "scan" in operation) {
      return { ...sizeOfSplits(await engine.inputFiles.split(externalInput, operation.scan)), certain: true };
    }
    if (externalInput) {
      const { parts } = await readManifest(engine.backend.store, externalInput.paths[0]);
      return {
        partitions: parts.length,
        estimatedBytes: parts.reduce((sum, { bytes }) => sum + bytes, 0),
        certain: true,
      };
    }
    const inputs = node.inputs.map((input) => sizes.get(input) as SizeForecast);
    if (operation.kind === "shuffle") return inputs[0];
    if (operation.kind !== "exchange") {
      return { ...sizeFromInputs(node, inputs), certain: inputs.every(({ certain }) => certain) };
    }
    const [{ estimatedBytes, partitions: maps }] = inputs;
    const asked = operation.spread ?? (partitioning?.kind === "provisional" ? undefined : partitioning?.numPartitions);
    if (asked !== undefined) return { partitions: asked, estimatedBytes, certain: true };
    const partitions = guessedCounts.get(partitioning) ?? partitionsFor(estimatedBytes, maps, engine.economy);
    guessedCounts.set(partitioning, partitions);
    return { partitions, estimatedBytes, certain: false };
  }

  for (const node of lineageOf(root)) sizes.set(node, await forecast(node));
  return sizes;
}
