import { sequence } from "../../core/sequence.ts";
import { formatOf } from "../../formats/formats.ts";
import type { Listing } from "../../plan/decisions.ts";
import type { FieldNeeds } from "../../plan/field-needs.ts";
import type { FileScan, FileSplit } from "../../plan/file-scan.ts";
import type { ExternalInput } from "../../plan/identity.ts";
import { type LogicalNode, newDataset } from "../../plan/logical-node.ts";
import { type PhysicalNode, partitionCount, physicalNode } from "../../plan/physical-node.ts";
import type { RowCondition } from "../../plan/row-condition.ts";
import type { MapOutput } from "../../plan/shuffle-output.ts";
import type { DrawnSample } from "../../plan/sink.ts";
import { mapStageOf } from "../../plan/stage.ts";
import { areRepresentative, samplesPerMap, samplingStride } from "../../planner/range-bounds.ts";
import type { KeySample, ShuffleMeasurement, Statistics } from "../../planner/statistics.ts";
import type { Checkpoints } from "../checkpoints/checkpoints.ts";
import { type InputFiles, listingOfSplits } from "../input-files.ts";
import type { StageRunner } from "../stage-runner.ts";

/** The seed is fixed, so that a sort's bounds are the same in every run. */
const SAMPLING_SEED = 1;
/** Records take about this many times their encoded size on the heap, which is what a sample measures. */
const HEAP_BYTES_PER_RAW_BYTE = 2;

/** Answers the planner by running stages. */
export class MeasuredStatistics implements Statistics {
  readonly #runner: StageRunner;
  readonly #inputFiles: InputFiles;
  readonly #checkpoints: Checkpoints;

  constructor(runner: StageRunner, inputFiles: InputFiles, checkpoints: Checkpoints) {
    this.#runner = runner;
    this.#inputFiles = inputFiles;
    this.#checkpoints = checkpoints;
  }

  async list(source: LogicalNode): Promise<Listing> {
    if (source.deferred) return source.deferred();
    const input = source.externalInput as ExternalInput;
    const { signal } = this.#runner;
    const { operation } = source;
    if (!("scan" in operation)) return this.#checkpoints.openFile(source, input.paths[0], signal);
    const splits = await this.#inputFiles.withinReach(
      source,
      await this.#inputFiles.split(input, operation.scan),
      signal,
    );
    return listingOfSplits(await this.#probe(source, operation.scan, splits));
  }

  rulesOutFiles(input: ExternalInput, conditions: readonly RowCondition[]): Promise<boolean> {
    return this.#inputFiles.rulesOutFiles(input, conditions);
  }

  async measureShuffle(shuffle: PhysicalNode): Promise<ShuffleMeasurement> {
    const outputs = (await this.#runner.complete(mapStageOf(shuffle))).flat() as MapOutput[];
    return {
      volume: { estimatedBytes: outputs.reduce((sum, { rawBytes }) => sum + rawBytes, 0) },
      records: outputs.reduce((sum, { records }) => sum + records, 0),
      buckets: outputs.reduce((most, { offsets }) => Math.max(most, offsets.length - 1), 1),
    };
  }

  /** Reads only some partitions, if those prove to be like the rest. */
  async sampleKeys(node: PhysicalNode, partitions: number | undefined, fields: FieldNeeds): Promise<KeySample> {
    const all = sequence(partitionCount(node));
    const stride = samplingStride(all.length);
    const draw = async (sampled: readonly number[]): Promise<DrawnSample[]> => {
      const count = samplesPerMap(sampled.length, partitions ?? all.length);
      const sink = { type: "drawSample", count, seed: SAMPLING_SEED, keysOnly: true, fields } as const;
      return (
        await this.#runner.results<DrawnSample>(this.#runner.stage(node, sink, "sample sort keys"), sampled)
      ).flat();
    };

    const first = all.filter((partition) => partition % stride === 0);
    const draws = await draw(first);
    if (stride === 1 || areRepresentative(draws)) return keySampleOf(draws, all.length / (first.length || 1));
    return keySampleOf(draws.concat(await draw(all.filter((partition) => partition % stride !== 0))), 1);
  }

  async countRecords(node: PhysicalNode, purpose: string): Promise<number[]> {
    const counts = await this.#runner.results<number>(this.#runner.stage(node, { type: "count" }, purpose));
    return counts.map((pieces) => pieces.reduce((sum, piece) => sum + piece));
  }

  /** Finds where records begin in the splits that cannot tell for themselves. */
  async #probe(source: LogicalNode, scan: FileScan, partitions: FileSplit[][]): Promise<FileSplit[][]> {
    const { probes } = formatOf(scan);
    const toProbe = [...partitions.keys()].filter((partition) => probes?.areNeeded(partitions[partition]));
    if (!probes || toProbe.length === 0) return partitions;
    const probe = physicalNode({
      ...listingOfSplits(partitions),
      dataset: newDataset(),
      origin: source.origin,
      internal: true,
      operation: { kind: "source", type: "probe", scan },
      inputs: [],
    });
    const stage = this.#runner.stage(
      probe,
      { type: "collect", maxBytes: Number.POSITIVE_INFINITY },
      "find record boundaries",
    );
    const results = await this.#runner.results(stage, toProbe);
    return probes.apply(partitions, new Map(toProbe.map((partition, index) => [partition, results[index][0]])));
  }
}

/** `scale` is how many partitions each one that was read stands for. */
function keySampleOf(draws: readonly DrawnSample[], scale: number): KeySample {
  const heapBytes = draws.reduce((sum, { bytes }) => sum + bytes, 0);
  return { draws, volume: { estimatedBytes: (scale * heapBytes) / HEAP_BYTES_PER_RAW_BYTE } };
}
