import type { ClassRegistry } from "../../core/class-registry.ts";
import { formatOf } from "../../formats/formats.ts";
import type { Listing } from "../../plan/decisions.ts";
import type { FieldNeeds } from "../../plan/field-needs.ts";
import type { ExternalInput } from "../../plan/identity.ts";
import type { Dataset, LogicalNode } from "../../plan/logical-node.ts";
import { type PhysicalNode, partitionCount } from "../../plan/physical-node.ts";
import type { RowCondition } from "../../plan/row-condition.ts";
import type { ResultSink } from "../../plan/sink.ts";
import type { KeySample, ShuffleMeasurement, Statistics } from "../../planner/statistics.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import { partitioningIn } from "../checkpoints/kept-partitioning.ts";
import { readManifest } from "../checkpoints/manifest.ts";
import { type InputFiles, listingOfSplits } from "../input-files.ts";

/** A stage that an action would run in order to measure something. */
export interface Preparation {
  readonly purpose: string;
  readonly tasks: number;
  readonly sink: ResultSink;
}

/** Answers the planner from listings and guesses. It runs no task, and notes the stages that an action would. */
export class EstimatedStatistics implements Statistics {
  /** These are by the dataset that each stage would compute. */
  readonly preparations = new Map<Dataset, Preparation[]>();
  readonly #store: ObjectStore;
  readonly #inputFiles: InputFiles;
  readonly #classes: ClassRegistry;

  constructor(store: ObjectStore, inputFiles: InputFiles, classes: ClassRegistry) {
    this.#store = store;
    this.#inputFiles = inputFiles;
    this.#classes = classes;
  }

  async list(source: LogicalNode): Promise<Listing> {
    // Listing a deferred source may take a job.
    if (source.deferred) return { data: [], size: { partitions: 1, estimatedBytes: 0, isGuess: true } };
    const input = source.externalInput as ExternalInput;
    const scan = "scan" in source.operation ? source.operation.scan : undefined;
    if (!scan) {
      const manifest = await readManifest(this.#store, input.paths[0]);
      const estimatedBytes = manifest.parts.reduce((sum, { bytes }) => sum + bytes, 0);
      const size = { partitions: manifest.parts.length, estimatedBytes };
      return { data: [], size, partitioning: partitioningIn(manifest, this.#classes) };
    }
    const partitions = await this.#inputFiles.split(input, scan);
    const probes = partitions.filter((splits) => formatOf(scan).probes?.areNeeded(splits)).length;
    if (probes > 0) this.#note(source, "find record boundaries", probes, { type: "spool" });
    return listingOfSplits(partitions);
  }

  rulesOutFiles(input: ExternalInput, conditions: readonly RowCondition[]): Promise<boolean> {
    return this.#inputFiles.rulesOutFiles(input, conditions);
  }

  async measureShuffle({ size }: PhysicalNode): Promise<ShuffleMeasurement> {
    return { volume: size, buckets: Number.POSITIVE_INFINITY };
  }

  async sampleKeys(node: PhysicalNode, _partitions: number | undefined, fields: FieldNeeds): Promise<KeySample> {
    this.#note(node.dataset, "sample sort keys", partitionCount(node), {
      type: "drawSample",
      count: 0,
      seed: 0,
      keysOnly: true,
      fields,
    });
    return { volume: node.size };
  }

  async countRecords(node: PhysicalNode, purpose: string): Promise<number[]> {
    this.#note(node.dataset, purpose, partitionCount(node), { type: "count" });
    return [];
  }

  #note(dataset: Dataset, purpose: string, tasks: number, sink: ResultSink): void {
    this.preparations.set(dataset, [...(this.preparations.get(dataset) ?? []), { purpose, tasks, sink }]);
  }
}
